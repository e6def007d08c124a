import os

import pytest
from memory_card import command, contents, copy_through, judge_by_name, put_picture

from frenet.deblurrer import Deblurrer


@pytest.fixture
def work(tmp_path, monkeypatch):
    judge_by_name(monkeypatch)

    def work(photos, *options):
        request, events = tmp_path / "request", tmp_path / "events"
        request.write_bytes(b"".join(os.fsencode(photo) + b"\0" for photo in photos))
        events.unlink(missing_ok=True)
        assert command("darktable", "work", request, events, *options).code == 0
        fields = os.fsdecode(events.read_bytes()).split("\0")
        told = [fields[at : at + 4] for at in range(0, len(fields) - 1, 4)]
        percents = [int(event[1]) for event in told if event[0] == "progress"]
        return percents, {int(number): [kind, *rest] for kind, number, *rest in told if kind != "progress"}

    return work


def test_each_photo_is_told_by_its_place_and_only_corrected_ones_are_written(tmp_path, work):
    photos = [put_picture(tmp_path / f"in/{name}.png") for name in ("shaken-9", "defocused-7")]
    photos.append(tmp_path / "in/gone.png")
    result = str(tmp_path / "in/shaken-9-deblurred.png")
    percents, told = work(photos)
    assert percents == [0, 50, 100]
    assert [told[place][:2] for place in (1, 2, 3)] == [
        ["sharpened", result],
        ["left alone", ""],
        ["failed", ""],
    ]
    assert ('"deblur anyway" corrects it' in told[2][2], len(contents(tmp_path / "in"))) == (True, 3)
    assert work(photos)[1][1][:2] == ["skipped", result]
    assert work(photos[1:2], "--force")[1][1][0] == "sharpened"


def test_a_result_made_otherwise_is_not_imported_as_this_one(tmp_path, work):
    copy_through(photo := put_picture(tmp_path / "shaken-9.png"))
    _, result, message = work([photo])[1][1]
    assert (result, "other settings" in message) == ("", True)


def test_deleting_the_request_stops_the_work_and_keeps_what_is_done(tmp_path, work, monkeypatch):
    def restore(_, frame, *__, **___):
        if "2" in frame.metadata.path.name:
            (tmp_path / "request").unlink()
        return frame

    monkeypatch.setattr(Deblurrer, "restore", restore)
    _, told = work([put_picture(tmp_path / f"in/shaken-{number}.png") for number in (1, 2, 3)])
    assert (list(told), len(contents(tmp_path / "in"))) == ([1], 4)
