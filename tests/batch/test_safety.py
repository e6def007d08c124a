"""Nothing of the user's is lost, whatever is in the way and however the run ends."""

import errno
import json
import os
import signal
from pathlib import Path

import pytest
from memory_card import command, contents, copy_through, put_model, put_picture, put_raw
from PIL import Image, PngImagePlugin

from frenet import atomic, batch, formats
from frenet.deblurrer import Deblurrer
from frenet.settings import Settings

posix = pytest.mark.skipif(os.name == "nt", reason="needs links and signals")


@pytest.fixture
def card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abc"):
        put_picture(tmp_path / "in" / f"{name}.png", seed)
    return tmp_path


@pytest.mark.parametrize(
    "target",
    ["in/a.png", "in/b.png", "in/../in/a.png", pytest.param("soft.png", marks=posix), "hard.png"],
)
def test_overwrite_never_replaces_a_photo_that_is_not_a_result(card, target):
    if target == "soft.png":
        (card / target).symlink_to("in/a.png")
    (card / "hard.png").hardlink_to(card / "in/b.png")
    before = contents(card)
    ran = copy_through("in/a.png", "-o", target, "--overwrite")
    assert (ran.code, contents(card)) == (1, before)
    assert "never overwritten" in ran.err


def test_originals_in_the_output_folder_survive_and_the_batch_goes_on(card):
    theirs = put_picture(card / "out/b.png", 9).read_bytes()
    ran = copy_through("in", "-o", "out", "--overwrite")
    assert (ran.code, list(contents(card / "out"))) == (1, ["a.png", "b.png", "c.png"])
    assert (card / "out/b.png").read_bytes() == theirs


def test_a_placeholder_is_replaced_only_when_asked(card):
    (card / "reserved.png").touch()
    assert copy_through("in/a.png", "-o", "reserved.png").code == 1
    assert copy_through("in/a.png", "-o", "reserved.png", "--overwrite").code == 0
    assert formats.read_provenance(card / "reserved.png").strength == 0


def test_a_namesake_from_another_card_is_not_taken_as_done(card):
    copy_through("in", "-o", "out")
    before = contents(card / "out")
    put_picture(card / "other/a.png", 7)
    ran = copy_through("other", "-o", "out")
    assert (ran.code, contents(card / "out")) == (1, before)
    assert "another photo" in ran.err


@pytest.mark.parametrize("report", ["in/b.png", "new.NEF", "notes.txt", "in", "--force"])
def test_the_report_never_replaces_anything_else(card, report):
    (card / "notes.txt").write_text("Tuesday's shoot")
    before = contents(card)
    assert copy_through("--json", report, "in/a.png").code == 1
    assert contents(card) == before


@pytest.mark.parametrize(
    "text",
    [
        '{"title": "a.png", "geoData": {}}',
        '{"version": "0.2.0", "files": []}',
        '{"generator": "frenetic"}',
        "{",
    ],
)
def test_the_report_replaces_no_other_json(card, text):
    (card / "a.png.json").write_text(text)
    before = contents(card)
    ran = copy_through("in", "--json", "a.png.json")
    assert (ran.code, contents(card), "not a report" in ran.err) == (1, before, True)


def test_the_report_replaces_an_earlier_one(card):
    (card / "r.json").write_text('{\n  "version": "0.2.0",\n  "interrupted": false,\n  "summary": {}\n}')
    assert [copy_through("in", "--json", "r.json").code for _ in range(2)] == [0, 0]
    assert json.loads((card / "r.json").read_text())["summary"]["skipped"] == 3


@pytest.mark.parametrize("report", ["in/a.png/r.json", "n" * 300 + ".json", "closed/new/r.json"])
def test_a_report_that_cannot_be_written_is_refused_before_the_batch(card, monkeypatch, report):
    (card / "closed").mkdir()
    monkeypatch.setattr(os, "access", lambda path, mode: "closed" not in str(path))  # root may write anywhere
    before = contents(card)
    ran = copy_through("in", "--json", report)
    assert (ran.code, contents(card), "cannot write" in ran.err) == (1, before, True)


def test_overwrite_keeps_an_edited_result_and_replaces_the_others(card):
    copy_through("in", "-o", "out")
    with Image.open(card / "out/b.png") as image:
        text = PngImagePlugin.PngInfo()
        text.add_itxt("XML:com.adobe.xmp", image.info["xmp"].decode())
        image.crop((2, 2, 30, 30)).save(card / "out/b.png", pnginfo=text)
    before = contents(card / "out")
    assert copy_through("in", "-o", "out").code == 0
    assert copy_through("in", "-o", "out", "--force").err.count("--overwrite replaces") == 2
    ran = copy_through("in", "-o", "out", "--force", "--overwrite")
    assert (ran.code, "b.png is kept: it has been edited" in ran.err) == (1, True)
    assert [data == before[name] for name, data in contents(card / "out").items()] == [False, True, False]


@pytest.mark.parametrize("suffix", [".jpg", ".dng", ".heic"])
def test_a_result_of_version_1_is_recognised_and_kept(card, suffix):
    old = (Path(__file__).parents[1] / f"formats/fixtures/record-1{suffix}").read_bytes()
    (result := card / f"in/old{suffix}").write_bytes(old)
    assert "itself a result" in copy_through(result).out
    ran = copy_through(put_raw(card / "a.NEF"), "-o", result, "--overwrite")
    assert (ran.code, result.read_bytes(), "delete or move it" in ran.err) == (1, old, True)


@pytest.mark.parametrize("options", [(), ("--overwrite",)])
@pytest.mark.parametrize("second_run_ends", [False, True])
def test_a_second_run_that_starts_in_the_middle_of_a_write_fails_neither(
    card, monkeypatch, options, second_run_ends
):
    def second_run(partial):
        monkeypatch.setattr(atomic.os, "fsync", fsync)
        atomic.remove_leftovers([card / "out/a.png"])
        if second_run_ends:
            jobs, _ = batch.plan([Path("in/a.png")], "out")
            batch.run(jobs, Settings(strength=0), report=outcomes.append)

    fsync, outcomes = os.fsync, []
    monkeypatch.setattr(atomic.os, "fsync", second_run)
    ran = copy_through("in/a.png", "-o", "out", *options)
    assert (ran.code, ran.err, list(contents(card / "out"))) == (0, "", ["a.png"])
    assert [outcome.status for outcome in outcomes] == ["left alone"] * second_run_ends
    assert formats.is_unedited(card / "out/a.png")


def test_a_photo_that_appears_during_the_work_is_not_overwritten(card, monkeypatch):
    monkeypatch.setattr(Deblurrer, "measure", lambda *_, **__: put_picture(card / "late.png", 5) and None)
    ran = command(
        "deblur", "in/a.png", "-o", "late.png", "--overwrite", "--model", put_model(card / "m.safetensors")
    )
    assert (ran.code, formats.read_provenance(card / "late.png")) == (1, None)


def test_a_full_disk_leaves_nothing_behind(card, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(atomic.os, "fsync", fail)
    ran = copy_through("in", "-o", "out")
    assert (ran.code, contents(card / "out")) == (1, {})
    assert ran.err.lower().count("no space left") == len(ran.err.splitlines()) == 3


def test_a_read_only_folder_is_refused_before_the_photo_is_read(card, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    monkeypatch.setattr(formats, "read", None)
    ran = copy_through("in")
    assert (ran.code, ran.err.count("read-only")) == (1, 3)


def test_an_unreadable_file_does_not_stop_the_others(card, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).endswith("a.png"))
    copy_through("in/a.png", "in/b.png")
    assert (card / "in/b-deblurred.png").exists()


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_batch_keeps_finished_photos_and_goes_on_next_time(card, monkeypatch, stop):
    arguments = ("deblur", "in", "-o", "out", "--model", put_model(card / "m.safetensors"))
    stops = iter([lambda: None, lambda: signal.raise_signal(stop)])
    with monkeypatch.context() as patch:
        patch.setattr(Deblurrer, "measure", lambda *_, **__: next(stops)())
        ran = command(*arguments)
    assert (ran.code, list(contents(card / "out"))) == (130, ["a.png"])
    assert "2 to do" in ran.err
    assert "2 sharpened, 0 already sharp, 1 skipped, 0 failed" in command(*arguments).out


def test_what_a_kill_left_is_removed_but_not_another_process_s_work(card):
    put_raw(card / "in/d.NEF")
    # Entered and never left, as a kill leaves it.
    killed, other = (atomic.atomic_path(card / "out" / name) for name in ("d.dng", "other.dng"))
    killed.__enter__().write_bytes(b"half")
    (theirs := other.__enter__()).write_bytes(b"half")
    assert copy_through("in", "-o", "out").code == 0
    assert list(contents(card / "out")) == [theirs.name, "a.png", "b.png", "c.png", "d.dng"]
