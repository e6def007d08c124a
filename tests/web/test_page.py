"""Looking at photos in a real browser."""

import numpy as np
import pytest
from memory_card import put_picture, put_portrait
from page_kit import drawn, put_grey, show
from PIL import Image, ImageOps

expect = pytest.importorskip("playwright.sync_api").expect


def test_split_strength_pause_and_download(serve, visit, arrived, tmp_path, work):
    work.hold("restore")
    page = visit(serve())
    page.set_input_files("#files", put_grey(tmp_path / "my shot.png"))
    expect(page.locator("#after-tag")).to_have_text("After")  # while the whole frame is held up
    assert drawn(page)[200, [150, 400], 0] == pytest.approx([100, 125], abs=2)

    page.locator("#split span").drag_to(page.locator("#view"), target_position={"x": 100, "y": 100})
    page.locator("#strength").fill("40")
    assert drawn(page)[200, [50, 150], 0] == pytest.approx([100, 110], abs=2)
    page.keyboard.down("b")
    assert drawn(page)[200, 150, 0] == pytest.approx(100, abs=1)
    page.keyboard.up("b")

    page.click("#pause")
    expect(page.locator(".state")).to_have_text("Paused")
    page.click("#resume")
    expect(page.locator(".state")).to_have_text("Sharpening 65%")
    page.click("#download")
    expect(page.locator("#delivery")).to_have_text("Downloads when ready: PNG")
    work.release()
    (file,) = arrived(page, 1)
    assert file.name == "my shot-deblurred.png"
    assert np.asarray(Image.open(file)).mean() == pytest.approx(110, abs=1)
    assert work.begun == ["measure", "restore"]


def test_pan_and_zoom(serve, visit, tmp_path, work):
    ramp = np.tile(np.arange(1000) // 5, (600, 1)).astype(np.uint8)
    Image.fromarray(ramp).convert("RGB").save(tmp_path / "ramp.png")
    page = visit(serve())
    page.set_input_files("#files", tmp_path / "ramp.png")
    expect(page.locator("#after-tag")).to_have_text("After")
    start = drawn(page)[200, 100, 0]
    view = page.locator("#view")
    view.drag_to(view, source_position={"x": 150, "y": 99}, target_position={"x": 50, "y": 99})
    assert drawn(page)[200, 100, 0] == pytest.approx(start + 20, abs=2)
    page.keyboard.press("ArrowLeft")
    assert drawn(page)[200, 100, 0] == pytest.approx(start + 4, abs=2)
    for key, level in [("+", "141%"), ("0", "57%"), ("1", "100%")]:
        page.keyboard.press(key)
        expect(page.locator("#zoom-level")).to_have_text(level)
    for under, turn, level in [("#split span", -277, "200%"), ("#zoom-level", 277, "100%")]:
        page.hover(under)
        page.mouse.wheel(0, turn)
        expect(page.locator("#zoom-level")).to_have_text(level)


def test_a_preview_never_covers_the_real_pixels(serve, visit, tmp_path, work):
    stripes = np.tile(np.uint8([60, 180]), (800, 600))
    Image.fromarray(stripes).convert("RGB").save(tmp_path / "a.png")
    work.hold("measure", "restore")
    page = visit(serve())
    page.set_input_files("#files", tmp_path / "a.png")
    page.click("#zoom-fit")
    work.release("measure")
    expect(page.locator("#after-tag")).to_have_text("After")
    work.release()
    expect(page.locator(".state")).to_have_text("Sharpened")
    page.click("#zoom-full")
    expect(page.locator("#zoom-level")).to_have_text("100%")
    expect(page.locator("#after-tag")).to_have_text("After")
    row = drawn(page)[200, :, 0]
    assert [*sorted(row[100:102]), *sorted(row[400:402])] == pytest.approx([60, 180, 85, 205], abs=6)


def test_the_after_side_of_a_finished_photo_never_shows_the_original(serve, visit, tmp_path, work):
    page = show(visit(server := serve()), put_grey(tmp_path / "a.jpg", (2400, 1600)))
    after = server.studio.after
    server.studio.after = lambda *asked: work.wait("picture") or after(*asked)
    work.hold("picture")
    with page.expect_response("**/before?*"):
        page.locator("#map").click(position={"x": 40, "y": 20})
    expect(page.locator("#after-tag")).to_have_text("After: loading…")
    assert drawn(page)[200, [100, 400], 0] == pytest.approx([100, 125], abs=2)
    work.release()
    expect(page.locator("#after-tag")).to_have_text("After")


def test_a_waiting_photo_shows_at_once_and_goes_first(serve, visit, tmp_path, work):
    work.hold("measure")
    page = visit(serve())
    page.set_input_files(
        "#files", [put_grey(tmp_path / f"{level}.png", level=level) for level in (100, 110, 120)]
    )
    expect(page.locator(".state")).to_have_text(["Measuring", "Waiting", "Waiting"])
    expect(page.locator("#tally")).to_have_text("0 of 3 done")
    work.spare = 120
    page.keyboard.press("p")
    expect(page.locator("#after-tag")).to_have_text("After")
    assert drawn(page)[200, [100, 400], 0] == pytest.approx([120, 145], abs=2)
    expect(page.locator(".state")).to_have_text(["Measuring", "Waiting", "Sharpened"])
    expect(page.locator("#tally")).to_have_text("1 of 3 done")


def test_slivers_are_shown(serve, visit, tmp_path):
    page = visit(serve())
    for size in (4000, 3), (3, 4000):
        page.set_input_files("#files", put_grey(tmp_path / f"{size[0]}.png", size))
        expect(page.locator("#title")).to_have_text(f"{size[0]}.png")
        expect(page.locator("#explanation")).to_contain_text("too small")
        page.keyboard.press("0")
        expect(page.locator("#after-tag")).to_have_text("After: unchanged")
        page.wait_for_function("() => view.getContext('2d').getImageData(0, 0, 900, 700).data.some(Boolean)")
    expect(page.locator(".notice")).to_have_count(0)


def test_every_orientation_is_shown_upright(serve, visit, tmp_path, work):
    page = visit(serve())
    corners = np.uint8([[20, 80], [140, 200]]).repeat(48, 0).repeat(80, 1)
    for orientation in range(1, 9):
        (exif := Image.Exif())[274] = orientation
        Image.fromarray(corners).convert("RGB").save(path := tmp_path / f"{orientation}.jpg", exif=exif)
        page.set_input_files("#files", path)
        expect(page.locator("#title")).to_have_text(path.name)
        expect(page.locator("#after-tag")).to_have_text("After")
        page.keyboard.down("b")
        screen = drawn(page)
        rows, columns = np.nonzero(screen[..., 3])
        shown = screen[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1, :3]
        np.testing.assert_allclose(shown, np.asarray(ImageOps.exif_transpose(Image.open(path))), atol=4)


def test_dropped_files_errors_and_names_stay_text(serve, visit, tmp_path, work):
    page = visit(server := serve())
    markup, good = "<img src=x onerror=alert(1)>", list(put_picture(tmp_path / "a.png").read_bytes())
    page.evaluate(
        """files => {
            const dataTransfer = new DataTransfer();
            for (const [name, data] of files) dataTransfer.items.add(new File([new Uint8Array(data)], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [[f"{markup}.jpg", []], [f"{markup}.mov", [1]], [f"{markup}.png", good]],
    )
    expect(page.locator(".state")).to_have_text(["Failed", "Sharpened"])
    expect(page.locator("#stage-message")).to_contain_text(f"{markup}.jpg: the file is empty")
    expect(page.locator("#notices")).to_contain_text(f"{markup}.mov: not a photo")
    assert page.locator("img[src=x]").count() == 0

    page.reload()
    page.locator(".remove").first.click()
    expect(page.locator("#title")).to_have_text(f"{markup}.png")
    expect(page.locator("#after-tag")).to_have_text("After")
    server.shutdown()
    server.server_close()
    page.click("#download")
    expect(page.locator("#notices")).to_contain_text("does not answer")


def test_the_blur_is_drawn_and_a_narrow_window_holds_everything(serve, visit, tmp_path):
    """With the shipped models."""
    page = visit(serve())
    page.set_viewport_size({"width": 360, "height": 700})
    Image.open(path := put_portrait(tmp_path / "a.png", 13)).crop((60, 200, 316, 456)).save(path)
    page.set_input_files("#files", path)
    expect(page.locator(".state")).to_have_text("Sharpened", timeout=120_000)
    expect(page.locator("#after-tag")).to_have_text("After")
    expect(page.locator("#verdict")).to_contain_text("px of blur")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    def marked():
        return (np.abs(drawn(page, "map")[..., :3] - (255, 196, 61)).max(axis=2) < 12).sum()

    assert marked() > 100
    page.keyboard.press("k")
    assert marked() < 10
