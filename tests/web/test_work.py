"""The order of the work, what it keeps, and how it fails."""

import io

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from page_kit import add, ask, put_grey, reach, state, until
from PIL import Image

import frenet
from frenet.blur.operator import Uniform
from frenet.deblurrer import Deblurrer
from frenet.judge.verdict import Blur
from frenet.web import pictures, turns, workshop
from frenet.web.overlay import blur_overlay


def add_greys(server, folder, number):
    return [add(server, put_grey(folder / f"{n}.png", (100, 80), 100 + n)) for n in range(number)]


@pytest.mark.parametrize(("step", "busy"), [("measure", "measuring"), ("restore", "sharpening")])
def test_a_paused_photo_lets_the_next_go_on_and_resumes_where_it_stood(serve, tmp_path, work, step, busy):
    work.hold(step)
    work.spare = 101
    (first,) = add_greys(server := serve(), tmp_path, 1)
    until(lambda: step in work.begun and state(server, first)["progress"] not in (0, 0.3))
    ask(server, "POST", f"/photos/{first}/pause")
    stood = state(server, first)["progress"]
    reach(server, add(server, put_grey(tmp_path / "b.png", level=101)), "done")
    ask(server, "POST", f"/photos/{first}/resume")
    assert reach(server, first, busy)["progress"] == stood
    work.release()
    reach(server, first, "done")
    assert sorted(work.begun) == ["measure"] * 2 + ["restore"] * 2


def test_turning_from_photo_to_photo_keeps_few_begun_and_all_get_done(serve, tmp_path, work):
    work.hold("measure")
    keys = add_greys(server := serve(), tmp_path, 6)
    for key in keys:
        ask(server, "POST", f"/photos/{key}/choose")
        reach(server, key, "measuring")
    assert [state(server, key)["state"] for key in keys].count("measuring") == turns.MOST_BEGUN
    work.release()
    for key in keys:
        reach(server, key, "done")


def test_a_box_is_measured_once_however_the_others_change(serve, tmp_path, work):
    (key,) = add_greys(server := serve(), tmp_path, 1)
    reach(server, key, "done")
    for action, left in ("mark", 0), ("mark", 20), ("mark", 20), ("unmark", 0), ("unmark", 20):
        assert ask(server, "POST", f"/photos/{key}/{action}", left=left, width=70)[0] == 200
        photo = reach(server, key, "done")
    assert (work.begun.count("measure"), photo["regions"], photo["blur"]["verdict"]) == (3, [], "shaken")


def test_results_do_not_outgrow_their_room_and_any_can_still_be_had(serve, tmp_path, work, monkeypatch):
    monkeypatch.setattr(workshop, "ROOM", 2 * 100 * 80 * 3)
    keys = add_greys(server := serve(), tmp_path, 5)
    until(lambda: [state(server, key)["state"] for key in keys] == ["done"] * 2 + ["measured"] * 3)
    for level, key in reversed(list(enumerate(keys, 125))):
        ask(server, "POST", f"/photos/{key}/want")
        reach(server, key, "done")
        assert np.mean(Image.open(io.BytesIO(ask(server, "GET", f"/photos/{key}/download")[1]))) == level
        assert len(list(server.studio.album.photos[key].folder.parent.glob("*/result-*"))) == 2


def test_only_the_last_removed_photo_keeps_its_files(serve, tmp_path, work):
    keys = add_greys(server := serve(), tmp_path, 2)
    for key in keys:
        reach(server, key, "done")
        ask(server, "DELETE", f"/photos/{key}")
    assert [server.studio.album.photos[key].folder.exists() for key in keys] == [False, True]
    assert [ask(server, "POST", f"/photos/{key}/bring-back")[0] for key in keys] == [400, 200]
    assert ask(server, "GET", f"/photos/{keys[1]}/download")[0] == 200


def test_a_fault_in_the_program_gets_plain_words_and_goes_to_the_log(serve, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Deblurrer, "measure", lambda *given, **options: 1 / 0)
    (key,) = add_greys(server := serve(), tmp_path, 1)
    assert reach(server, key, "failed")["error"].startswith("frenet met a fault of its own")
    assert "ZeroDivisionError" in caplog.text


@given(st.integers(1, 5), st.integers(1, 5000), st.booleans(), st.booleans())
@example(3, 4000, False, False)
def test_a_frame_of_any_shape_has_its_pictures(short, long, tall, raw):
    size = (long, short) if tall else (short, long)
    counts = np.full((*size, 3), 99, np.uint16)
    frame = frenet.RawFrame(counts[..., 0]) if raw and min(size) > 1 else frenet.RgbFrame(counts)
    look, overview = pictures.look_at(frame)
    blur = Blur("small", 0, 0, 0, Uniform(torch.zeros(1, 2), torch.ones(1)), size)
    for picture in look.thumbnail, overview, blur_overlay([blur], size), pictures.developed(frame, look, 1):
        assert min(Image.open(io.BytesIO(picture)).size) >= 1


@pytest.mark.parametrize("length", [12, 60, 400])
def test_a_path_of_any_length_is_plain_to_see_even_beside_a_place_where_it_dwelt(length):
    along = torch.linspace(-0.5, 0.5, 2000)
    weights = torch.full((2000,), 0.6 / 2000).index_fill(0, torch.tensor(0), 0.4)
    operator = Uniform(length * torch.stack([0.3 * along, along], dim=1), weights)
    overlay = blur_overlay([Blur("shaken", length, 0, 1, operator, (2000, 3000))], (2000, 3000))
    on_the_map = np.asarray(Image.open(io.BytesIO(overlay)).getchannel("A").reduce(3))
    assert (on_the_map.max(axis=0) > 150).sum() > 5 * 16  # five paths, each 19 pixels wide there
