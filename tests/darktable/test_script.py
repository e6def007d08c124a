"""The script's logic, in plain Lua beside a stand-in for darktable."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from memory_card import contents

from frenet.darktable import install

pytestmark = pytest.mark.skipif(os.name == "nt" or not shutil.which("lua5.4"), reason="needs lua5.4 and sh")
AWKWARD = 'it\'s "a" $(touch x) `b` %s;*\\ 写真'


def play(folder, scenario, *, frenet="", python=None, system="linux", words=()):
    """The lines that `scenario` prints, if the shell script `frenet` is given the request and the events."""
    (program := folder / "python").write_text(f"#!/bin/sh\nshift 5\n{frenet}")
    program.chmod(0o755)
    with mock.patch.object(sys, "executable", python or str(program)):
        install(folder)
    (cache := folder / "cache").mkdir()
    source = f"local dt = dofile(arg[4]); {scenario}; finish()"
    arguments = ["lua5.4", "-", folder, cache, system, Path(__file__).with_name("stand_in.lua"), *words]
    ran = subprocess.run(arguments, input=source, capture_output=True, text=True, timeout=60, cwd=folder)
    assert (ran.stderr, contents(cache)) == ("", {})
    return [line.split("\t") for line in ran.stdout.splitlines()]


@given(st.text("a '\"\\$`%!&|;*?#~(){}<>\n-é", min_size=1, max_size=12))
@example(AWKWARD)
def test_names_stay_text(tmp_path_factory, name):
    (folder := tmp_path_factory.mktemp("names") / name).mkdir()
    scenario = "press('deblur anyway', {image(arg[5], arg[5])})"
    play(folder, scenario, frenet='cp "$1" asked; printf %s "$3" > options', words=[name])
    made = contents(folder)
    assert (made["asked"], made["options"]) == (f"{name}/{name}\0".encode(), b"--force")
    assert made.keys() == {"asked", "options", "python", "luarc", "frenet.lua"}


def test_cmd_gets_no_photo_s_name_and_no_variable_to_expand(tmp_path):
    scenario = "dt.control.execute = function(line) print(line); return 0 end; "
    scenario += "press('deblur', {image('', 'a&b')})"
    (line,), *_ = play(tmp_path, scenario, python=r"C:\A & B\%OS%\python.exe", system="windows")
    assert line.startswith(r'""C:\A & B\"^%"OS"^%"\python.exe" -P -m frenet darktable work "')
    assert line.endswith('.log""') and "a&b" not in line


def test_results_are_grouped_as_their_events_become_whole(tmp_path):
    scenario = r"""
    local told = "progress\00040\0\0\0sharpened\0002\0/in/b-deblurred.dng\0\0failed\0001\0\0cut off\0"
    dt.control.execute = function(line)
      local request, events = line:match("work '(.-)' '(.-)'")
      print((io.open(request):read("a"):gsub("\0", "\t")))
      for byte in told:gmatch(".") do io.open(events, "ab"):write(byte):close(); coroutine.yield() end
      return 0
    end
    press('deblur', {image('/in', 'a.nef'), image('/in', 'a.nef'), image('/in', 'b.nef')})"""
    assert play(tmp_path, scenario) == [
        ["/in/a.nef", "/in/b.nef", ""],
        ["percent", "0.4"],
        ["group", "b-deblurred.dng", "b.nef"],
        ["valid", "false"],
        ["print", "frenet: 1 sharpened, 1 failed", "a.nef: cut off"],
    ]


def test_a_second_press_waits_and_a_failure_to_start_is_shown(tmp_path):
    scenario = "press('deblur', {image('', 'a')}); press('deblur', {image('', 'b')}); press('deblur', {})"
    lines = play(tmp_path, scenario, frenet="echo 'No module named frenet' >&2; exit 1")
    shown = [line[1].removeprefix("frenet: ") for line in lines if line[0] == "print"]
    assert shown == [
        "these photos wait their turn",
        "select the photos first",
        *["No module named frenet"] * 2,
    ]


def test_where_darktable_writes_no_sidecars_only_the_missing_ones_are_borrowed(tmp_path):
    (tmp_path / "a.xmp").write_text("mine")
    scenario = """
    local selected = {image('.', 'a'), image('.', 'b')}
    dt.preferences.read = function() return "never" end
    dt.gui.selection = function(new) local old = selected; selected = new; return old end
    dt.gui.action = function()
      for _, photo in ipairs(selected) do io.open(photo.sidecar, "w"):write("lent"):close() end
    end
    press('deblur', selected); finish(); print(#selected)"""
    assert play(tmp_path, scenario, frenet="cat a.xmp b.xmp > seen")[-1] == ["2"]
    left = contents(tmp_path)
    assert (left["seen"], left["a.xmp"], "b.xmp" in left) == (b"minelent", b"mine", False)


@pytest.mark.parametrize(("stop", "shown"), [("cancel", ["frenet: cancelled"]), ("quit", [])])
def test_cancelling_or_quitting_withdraws_the_request(tmp_path, stop, shown):
    scenario = f"""
    dt.control.execute = function(line)
      local request = line:match("work '(.-)'")
      print(io.open(request) ~= nil); {stop}(); print(io.open(request) ~= nil)
      return 0
    end
    press('deblur', {{image('', 'a')}})"""
    lines = play(tmp_path, scenario)
    assert (lines[:2], [line[1] for line in lines if line[0] == "print"]) == ([["true"], ["false"]], shown)
