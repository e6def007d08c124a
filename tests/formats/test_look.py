"""A result's preview and EXIF are those of its source."""

import io

import numpy as np
import pytest
import rawpy
from camera_samples import converted, image, native, noise, note, tiff
from format_samples import exif_facts, grey_mosaic, ratios, rawtherapee, save_dng, scene
from PIL import Image

LIGHT = scene(96, 144, 1)[..., 0] / 255 / 20


def preview(path):
    with rawpy.imread(str(path)) as raw:
        return np.asarray(Image.open(io.BytesIO(raw.extract_thumb().data)), float)


def test_the_preview_has_the_tones_of_the_cameras_own(tmp_path):
    shown = np.rint(255 * (12 * LIGHT) ** 0.8).astype(np.uint8)[..., None].repeat(3, 2)
    thumbnail = image(np.pad(shown, ((6, 6), (0, 0), (0, 0))), bits=8, photometric=2) | {254: ("I", 1)}
    raw = image(grey_mosaic(LIGHT), bits=16) | {33421: ("H", (2, 2)), 33422: ("B", (0, 1, 1, 2))}
    tags = {50706: ("B", (1, 4, 0, 0)), 50728: ("r", (0.5, 1, 0.625)), 330: raw | {50717: ("I", 16383)}}
    (tmp_path / "a.dng").write_bytes(tiff(thumbnail | tags))
    result = preview(converted(tmp_path / "a.dng"))
    assert np.abs(result[6:-6] - shown).mean() < 3 and result[:5].mean() < 3


@pytest.mark.parametrize(("stops", "value"), [(0, 63), (2, 124)])
def test_with_no_preview_to_go_by_it_has_the_stated_exposure(tmp_path, stops, value):
    tags = [(50717, "I", [16383]), (50730, "2i", ratios([stops]))]
    source = save_dng(tmp_path / "a.dng", grey_mosaic(np.full((48, 64), 0.05)), tags=tags)
    assert preview(converted(source)).mean() == pytest.approx(value, abs=2)


def test_rawtherapees_default_profile_renders_the_result_like_its_source(shared, tmp_path):
    source = tmp_path / "a.nef"
    source.symlink_to(shared / "data/raw/nikon-d1.nef")
    quick = tmp_path / "quick.pp3"
    quick.write_text("[RAW Bayer]\nMethod=fast\n[RAW]\nCA=false\n[PostDemosaicSharpening]\nEnabled=false\n")
    before, after = (rawtherapee(path, tmp_path, "-d", "-p", quick) for path in (source, converted(source)))
    assert after.mean() == pytest.approx(before.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("make", "made"),
    [
        ("Canon", note({0x4018: ("I", (28, 0, 3, 1, 0, 0, 0))})),
        ("PENTAX", note({0x69: b"\1\1\0\0"}, b"AOC\0II")),
    ],
)
def test_a_mode_that_spares_highlights_becomes_the_baseline_exposure(tmp_path, make, made):
    source = native(tmp_path / "a.raw", make, "Sample", noise(), made)
    assert exif_facts(converted(source))["BaselineExposure"] == 1


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".png"])
def test_exif_in_the_first_directory_reaches_a_picture(tmp_path, suffix):
    tags = [(33434, "2I", (1, 100)), (33437, "2I", (18, 10)), (34855, "H", [400]), (37386, "2I", (42, 10))]
    tags += [(36867, "s", "2020:01:02 03:04:05"), (50735, "s", "A1"), (50736, "2I", ratios([4, 8, 2, 4]))]
    facts = exif_facts(converted(save_dng(tmp_path / "a.dng", noise(), tags=tags), suffix), "-ExifIFD:all")
    names = ["ExposureTime", "FNumber", "ISO", "FocalLength", "DateTimeOriginal", "SerialNumber", "LensInfo"]
    assert [facts[name] for name in names] == [0.01, 1.8, 400, 4.2, "2020:01:02 03:04:05", "A1", "4 8 2 4"]
