"""In a real browser: overriding the verdict, marking regions, and saving a shoot."""

import numpy as np
import pytest
from memory_card import contents
from page_kit import DEFOCUSED, SHARP, drawn, put_grey, show
from PIL import Image, ImageOps

from frenet import formats

expect = pytest.importorskip("playwright.sync_api").expect

PLACES = """() => [...document.querySelectorAll("#strength, #download, #force, #mark, .pick")]
    .map((control) => control.offsetTop)"""


def test_a_click_after_editing_the_length_counts_and_one_tick_undoes_it(
    serve, visit, arrived, tmp_path, work
):
    page = show(visit(serve()), put_grey(tmp_path / "a.png", level=SHARP))
    places = page.evaluate(PLACES)
    work.hold("measure")
    page.locator("#blur-size").press_sequentially("12")
    page.hover("#download")
    page.mouse.down()
    expect(page.locator(".state")).to_have_text("Measuring")
    assert page.evaluate(PLACES) == places
    page.mouse.up()
    work.release()
    assert "blur-size=12" in formats.read_provenance(arrived(page, 1)[0]).settings

    page.locator("#blur-size").press("ControlOrMeta+a")
    page.keyboard.type("20")
    expect(page.locator("#blur-size")).to_have_value("20")
    page.click("#download")  # at once, while the server still holds the earlier result
    assert "blur-size=20" in formats.read_provenance(arrived(page, 1)[0]).settings
    assert page.evaluate(PLACES) == places

    page.reload()
    expect(page.locator(".state")).to_have_text("Sharpened anyway")
    expect(page.locator("#blur-size")).to_have_value("20")
    page.uncheck("#force")
    for _ in range(2):
        expect(page.locator(".state")).to_have_text("Already sharp")
        expect(page.locator("#blur-size")).to_have_value("")
        expect(page.locator("#force")).not_to_be_checked()
        page.reload()


def test_one_click_corrects_missed_focus(serve, visit, tmp_path, work):
    page = show(visit(serve()), put_grey(tmp_path / "a.png", level=DEFOCUSED))
    expect(page.locator(".state")).to_have_text("Out of focus")
    page.click("#correct")
    expect(page.locator("#after-tag")).to_have_text("After")
    expect(page.locator("#force")).to_be_checked()
    assert drawn(page)[200, [100, 400], 0] == pytest.approx([DEFOCUSED, DEFOCUSED + 25], abs=2)


def test_boxes_are_drawn_removed_kept_and_downloaded(serve, visit, arrived, tmp_path, work):
    (exif := Image.Exif())[274] = 6
    Image.new("RGB", (400, 400), (SHARP,) * 3).save(tmp_path / "a.png", exif=exif)
    page = show(visit(serve()), tmp_path / "a.png")
    stage = page.locator("#view").bounding_box()
    rows, columns = np.nonzero(drawn(page)[..., 3])
    x, y = round(stage["x"]) + columns.min(), round(stage["y"]) + rows.min()

    def drag(left, top, right, bottom):
        page.mouse.move(float(x + left), float(y + top))
        page.mouse.down()
        page.mouse.move(float(x + right), float(y + bottom))
        page.mouse.up()

    for box in (20, 30, 120, 110), (150, 150, 300, 250), (10, 10, 40, 100):
        page.click("#mark")
        drag(*box)
    expect(page.locator("#notices")).to_contain_text("at least 64×64 pixels of the picture, not 30×90")
    page.click("text=Dismiss")
    page.keyboard.down("Shift")
    drag(450, 380, 320, 300)  # backwards, and from beyond the edge
    page.keyboard.up("Shift")
    expect(page.locator("#regions li")).to_have_count(3)
    page.locator("#regions button").nth(1).dblclick(delay=50)
    expect(page.locator("#regions li")).to_have_count(2)
    page.reload()
    expect(page.locator("#regions span")).to_have_text(["1. 9 px of blur", "2. 9 px of blur"])

    page.click("#download")
    result, changed = arrived(page, 1)[0], np.zeros((400, 400), bool)
    changed[30:110, 20:120] = changed[300:380, 320:] = True
    upright = np.asarray(ImageOps.exif_transpose(Image.open(result)))
    np.testing.assert_array_equal(upright[..., 0] > SHARP, changed)
    assert formats.read_provenance(result).settings == "regions=20,30,100,80;320,300,80,80"


def test_a_shoot_is_opened_where_it_lies_and_saved(serve, visit, tmp_path, work):
    shoot, out = tmp_path / "shoot", tmp_path / "out"
    put_grey(shoot / "a.png")
    put_grey(shoot / "day 2/b.png", level=SHARP)
    (shoot / "a.png.pp3").write_text("[General]\nRank=4\n")
    originals, server = contents(shoot), serve(shoot, out)
    stranger = visit(server, server.url.partition("#")[0])
    expect(stranger.locator("#notices")).to_contain_text("open the whole address")
    stranger.close()

    page = visit(server)
    expect(page.locator(".name")).to_have_text(["a.png", "day 2/b.png"])
    page.click("#save-changed")
    expect(page.locator(".state")).to_have_text(["Saved", "Already sharp"])
    assert list(contents(out)) == ["a.png", "a.png.pp3"]

    page.locator("#strength").fill("40")
    page.click("#save-all")
    expect(page.locator(".state")).to_have_text(["Not saved", "Saved"])
    expect(page.locator("#delivery")).to_contain_text("made with other settings")
    page.click("#replace")
    expect(page.locator("#tally")).to_have_text("2 of 2 done 2 saved")
    assert np.asarray(Image.open(out / "a.png")).mean() == 110
    assert list(contents(out)) == ["a.png", "a.png.pp3", "day 2/b.png"]
    assert contents(shoot) == originals
