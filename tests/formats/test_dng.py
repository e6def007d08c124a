import io
import itertools
import struct
from dataclasses import replace

import numpy as np
import pytest
import rawpy
import tifffile
from format_samples import (
    RECORD,
    XMP,
    XTRANS,
    adobe_reads,
    darktable,
    exif_facts,
    exiftool,
    gain_map,
    grey_mosaic,
    opcode_list,
    ratios,
    save_dng,
    scene,
)
from PIL import Image

from frenet import FrenetError
from frenet.formats import camera_raw, develop, read, read_provenance, write
from frenet.frame import BAYER_ORDERS, RawFrame

WHITE = (50717, "I", [16383])
LIGHT = scene(48, 72, 1)[..., 0] / 300


def rewritten(source, frame=None):
    target = source.with_name("result.dng")
    write(frame or read(source), target, provenance=RECORD, overwrite=True)
    return target


def sensor_tags(path):
    with tifffile.TiffFile(path) as file:
        return {tag.code: tag.value for tag in file.pages.first.pages[0].tags}


@pytest.mark.parametrize("order", BAYER_ORDERS)
@pytest.mark.parametrize(("top", "left"), list(itertools.product((2, 3), (4, 5))))
def test_a_grey_card_stays_grey_at_any_margin_with_four_black_levels(tmp_path, order, top, left):
    black = (500, 900, 1300, 1700)
    buffer = np.pad(
        grey_mosaic(np.full((41, 50), 0.2), order, black), ((top, 1), (left, 2)), constant_values=77
    )
    tags = [(50713, "H", (2, 2)), (50714, "I", black), WHITE, (50829, "I", (top, left, top + 41, left + 50))]
    result = rewritten(save_dng(tmp_path / "card.dng", buffer, order, tags=tags))
    frame = read(result)
    assert (frame.size, frame.order, frame.black) == ((41, 50), order, black)
    assert np.allclose(frame.planes().T, [0.1, 0.2, 0.2, 0.125], atol=1e-4)
    assert np.ptp(develop(frame)) <= 1
    assert np.array_equal(adobe_reads(result), buffer)


@pytest.mark.parametrize("size", [(254, 254), (23, 31), (530, 1100), (24, 32), (40, 768), (530, 1024)])
@pytest.mark.parametrize("byteorder", "<>")
def test_every_count_reaches_other_decoders_unchanged(tmp_path, size, byteorder):
    mosaic = np.random.default_rng(0).integers(0, 65536, size, np.uint16)
    mosaic[0, :8] = 0, 0, 32768, 65535, 0, 0, 65535, 32768  # the longest differences that lossless JPEG codes
    source = save_dng(tmp_path / "noise.dng", mosaic, tags=[(50714, "I", [2048]), WHITE], byteorder=byteorder)
    frame = read(source)
    result = rewritten(source, frame.with_planes(frame.planes()))
    with rawpy.imread(str(result)) as raw:
        assert np.array_equal(raw.raw_image_visible, mosaic)
        assert (raw.black_level_per_channel, raw.white_level) == ([2048] * 4, 16383)
    assert np.array_equal(adobe_reads(result), mosaic)
    assert read_provenance(result) == RECORD


def test_a_grey_dng_with_the_fewest_tags_reads(tmp_path):
    mosaic = scene(254, 254, 1, np.uint16)[..., 0]
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tifffile.imwrite(tmp_path / "bare.dng", mosaic, photometric=32803, extratags=tags)
    frame = read(tmp_path / "bare.dng")
    assert (frame.white, frame.black) == (65535, (0, 0, 0, 0))
    assert frame.balance == pytest.approx((1, 1, 1), abs=0.01)
    assert np.array_equal(adobe_reads(rewritten(tmp_path / "bare.dng")), mosaic)


def test_noise_below_black_keeps_its_mean(tmp_path):
    mosaic = np.random.default_rng(0).normal(512, 20, (64, 64)).round().astype(np.uint16)
    planes = read(
        rewritten(save_dng(tmp_path / "dark.dng", mosaic, tags=[(50714, "I", [512]), WHITE]))
    ).planes()
    assert planes.min() < 0
    assert planes.mean() == pytest.approx((mosaic.mean() - 512) / (16383 - 512), abs=1e-8)


def test_a_linearization_table_is_applied_once(tmp_path):
    table = (np.arange(256) ** 2).astype(np.uint16)
    stored = scene(48, 64, 1)[..., 0]
    tags = [(50712, "H", table.tolist()), (50717, "I", [65025])]
    assert np.array_equal(
        read(rewritten(save_dng(tmp_path / "a.dng", stored, tags=tags))).mosaic, table[stored]
    )


def test_black_that_varies_by_row_is_carried(tmp_path):
    tags = [(50714, "I", [500]), (50716, "2i", ratios([0, 8] * 24)), WHITE]
    source = save_dng(tmp_path / "a.dng", grey_mosaic(LIGHT), tags=tags)
    assert read(source).black == (504,) * 4
    assert [sensor_tags(rewritten(source))[code] for code in (50714, 50716)] == [
        500,
        tuple(ratios([0, 8] * 24)),
    ]


@pytest.mark.parametrize("byteorder", "<>")
def test_opcodes_and_colour_tags_are_identical(tmp_path, byteorder):
    maps = opcode_list(*(gain_map(y, x, LIGHT.shape, [[1, 2], [1.5, 1]]) for y in (0, 1) for x in (0, 1)))
    vignette = opcode_list((3, struct.pack(">7d", 0.1, 0, 0, 0, 0, 0.5, 0.5)))
    tags = [(51009, 7, maps), (51022, 7, vignette), (50730, "2i", ratios([0.35])), (700, "B", XMP), WHITE]
    tags += [(50972, "B", bytes(16)), (50719, "I", (4, 6)), (50720, "I", (60, 36))]
    source = save_dng(tmp_path / "a.dng", grey_mosaic(LIGHT), tags=tags, byteorder=byteorder)
    result = rewritten(source)
    assert [sensor_tags(result)[code] for code in (51009, 51022, 50719, 50720)] == [
        maps,
        vignette,
        (4, 6),
        (60, 36),
    ]
    with tifffile.TiffFile(source) as before, tifffile.TiffFile(result) as after:
        for code in (50721, 50728, 50730, 50778):
            assert after.pages.first.tags[code].value == before.pages.first.tags[code].value
        assert b'xmp:Rating="4"' in after.pages.first.tags[700].value
        assert 50972 not in after.pages.first.tags
    adobe_reads(result)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_a_tag_and_the_pixels_are_not_turned(tmp_path, orientation):
    mosaic = grey_mosaic(LIGHT)
    result = rewritten(save_dng(tmp_path / "a.dng", mosaic, tags=[(274, "H", [orientation]), WHITE]))
    with rawpy.imread(str(result)) as raw:
        assert np.array_equal(raw.raw_image_visible, mosaic)
        assert (1, 2, 4, 3, 5, 8, 6, 7)[raw.sizes.flip] == read(result).orientation == orientation


def test_gps_and_text_outside_ascii_survive(tmp_path):
    source = save_dng(tmp_path / "a.dng", grey_mosaic(LIGHT), tags=[WHITE])
    exiftool(
        "-GPSLatitude=48.5", "-GPSLatitudeRef=S", "-Artist=Zoë 李", "-ISO=640", "-overwrite_original", source
    )
    facts = exif_facts(rewritten(source))
    assert [facts[name] for name in ("GPSLatitude", "Artist", "ISO", "Strength")] == [
        -48.5,
        "Zoë 李",
        640,
        0.75,
    ]


def test_the_preview_shows_the_result(tmp_path):
    source = save_dng(tmp_path / "a.dng", grey_mosaic(LIGHT), tags=[WHITE])
    frame = read(source)
    result = frame.with_planes(frame.planes()[..., ::-1])
    with rawpy.imread(str(rewritten(source, result))) as raw:
        preview = np.asarray(Image.open(io.BytesIO(raw.extract_thumb().data)), float)
    after, before = (np.abs(preview - develop(each, exposure=1)).mean() for each in (result, frame))
    assert after < 2 < 10 < before


def test_a_missing_white_balance_is_estimated(tmp_path):
    source = save_dng(tmp_path / "a.dng", grey_mosaic(LIGHT), tags=[WHITE], neutral=None)
    assert read(source).balance == pytest.approx((2, 1, 1.6), rel=0.03)


def test_a_white_point_gives_the_balance(tmp_path):
    tags = [WHITE, (50729, "2I", ratios([0.3127, 0.329]))]
    source = save_dng(tmp_path / "a.dng", grey_mosaic(LIGHT), tags=tags, neutral=None)
    assert read(source).balance == pytest.approx((2.22, 1, 1.42), abs=0.01)


@pytest.mark.parametrize("samples", [1, 3])
def test_linear_and_monochrome_files_keep_every_count(tmp_path, samples):
    pixels = np.squeeze(scene(48, 72, samples, np.uint16))
    tags = [(50714, "I", [9000, 9100, 9200][:samples]), (50717, "I", [50000] * samples)]
    source = save_dng(tmp_path / "a.dng", pixels, None, tags=tags)
    frame = read(source)
    assert frame.linear and frame.planes().min() < 0 and frame.planes().max() > 1
    result = rewritten(source, frame.with_planes(frame.planes()))
    assert np.array_equal(adobe_reads(result), pixels)
    assert read(result).levels == frame.levels
    with rawpy.imread(str(result)) as raw:
        assert np.array_equal(np.atleast_3d(raw.raw_image)[..., :samples], frame.pixels)


@pytest.mark.parametrize("pattern", ["GRBG", None])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_floating_point_files_keep_their_range(tmp_path, pattern, dtype):
    samples = (2.0 ** np.random.default_rng(0).uniform(-14, 0, (40, 50) if pattern else (40, 50, 3))).astype(
        dtype
    )
    source = save_dng(tmp_path / "a.dng", samples, pattern)
    frame = read(source)
    assert np.array_equal(adobe_reads(rewritten(source, frame.with_planes(frame.planes()))), samples)


def test_a_dng_in_jpeg_xl_reads(tmp_path):
    pixels = scene(48, 64, 3, np.uint16)
    options = {"compression": 52546, "compressionargs": {"lossless": True}, "tile": (32, 32)}
    tags = [(50706, "B", (1, 7, 0, 0)), (50707, "B", (1, 7, 0, 0))]
    source = save_dng(tmp_path / "a.dng", pixels, None, tags=tags, **options)
    assert np.array_equal(adobe_reads(rewritten(source)), pixels)


def test_a_transparency_mask_is_carried(tmp_path):
    mask = scene(48, 64, 1)[..., 0]
    source = save_dng(tmp_path / "a.dng", scene(48, 64, 3, np.uint16), None)
    tifffile.imwrite(source, mask, append=True, metadata=None, extratags=[(65000, "I", 1, 4)])
    with tifffile.TiffFile(source, mode="r+") as file:  # tifffile writes a mask only with one bit a sample
        entry = file.pages[1].tags[65000].offset
        file.filehandle.seek(entry)
        file.filehandle.write(struct.pack("<H", 254))
    with tifffile.TiffFile(rewritten(source)) as file:
        assert np.array_equal(file.pages.first.pages[1].asarray(), mask)


@pytest.mark.parametrize(
    ("pattern", "colours", "name"),
    [("CYGM", "GMCY", "CMYG"), ("RRGGRRGGGGBBGGBB", "RGB", "Quad Bayer"), ("RGBG", "RGB", "RGBG")],
)
def test_other_mosaics_are_refused_by_name(tmp_path, pattern, colours, name):
    source = save_dng(tmp_path / "a.dng", grey_mosaic(LIGHT), pattern, colours=colours)
    with pytest.raises(FrenetError, match=name):
        read(source)
    if len(pattern) == 4:
        with pytest.raises(FrenetError, match="mosaic"):
            camera_raw.read(source)


@pytest.mark.parametrize("layout", ["GBRG", XTRANS, 1, 3])
def test_the_reader_of_native_formats_finds_the_same_frame(tmp_path, layout):
    """LibRaw opens a DNG as it does a camera's own file, so one can stand in for each layout."""
    pattern = layout if isinstance(layout, str) else None
    samples = (
        grey_mosaic(LIGHT, pattern, [600]) if pattern else np.squeeze(scene(48, 72, layout, np.uint16) // 8)
    )
    planes = 3 if layout == 3 else 1
    tags = [(50714, "I", [600] * planes), (50717, "I", [16383] * planes), (50829, "I", (12, 18, 48, 72))]
    source = save_dng(tmp_path / "a.dng", samples, pattern, tags=tags)
    native, expected = camera_raw.read(source), read(source)
    assert native.balance == pytest.approx(expected.balance)
    assert np.array_equal(read(rewritten(source, native)).planes(), expected.planes())


@pytest.mark.parametrize("order", BAYER_ORDERS)
def test_a_frame_built_in_memory_is_writable(tmp_path, order):
    black = (60, 61.5, 62, 63)
    frame = RawFrame(grey_mosaic(LIGHT, order, black), order, black, 16383, (2, 1, 1.6))
    write(frame, tmp_path / "a.dng")
    again = read(tmp_path / "a.dng")
    assert (again.order, again.levels, again.balance) == (order, frame.levels, frame.balance)
    assert np.array_equal(adobe_reads(tmp_path / "a.dng"), frame.mosaic)
    assert np.abs(develop(again, exposure=1).astype(int) - develop(frame, exposure=1)).max() <= 1


def test_a_crop_and_new_levels_replace_the_tags_that_no_longer_hold(tmp_path):
    tags = [(50713, "H", (2, 2)), (50714, "I", (1, 2, 3, 4)), WHITE, (50829, "I", (2, 2, 48, 72))]
    source = save_dng(tmp_path / "a.dng", grey_mosaic(LIGHT), tags=tags)
    crop = replace(read(source).crop(1, 1, 30, 30), balance=(4, 1, 2))
    again = read(rewritten(source, crop))
    assert (again.order, again.black, again.balance) == ("BGGR", (4, 3, 2, 1), (4, 1, 2))
    assert np.array_equal(adobe_reads(rewritten(source, crop)), crop.mosaic)


def test_darktable_renders_a_linear_result_like_its_source(tmp_path):
    source = save_dng(
        tmp_path / "a.dng", scene(96, 128, 3, np.uint16) // 2, None, tags=[(50714, "I", [900] * 3)]
    )
    assert np.abs(darktable(source, tmp_path) - darktable(rewritten(source), tmp_path)).max() < 0.005
