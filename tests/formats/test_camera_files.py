"""Files from real cameras."""

import shutil

import numpy as np
import pytest
import rawpy
from format_samples import adobe_reads, darktable, exif_facts, exiftool

from frenet import FrenetError
from frenet.formats import describe, develop, read, write

BAYER = ["blackmagic-4k.dng", "canon-550d-chart.dng", "canon-d30.crw", "gopro-hero6.dng", "nikon-d1.nef"]
LINEAR = "canon-6d-linear.dng"


@pytest.fixture(scope="module")
def converted(shared, tmp_path_factory):
    """A camera's file, and the DNG of its unchanged planes."""
    folder = tmp_path_factory.mktemp("converted")

    def convert(name):
        source, result = shared / "data/raw" / name, folder / f"{name}.dng"
        if not result.exists():
            frame = read(source)
            write(frame.with_planes(frame.planes()), result)
        return source, result

    return convert


@pytest.mark.parametrize("name", BAYER)
def test_every_count_is_unchanged(converted, name):
    source, result = converted(name)
    with rawpy.imread(str(source)) as before, rawpy.imread(str(result)) as after:
        assert np.array_equal(after.raw_image, before.raw_image)
        assert np.array_equal(after.raw_image_visible, before.raw_image_visible)
        assert np.array_equal(after.raw_colors_visible[:2, :2], before.raw_colors_visible[:2, :2])
        assert after.black_level_per_channel == before.black_level_per_channel
        assert (after.sizes.flip, after.sizes.pixel_aspect) == (before.sizes.flip, before.sizes.pixel_aspect)
        assert np.array_equal(adobe_reads(result), after.raw_image)


def test_a_lossy_dng_is_linearised_once(converted):
    source, result = converted(LINEAR)
    with rawpy.imread(str(source)) as before:
        assert np.abs(adobe_reads(result) / 65535 - before.raw_image[..., :3] / 65535).mean() < 1e-3
    assert "OpcodeList2" not in exif_facts(result)


@pytest.mark.parametrize("name", ["canon-550d-chart.dng", "nikon-d1.nef"])
def test_darktable_renders_the_result_like_its_source(converted, tmp_path, name):
    before, after = (darktable(path, tmp_path) for path in converted(name))
    if name.endswith(".dng"):
        assert np.abs(before - after).mean() < 0.001
    else:  # darktable crops a camera's own format by a table of its own
        assert (
            np.abs((before[:192, :288] - after[:192, :288]).reshape(6, 32, 9, 32, 3).mean((1, 3))).mean()
            < 0.02
        )


@pytest.mark.parametrize("name", ["gopro-hero6.dng", LINEAR, "nikon-d1.nef", "canon-d30.crw"])
def test_the_shot_is_described_as_before(converted, name):
    before, after = map(exif_facts, converted(name))
    names = ["Make", "Model", "DateTimeOriginal", "LensModel", "GPSPosition", "ColorMatrix2", "ProfileName"]
    assert {key: after.get(key) for key in names if key in before} == {
        key: before[key] for key in names if key in before
    }
    assert after["ISO"] == int(str(before["ISO"]).split()[-1])
    for key in ("ExposureTime", "FNumber", "FocalLength"):
        assert after[key] == pytest.approx(before[key], rel=0.05)


def test_a_gain_map_is_identical(converted):
    before, after = (exiftool("-b", "-n", "-OpcodeList2", path) for path in converted("gopro-hero6.dng"))
    assert len(before) > 8000 and after == before


def test_gps_and_lens_of_a_native_raw_survive(shared, tmp_path):
    source = shutil.copyfile(shared / "data/raw/nikon-d1.nef", tmp_path / "写真 [1].NEF")
    exiftool("-GPSLongitude=2.25", "-GPSLongitudeRef=W", "-LensModel=Wide 20", "-XMP:Rating=3", source)
    write(read(source), tmp_path / "a.dng")
    facts = exif_facts(tmp_path / "a.dng")
    assert (facts["GPSLongitude"], facts["LensModel"], facts["Rating"]) == (-2.25, "Wide 20", 3)
    assert describe(read(source))["shutter"] == "1/250 s"


def test_an_automatic_balance_and_a_low_clip_level_are_measured(converted):
    frame = read(converted("canon-d30.crw")[1])
    assert 3780 < frame.white < 3830  # LibRaw says 4095
    assert frame.balance[2] > 2 * frame.balance[0]  # lamplight
    blown = frame.planes().min(0) > 0.999
    assert blown.sum() > 1000 and develop(frame)[::2, ::2][blown].mean(0).min() > 252


def test_a_frame_with_no_clipping_claims_none(shared):
    assert read(shared / "data/raw/canon-550d-chart.dng").clip.tolist() == [1] * 4


def test_a_raw_without_its_pixels_is_refused(shared, capfd):
    with pytest.raises(FrenetError, match=r"pruned\.cr3: .*cut off.*; copy"):
        read(shared / "data/raw/canon-r6-pruned.cr3")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", [*BAYER, LINEAR])
@pytest.mark.parametrize("share", [0.0001, 0.01, 0.6])
def test_a_cut_off_raw_is_refused_quietly(shared, tmp_path, capfd, name, share):
    data = (shared / "data/raw" / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * share)])
    with pytest.raises(FrenetError, match="cut off"):
        read(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_a_raw_named_as_a_tiff_is_not_taken_for_its_thumbnail(shared, tmp_path):
    with pytest.raises(FrenetError, match=r"RAW file named \.tif"):
        read(shutil.copyfile(shared / "data/raw/nikon-d1.nef", tmp_path / "a.tif"))


def test_real_pictures_come_back_as_they_were(shared, tmp_path):
    for source in sorted((shared / "data/blurred/real").iterdir()):
        frame = read(source)
        write(frame, tmp_path / source.name)
        assert np.array_equal(read(tmp_path / source.name).pixels, frame.pixels)
