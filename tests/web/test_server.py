import http.client
import io
import json
import threading
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
from memory_card import command, put_model, put_picture, put_raw
from PIL import Image

import frenet
from frenet import formats, web
from frenet.limits import BLUR_SIZES
from frenet.web import Server


def ask(server, method, path, body=None, headers=None, **query):
    connection = http.client.HTTPConnection(*server.server_address, timeout=60)
    connection.request(method, f"{path}?{urlencode(query)}" if query else path, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read()


def add(server, path, name=None):
    status, body = ask(server, "POST", "/photos", path.read_bytes(), name=name or path.name)
    assert status == 200, body
    return json.loads(body)["id"]


def reach(server, key, state):
    for _ in range(3000):
        (photo,) = json.loads(ask(server, "GET", "/photos", ids=key)[1])
        if photo["state"] in (state, "failed"):
            break
        time.sleep(0.02)
    assert photo["state"] == state, photo
    return photo


def view(server, key, side, **window):
    return np.asarray(Image.open(io.BytesIO(ask(server, "GET", f"/photos/{key}/{side}", **window)[1])), float)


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
    assert not server.studio.photos


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/photos/0/before", "/page/main.js"])
def test_nothing_but_the_page_is_served(server, path):
    assert ask(server, "GET", path)[0] == 404


def test_a_name_is_never_a_path_and_copies_go_when_the_server_does(server, tmp_path):
    key = add(server, put_picture(tmp_path / "a.png"), name="../../<b>雨</b>.PNG")
    assert reach(server, key, "done")["name"] == "../../<b>雨</b>.PNG"
    copy = server.studio.photos[key].path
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


def test_a_crop_does_not_wait_for_the_whole_frame(server, tmp_path, held):
    key = add(server, put_picture(tmp_path / "a.png", size=(96, 128)))
    reach(server, key, "sharpening")
    window = {"top": 32, "left": 64, "height": 40, "width": 48}
    early = view(server, key, "after", **window)
    assert (early - view(server, key, "before", **window)).mean() == pytest.approx(25.5, abs=1)
    assert ask(server, "GET", f"/photos/{key}/download")[0] == 400
    held.set()
    reach(server, key, "done")
    assert np.abs(view(server, key, "after", **window) - early).mean() < 2


def test_cancelling_one_photo_lets_the_next_go_on(server, tmp_path, held):
    first, second = (add(server, put_picture(tmp_path / f"{name}.png")) for name in "ab")
    reach(server, first, "sharpening")
    ask(server, "POST", f"/photos/{first}/cancel")
    reach(server, second, "sharpening")
    held.set()
    reach(server, second, "done")
    reach(server, first, "cancelled")
    ask(server, "POST", f"/photos/{first}/start")
    reach(server, first, "done")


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
