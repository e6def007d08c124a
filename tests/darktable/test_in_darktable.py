"""The script in darktable itself, on a virtual screen."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from importlib.resources import files

import pytest
from memory_card import command, contents
from sidecar_samples import darktable_edit, exposure

pytestmark = pytest.mark.skipif(
    not (shutil.which("darktable") and shutil.which("xvfb-run")), reason="needs darktable and xvfb-run"
)
NAME = 'it\'s "a" $(touch x) `b` %s & <i> 写真'

# One photo has an edit that is in the library alone, and its duplicate has one in a sidecar.
_USER = """
local dt = require "darktable"
dt.control.dispatch(function()
  print(pcall(function()
    local photo = dt.database.import(os.getenv("PHOTO"))
    os.remove(photo.sidecar)
    photo.rating = 2
    dt.gui.selection({photo})
    deblur({photo}, false)
  end))
  dt.gui.action("global/quit", 0, "", "", 1)
end)
"""


def test_a_result_is_imported_in_its_original_s_group_with_its_history(tmp_path, settings, monkeypatch):
    (shoot := tmp_path / NAME).mkdir()
    (photo := shoot / f"{NAME}.dng").write_bytes((files("frenet") / "sample/shaken.dng").read_bytes())
    (shoot / f"{NAME}.dng.xmp").write_bytes(darktable_edit(exposure(1)))
    (shoot / f"{NAME}_01.dng.xmp").write_bytes(darktable_edit(exposure(-1), rating=5))
    (settings / "darktablerc").write_text("write_sidecar_files=never\nlua/_scripts_install/dont_show=TRUE\n")
    assert command("darktable", "install", "--configdir", settings).code == 0
    (settings / "luarc").write_text(f"local deblur = {(settings / 'luarc').read_text()}{_USER}")
    monkeypatch.setenv("PHOTO", str(photo))
    folders = ["--configdir", settings, "--cachedir", tmp_path]
    program = ["timeout", "-s", "KILL", "240", "darktable", *folders, "--disable-opencl", "-d", "lua"]
    ran = subprocess.run(["xvfb-run", "-a", *program], capture_output=True, text=True, cwd=shoot)
    assert (ran.returncode, "px of blur" in ran.stdout) == (0, True), ran.stdout + ran.stderr

    with closing(sqlite3.connect(settings / "library.db")) as library:
        rows = library.execute(
            "SELECT filename, version, flags & 7, lower(hex(op_params)), group_id FROM images "
            "JOIN history ON imgid = id AND operation = 'exposure' ORDER BY filename DESC, version"
        ).fetchall()
    edits = [(0, 2, exposure(1)[2]), (1, 5, exposure(-1)[2])]
    assert rows == [(NAME + ending, *edit, 1) for ending in (".dng", "-deblurred.dng") for edit in edits]
    endings = [".dng", "_01.dng.xmp", "-deblurred.dng", "-deblurred.dng.xmp", "-deblurred_01.dng.xmp"]
    assert (contents(shoot).keys(), [*tmp_path.glob("frenet-*")]) == ({NAME + end for end in endings}, [])
