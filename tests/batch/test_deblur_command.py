import json
import os
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from memory_card import (
    command,
    contents,
    copy_through,
    judge_by_name,
    put_model,
    put_picture,
    put_portrait,
    put_raw,
)
from rich.console import Console

import frenet
from frenet import batch, formats
from frenet.cli import progress
from frenet.deblurrer import Deblurrer
from frenet.settings import Settings


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_raw_file_becomes_a_dng_that_records_how_it_was_made(tmp_path):
    original = frenet.read(put_raw(tmp_path / "IMG.NEF"))
    model = put_model(tmp_path / "lift.safetensors", channels=4)
    ran = command("deblur", "IMG.NEF", "--model", model, "--strength", 0.5, "--overlap", 4, "--device", "cpu")
    assert (ran.code, ran.err) == (0, "")
    np.testing.assert_allclose(frenet.read("IMG-deblurred.dng").planes(), original.planes() + 0.05, atol=1e-3)
    made = formats.read_provenance(tmp_path / "IMG-deblurred.dng")
    assert (made.version, made.model, made.strength) == (frenet.__version__, "lift.safetensors", 0.5)


def test_bad_files_get_one_line_each_and_the_batch_goes_on(tmp_path):
    whole = put_picture(tmp_path / "in/z.jpg").read_bytes()
    for name, data in {"cut.jpg": whole[:700], "empty.NEF": b"", "text.png": b"hello"}.items():
        (tmp_path / "in" / name).write_bytes(data)
    ran = copy_through("in", "-o", "out", "--json", "report.json")
    assert (ran.code, list(contents(tmp_path / "out"))) == (1, ["z.jpg"])
    for line, name in zip(ran.err.splitlines(), ["cut.jpg", "empty.NEF", "text.png"], strict=True):
        assert line.count(name) == 1
    report = json.loads((tmp_path / "report.json").read_text())
    assert [file["status"] for file in report["files"]] == ["failed"] * 3 + ["left alone"]
    assert (report["summary"]["failed"], report["files"][3]["output"]) == (3, os.path.normpath("out/z.jpg"))


@pytest.mark.parametrize("output", [(), ("-o", "out"), ("-o", "in"), ("-o", "in/out"), ("-o", ".")])
def test_a_second_run_changes_nothing(tmp_path, output):
    for name in ("a.jpg", "sub/b.webp", "c.tif", "d.png"):
        put_picture(tmp_path / "in" / name)
    put_raw(tmp_path / "in/a.NEF")
    assert copy_through("in", *output).code == 0
    before = contents(tmp_path)
    ran = copy_through("in", *output, "--json", "-")
    assert (ran.code, contents(tmp_path), len(before)) == (0, before, 10)
    assert [file["status"] for file in json.loads(ran.out)["files"]] == ["skipped"] * 5


def test_a_result_swept_in_by_a_wildcard_is_not_deblurred_again(tmp_path):
    copy_through(put_picture(tmp_path / "a.jpg"))
    assert "2 skipped" in copy_through(*tmp_path.iterdir()).out
    assert list(contents(tmp_path)) == ["a-deblurred.jpg", "a.jpg"]


@pytest.mark.parametrize("change", [("--strength", 0.5), ("--force",), ("--blur-size", 9), "retrained"])
def test_a_result_with_other_settings_is_named_and_replaced_only_when_asked(tmp_path, change):
    arguments = ["deblur", put_picture(tmp_path / "a.png"), "--model", put_model(tmp_path / "m.safetensors")]
    command(*arguments)
    assert command(*arguments).err == ""
    if change == "retrained":
        put_model(tmp_path / "m.safetensors", lift=0.2)
    else:
        arguments += change
    result = tmp_path / "a-deblurred.png"
    first = result.read_bytes()
    ran = command(*arguments)
    assert (ran.code, result.read_bytes()) == (0, first)
    assert f"{result} was made with other settings" in ran.err
    assert command(*arguments, "--overwrite").code == 0
    assert result.read_bytes() != first


@pytest.mark.parametrize(
    "option",
    [
        ("--model", "gone"),
        ("--device", "tpu"),
        ("--precision", "int4"),
        ("--overlap", 999),
        ("--strength", "nan"),
        ("--blur-size", 0),
        ("--blur-size", 401),
    ],
)
def test_a_wrong_option_is_refused_once(tmp_path, option):
    for name in "ab":
        put_picture(tmp_path / f"in/{name}.png")
    ran = command("deblur", "in", "-o", "out", *option)
    assert (ran.code, len(ran.err.splitlines()), (tmp_path / "out").exists()) == (1, 1, False)


@pytest.mark.parametrize("output", ["b.bmp", "b.NEF", "b.dng"])
def test_an_impossible_format_is_refused_before_the_work(tmp_path, monkeypatch, output):
    monkeypatch.setattr(Deblurrer, "measure", None)
    ran = command("deblur", put_picture(tmp_path / "a.jpg"), "-o", output)
    assert (ran.code, list(contents(tmp_path))) == (1, ["a.jpg"])
    assert output in ran.err


def test_a_sharp_photo_is_written_as_it_was_without_loading_a_network(tmp_path, monkeypatch):
    monkeypatch.setattr("frenet.weights.load", None)
    ran = command("deblur", put_portrait(tmp_path / "sharp.png"))
    assert "already sharp, no blur found" in ran.out
    np.testing.assert_array_equal(frenet.read("sharp-deblurred.png").pixels, frenet.read("sharp.png").pixels)


@pytest.mark.parametrize("options", [(), ("--force",), ("--blur-size", 1), ("--blur-size", 400)])
def test_a_tiny_photo_is_neither_said_to_be_corrected_nor_told_to_be_forced(tmp_path, options):
    ran = command("deblur", put_picture(tmp_path / "a.png", size=(9, 12)), *options)
    assert (ran.code, "left alone, it is too small" in ran.out, "--force" in ran.out) == (0, True, False)


def test_only_changed_writes_neither_the_others_nor_their_sidecars(tmp_path, monkeypatch):
    judge_by_name(monkeypatch)
    put_picture(tmp_path / "in/sharp-0.png")
    put_picture(tmp_path / "in/shaken-9.png")
    for name in ("sharp-0", "shaken-9"):
        (tmp_path / f"in/{name}.png.pp3").write_text("[General]")
    files = json.loads(command("deblur", "in", "-o", "out", "--only-changed", "--json", "-").out)["files"]
    assert list(contents(tmp_path / "out")) == ["shaken-9.png", "shaken-9.png.pp3"]
    assert [(file["status"], bool(file["output"])) for file in files] == [
        ("sharpened", True),
        ("already sharp", False),
    ]


def test_only_changed_keeps_and_names_an_earlier_result_that_it_does_not_replace(tmp_path):
    command("deblur", put_picture(tmp_path / "a.png"), "--model", put_model(tmp_path / "m.safetensors"))
    before = contents(tmp_path)
    ran = copy_through("a.png", "--only-changed", "--overwrite")
    assert (ran.code, contents(tmp_path), "the earlier a-deblurred.png is kept" in ran.err) == (
        0,
        before,
        True,
    )


def test_a_shaken_picture_gets_the_model_for_its_kind(tmp_path):
    ran = command("deblur", put_portrait(tmp_path / "shaken.png", shake=13), "--json", "-")
    (file,) = json.loads(ran.out)["files"]
    assert (file["status"], file["model"]) == ("sharpened", "rgb")
    assert file["blur"]["length"] == pytest.approx(13, abs=4)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_stay_text_at_the_terminal(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "Console", lambda **options: Console(force_terminal=True, **options))
    monkeypatch.setenv("TERM", "xterm")
    put_picture(tmp_path / "in" / os.fsdecode(b"[red]\x1b[2J\n\xff.png"))
    ran = copy_through("in", "-o", "out")
    assert (ran.code, len(contents(tmp_path / "out"))) == (0, 1)
    assert r"[red]\x1b[2J\n\udcff.png" in ran.out.splitlines()[0]
    assert r"[red]\x1b[2J" in ran.err and "left" in ran.err


def test_files_are_read_and_written_during_the_work_and_then_let_go(tmp_path, monkeypatch):
    for number in range(12):
        put_picture(tmp_path / f"in/{number:02}.png")
    alive, held, outcomes, read = weakref.WeakSet(), [], [], formats.read
    reads, writes = threading.Semaphore(0), threading.Semaphore(0)

    def tracked(path):
        alive.add(frame := read(path))
        reads.release()
        return frame

    def work(job, fraction):
        if fraction == 0:
            number = int(job.source.stem)
            # The next read and the last write both end while this photo is held up.
            assert all(reads.acquire(timeout=20) for _ in range({0: 2, 11: 0}.get(number, 1)))
            assert number == 0 or writes.acquire(timeout=20)
            held.append(len(alive))

    def report(outcome):
        outcomes.append(outcome.status)
        writes.release()

    monkeypatch.setattr(formats, "read", tracked)
    batch.run(batch.plan([tmp_path / "in"])[0], Settings(strength=0), report=report, progress=work)
    assert outcomes == ["left alone"] * 12
    assert max(held) <= 3


def test_ranks_that_start_one_after_another_do_each_photo_once(tmp_path, monkeypatch):
    for number in range(5):
        put_picture(tmp_path / f"in/{number}.jpg")
    monkeypatch.setenv("WORLD_SIZE", "3")
    done = []
    for rank in "201":
        monkeypatch.setenv("RANK", rank)
        done.append([file["status"] for file in json.loads(copy_through("in", "--json", "-").out)["files"]])
    assert done == [["left alone"] * count for count in (1, 2, 2)]
    assert len(contents(tmp_path)) == 10


@pytest.mark.skipif(os.name == "nt", reason="torchrun needs a build with libuv there")
def test_under_torchrun_a_bad_file_stops_no_other_rank_and_one_report_holds_all(tmp_path):
    for name in "bdf":
        put_picture(tmp_path / f"in/{name}.jpg")
    for name in "ace":
        (tmp_path / f"in/{name}.jpg").touch()
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    deblur = ["-m", "frenet", "deblur", "in", "-o", "out", "--strength", "0", "--json", "-"]
    ran = subprocess.run([*torchrun, "--nproc-per-node=2", *deblur], capture_output=True, timeout=300)
    assert (ran.returncode, list(contents(tmp_path / "out"))) == (1, ["b.jpg", "d.jpg", "f.jpg"])
    assert [file["status"] for file in json.loads(ran.stdout)["files"]] == ["failed", "left alone"] * 3
