"""In a real browser: nothing that the user added or asked for is lost without a word."""

from pathlib import Path

import pytest
from memory_card import put_picture, put_raw
from page_kit import SHARP, put_grey, show

from frenet.web import server as http

expect = pytest.importorskip("playwright.sync_api").expect


def put_many(folder, number):
    return [put_grey(folder / f"{index:02}.png", (64, 48), SHARP) for index in range(number)]


def hold_upload(server, work, held):
    add = server.studio.album.add
    server.studio.album.add = lambda owner, name, *rest: work.wait(name) or add(owner, name, *rest)
    work.hold(held)


def warns_on_leaving(page):
    return page.evaluate("() => !dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def test_download_all_gives_every_file(serve, visit, arrived, tmp_path, work):
    page = show(visit(serve()), *put_many(tmp_path, 25))
    page.click("#download-all")
    assert sorted(file.name for file in arrived(page, 25)) == [f"{n:02}-deblurred.png" for n in range(25)]


def test_each_format_that_was_asked_for_comes_even_after_a_reload(serve, visit, arrived, tmp_path, work):
    work.hold("restore")
    page = visit(serve())
    page.set_input_files("#files", put_raw(tmp_path / "a.dng"))
    for name in ("DNG", "JPEG", "TIFF", "TIFF"):
        page.select_option("#format", label=name)
        page.click("#download")
    assert warns_on_leaving(page)
    page.reload()
    expect(page.locator("#delivery")).to_have_text("Downloads when ready: DNG, JPEG, TIFF")
    work.release()
    expect(page.locator("#delivery")).to_be_empty()
    files = {file.name: file.read_bytes()[:2] for file in arrived(page, 3)}
    assert files == {"a-deblurred.dng": b"II", "a-deblurred.jpg": b"\xff\xd8", "a-deblurred.tif": b"II"}
    assert not warns_on_leaving(page)


def test_a_reload_while_adding_warns_and_names_what_is_missing(serve, visit, tmp_path, work):
    page = visit(server := serve())
    hold_upload(server, work, "02.png")
    page.set_input_files("#files", put_many(tmp_path, 4))
    expect(page.locator("#adding")).to_have_text("Adding 2 photos…")
    assert warns_on_leaving(page)
    page.reload()
    expect(page.locator(".name")).to_have_text(["00.png", "01.png"])
    expect(page.locator("#notices")).to_contain_text("add them again: 02.png, 03.png")
    work.release()


def test_tabs_share_the_list_and_a_restart_gets_a_word(serve, visit, tmp_path, work):
    first = show(visit(server := serve()), *put_many(tmp_path, 3))
    second = visit(server)
    second.locator(".remove").first.click()
    first.bring_to_front()
    for page in first, second:
        expect(page.locator(".name")).to_have_text(["01.png", "02.png"])
    second.goto(f"{server.url}icon.svg")
    server.shutdown()
    server.server_close()
    serve(port=server.server_address[1])
    second.goto(server.url)
    for page in first, second:
        expect(page.locator("#notices")).to_contain_text("restarted, and no longer has the 2 photos")
        expect(page.locator("#welcome")).to_be_visible()


def test_the_page_catches_up_after_requests_fail(serve, visit, tmp_path, work, monkeypatch):
    work.hold("measure")
    page = visit(serve())
    page.set_input_files("#files", put_grey(tmp_path / "a.png"))
    expect(page.locator(".state")).to_have_text("Measuring")
    with monkeypatch.context() as patch:
        patch.setattr(http._Handler, "do_GET", lambda handler: None)
        expect(page.locator("#notices")).to_contain_text("does not answer")
        work.release()
    expect(page.locator(".state")).to_have_text("Sharpened")
    expect(page.locator("#after-tag")).to_have_text("After")
    expect(page.locator(".notice")).to_have_count(0)


def test_a_double_click_removes_one_photo_and_that_can_be_undone(serve, visit, tmp_path, work):
    page = show(visit(serve()), *put_many(tmp_path, 3))
    page.locator(".remove").first.dblclick(delay=100)
    expect(page.locator(".name")).to_have_text(["01.png", "02.png"])
    page.get_by_text("Undo").click()
    expect(page.locator(".name")).to_have_text(["00.png", "01.png", "02.png"])
    expect(page.locator("#title")).to_have_text("00.png")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_gets_plain_words_and_a_retry_at_every_step(
    serve, visit, arrived, tmp_path, work, monkeypatch
):
    full, opened, source = (
        {"photo", "result", "frenet"},
        Path.open,
        put_picture(tmp_path / "a.tif", size=(900, 1500)),
    )

    def open_on_full_disk(path, mode="r", *rest, **options):
        is_full = "w" in mode and any(name in path.name for name in full)
        return opened(Path("/dev/full") if is_full else path, mode, *rest, **options)

    monkeypatch.setattr(Path, "open", open_on_full_disk)
    page = visit(serve())
    page.set_input_files("#files", source)
    for step, place, button in [
        ("photo", "#notices", ".notice >> text=Try again"),
        ("result", "#explanation", "#retry"),
        ("frenet", "#notices", ".notice >> text=Try again"),
    ]:
        if step == "frenet":
            page.click("#download")
        expect(page.locator(place)).to_contain_text("is full; free some space")
        full.remove(step)
        page.click(button)
    assert arrived(page, 1)[0].name == "a-deblurred.tif"


def test_a_pulled_card_gets_plain_words_and_a_retry(serve, visit, tmp_path, work):
    page = visit(server := serve())
    hold_upload(server, work, "00.png")
    page.set_input_files("#files", paths := put_many(tmp_path, 2))
    away = paths[1].rename(tmp_path / "away")
    work.release()
    expect(page.locator("#notices")).to_contain_text("01.png: the file can no longer be read")
    away.rename(paths[1])
    page.click(".notice >> text=Try again")
    expect(page.locator(".name")).to_have_text(["00.png", "01.png"])
