import json
import threading
from pathlib import Path

import numpy as np
import pytest
from memory_card import command, put_model, put_picture, put_portrait, put_raw
from page_kit import add, ask, reach, state, until, view
from PIL import Image

import frenet
from frenet import formats, web
from frenet.limits import BLUR_SIZES
from frenet.web import Server


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "photos.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://photos.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(server, headers):
    assert server.server_address[0] == "127.0.0.1"
    assert ask(server, "GET", "/photos", headers=headers)[0] == 403
    assert ask(server, "POST", "/photos", headers=headers, name="a.png")[0] == 403
    assert not server.studio.album.photos


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/photos/0/before", "/page/main.js"])
def test_nothing_but_the_page_is_served(server, path):
    assert ask(server, "GET", path)[0] == 404


def test_a_name_is_never_a_path_and_copies_go_when_the_server_does(server, tmp_path):
    key = add(server, put_picture(tmp_path / "a.png"), name="../../<b>雨</b>.PNG")
    assert reach(server, key, "done")["name"] == "../../<b>雨</b>.PNG"
    copy = server.studio.album.photos[key].path
    assert copy.name == "photo.png"
    server.shutdown()
    server.server_close()
    assert not copy.parents[1].exists()


@pytest.mark.parametrize(
    ("name", "size", "words"), [("clip.mov", 9, b"not a photo"), ("a.tif", 5 << 30, b"limit of 4 GB")]
)
def test_what_cannot_work_is_refused_before_it_is_sent(server, name, size, words):
    status, body = ask(server, "GET", "/admit", name=name, size=size)
    assert (status, words in body) == (400, True)


@pytest.mark.parametrize("query", [{"top": 40}, {"width": 57}, {"left": "x"}, {"longest": "nan"}])
def test_a_window_outside_the_frame_gets_a_message(server, tmp_path, query):
    reach(server, key := add(server, put_picture(tmp_path / "a.png")), "done")
    status, body = ask(server, "GET", f"/photos/{key}/after", **query)
    assert (status, b"must be a number" in body) == (400, True)


def test_a_crop_does_not_wait_for_the_whole_frame(serve, tmp_path, work):
    work.hold("restore")
    key = add(server := serve(), put_picture(tmp_path / "a.png", size=(96, 128)))
    reach(server, key, "sharpening")
    window = {"top": 32, "left": 64, "height": 40, "width": 48}
    early = view(server, key, "after", **window)
    assert (early - view(server, key, "before", **window)).mean() == pytest.approx(25, abs=1)
    assert ask(server, "GET", f"/photos/{key}/download")[0] == 400
    work.release()
    reach(server, key, "done")
    assert np.abs(view(server, key, "after", **window) - early).mean() < 2


@pytest.mark.parametrize("strength", [0, 0.4, 1])
def test_a_download_is_what_the_command_writes(serve, tmp_path, strength):
    model, source = put_model(tmp_path / "m.safetensors", channels=4), put_raw(tmp_path / "a.NEF")
    server, ours, theirs = serve(model=str(model)), tmp_path / "page.dng", tmp_path / "command.dng"
    reach(server, key := add(server, source), "done")
    ours.write_bytes(ask(server, "GET", f"/photos/{key}/download", strength=strength)[1])
    command("deblur", source, "-o", theirs, "--model", model, "--strength", strength)
    np.testing.assert_allclose(frenet.read(ours).mosaic, frenet.read(theirs).mosaic, atol=strength == 0.4)
    assert formats.read_provenance(ours) == formats.read_provenance(theirs)
    assert ask(server, "GET", f"/photos/{key}/download", suffix=".jpg")[1][:2] == b"\xff\xd8"


def test_every_view_of_a_raw_file_has_one_exposure(serve, tmp_path):
    mosaic = np.repeat(np.uint16([[2000] * 64 + [16000] * 64]), 64, axis=0)
    frenet.write(frenet.RawFrame(mosaic), tmp_path / "a.dng")
    server = serve(model=str(put_model(tmp_path / "m.safetensors", channels=4, lift=0)))
    reach(server, key := add(server, tmp_path / "a.dng"), "done")
    dark = view(server, key, "before")[:, :32].mean()
    for side in ("before", "after"):
        assert view(server, key, side, width=32).mean() == pytest.approx(dark, abs=1)


def test_a_developed_download_is_as_bright_as_the_screen(serve, tmp_path, work):
    """Sharpening brightens highlights, which would lower an exposure that was judged afresh."""
    mosaic = np.repeat(np.uint16([[2000] * 64 + [16000] * 64]), 64, axis=0)
    frenet.write(frenet.RawFrame(mosaic), tmp_path / "a.dng")
    work.lift = (mosaic > 2000) * np.uint16(8000)
    reach(server := serve(), key := add(server, tmp_path / "a.dng"), "done")
    for suffix in (".jpg", ".tif"):
        (path := tmp_path / f"a{suffix}").write_bytes(
            ask(server, "GET", f"/photos/{key}/download", suffix=suffix)[1]
        )
        assert 255 * frenet.read(path).planes()[..., :32].mean() == pytest.approx(
            view(server, key, "after")[:, :32].mean(), abs=1
        )


def test_a_list_is_shown_only_to_its_owner(server, tmp_path):
    add(server, put_picture(tmp_path / "a.png"), owner="mine")
    add(server, tmp_path / "a.png")
    lists = [json.loads(ask(server, "GET", "/photos", owner=owner)[1]) for owner in ("mine", "theirs", "")]
    assert [len(each["photos"]) for each in lists] == [1, 0, 0]


def test_regions_give_the_pixels_and_the_record_of_the_command(serve, tmp_path):
    (exif := Image.Exif())[274] = 6
    source, ours, theirs = (tmp_path / f"{name}.png" for name in ("a", "page", "command"))
    Image.open(put_portrait(source, 9)).crop((120, 40, 376, 232)).save(source, exif=exif)
    key = add(server := serve(), source)
    until(lambda: state(server, key)["size"])
    ask(server, "POST", f"/photos/{key}/override", force="true")
    ask(server, "POST", f"/photos/{key}/mark", top=20, left=40, height=128, width=160)
    assert reach(server, key, "done")["corrects"]
    ours.write_bytes(ask(server, "GET", f"/photos/{key}/download")[1])
    command("deblur", source, "-o", theirs, "--region", "44,40,128,160", "--force")
    np.testing.assert_allclose(frenet.read(ours).pixels, frenet.read(theirs).pixels, atol=1)
    assert formats.read_provenance(ours) == formats.read_provenance(theirs)


def test_the_command_serves_the_page_until_it_is_stopped(tmp_path, monkeypatch):
    answers = []

    def serve_one(server):
        threading.Thread(target=server.handle_request).start()
        answers.append((server.url, ask(server, "GET", "/")[0]))
        raise KeyboardInterrupt

    monkeypatch.setattr(Server, "serve_forever", serve_one)
    ran = command("serve", "--no-browser", "--port", 0, "--model", put_model(tmp_path / "m.safetensors"))
    ((url, status),) = answers
    assert (ran.code, status, url in ran.out) == (0, 200, True)


def test_a_port_in_use_gets_one_line():
    with Server() as taken:
        ran = command("serve", "--no-browser", "--port", taken.server_address[1])
    assert (ran.code, len(ran.err.splitlines())) == (1, 1)


def test_the_page_offers_the_blur_sizes_that_the_command_takes():
    page = Path(web.__file__).with_name("page") / "index.html"
    assert 'type="number" min="{}" max="{}"'.format(*BLUR_SIZES) in page.read_text(encoding="utf-8")
