"""`frenet serve FOLDER`."""

import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from memory_card import command, contents, put_model, put_picture
from page_kit import add, ask, put_grey, reach, state, until

import frenet
from frenet.web import Server


def listed(server):
    news = json.loads(ask(server, "GET", "/photos", owner=server.url.partition("#")[2])[1])
    return {photo["name"]: photo["id"] for photo in news["photos"]}


def save(server, key, **options):
    assert ask(server, "POST", f"/photos/{key}/save", **options)[0] == 200
    return until(lambda: not (photo := state(server, key))["saving"] and photo)["saved"]


@pytest.mark.parametrize("output", [None, "out"])
def test_saving_writes_what_the_command_would(serve, tmp_path, output):
    model, ours, theirs = put_model(tmp_path / "m.safetensors"), tmp_path / "page", tmp_path / "command"
    for folder in ours, theirs:
        for name in "a.png", "a.jpg", "more/雨.png":
            put_picture(folder / name)
        (folder / "a.png.pp3").write_text("[General]\nRank=4\n")
    command("deblur", theirs, "--model", model, *(["-o", theirs / output] if output else []))
    server = serve(ours, output and ours / output, model=str(model))
    for key in [*listed(server).values()] * 2:
        assert save(server, key)["problem"] is None
    assert contents(ours) == contents(theirs)
    assert len(contents(ours)) == 8


def test_no_original_or_edit_is_replaced(serve, tmp_path, work):
    shoot, out = tmp_path / "shoot", tmp_path / "out"
    for path in shoot / "a.png", shoot / "b.png", out / "a.png":
        put_grey(path, (100, 80))
    keys = listed(server := serve(shoot, out))
    save(server, keys["b.png"])
    (out / "b.png").write_bytes((out / "b.png").read_bytes().replace(b"IHDR\0\0\0d", b"IHDR\0\0\0c"))
    before = contents(tmp_path)
    for key in keys.values():
        saved = save(server, key, strength=0.5, overwrite="true")
        assert (bool(saved["problem"]), saved["replaceable"]) == (True, False)
        ask(server, "DELETE", f"/photos/{key}")
    assert contents(tmp_path) == before
    assert ask(server, "POST", f"/photos/{add(server, shoot / 'a.png')}/save")[0] == 400


def test_a_card_that_is_pulled_can_be_put_back(serve, tmp_path, work):
    card = tmp_path / "card"
    for name in "abc":
        put_grey(card / f"{name}.png", (100, 80))
    work.hold("measure")
    keys = listed(server := serve(card))
    until(lambda: work.begun)
    card.rename(tmp_path / "away")
    work.release()
    assert "if it is on a card" in reach(server, keys["c.png"], "failed")["error"]
    (tmp_path / "away").rename(card)
    ask(server, "POST", f"/photos/{keys['c.png']}/retry")
    assert save(server, keys["c.png"])["problem"] is None


def test_a_photo_that_changes_meanwhile_is_done_again(serve, tmp_path, work):
    for name in "abcd":
        put_grey(tmp_path / f"{name}.png", (100, 80))
    keys = listed(server := serve(tmp_path))
    reach(server, keys["d.png"], "done")
    put_grey(tmp_path / "a.png", (90, 70), 150)
    assert save(server, keys["a.png"])["problem"] is None
    result = frenet.read(tmp_path / "a-deblurred.png")
    assert (result.size, result.pixels.mean()) == ((70, 90), 175)


def test_the_command_opens_a_folder(tmp_path, monkeypatch, work):
    targets = []

    def look(server):
        targets.extend(photo.target for photo in server.studio.album.photos.values())
        raise KeyboardInterrupt

    monkeypatch.setattr(Server, "serve_forever", look)
    monkeypatch.setattr(frenet.Deblurrer, "warm_up", lambda deblurrer: None)
    put_grey(tmp_path / "shoot/a.png")
    ran = command("serve", tmp_path / "shoot", "-o", tmp_path / "out", "--no-browser", "--port", 0)
    assert (ran.code, "/#" in ran.out, targets) == (0, True, [tmp_path / "out/a.png"])


@pytest.mark.parametrize(
    ("given", "words"), [(["."], "no photos"), (["gone"], "gone: "), (["-o", "out"], "name the shoot")]
)
def test_a_shoot_that_is_not_there_gets_one_line(tmp_path, monkeypatch, given, words):
    monkeypatch.chdir(tmp_path)
    ran = command("serve", *given, "--no-browser", "--port", 0)
    assert (ran.code, len(ran.err.splitlines()), words in ran.err) == (1, 1, True)


def test_the_address_that_starts_a_browser_works_once_and_holds_no_secret(serve, tmp_path, work):
    put_grey(tmp_path / "a.png", (100, 80))
    server = serve(tmp_path)
    address = urlsplit(server.one_time_url())

    def follow():
        with closing(HTTPConnection(address.netloc)) as connection:
            connection.request("GET", address.path)
            return connection.getresponse().getheader("Location")

    assert server.url.partition("#")[2] not in address.geturl()
    assert [follow(), follow()] == [server.url, "/"]
