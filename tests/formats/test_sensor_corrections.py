"""White and black levels, and bad pixels: what must be right before a RAW frame is deblurred."""

import struct

import numpy as np
import pytest
from camera_samples import converted, iiq, image, native, noise, pef, raf, rw2, tiff
from format_samples import XTRANS, adobe_reads, exiftool, grey_mosaic, opcode_list, save_dng
from hypothesis import given
from hypothesis import strategies as st

from frenet.formats import bad_pixels, develop, read
from frenet.frame import BAYER_ORDERS


def with_lamp(side, level):
    mosaic = noise()
    mosaic[40 : 40 + side, 60 : 60 + side] = level
    return mosaic


@pytest.mark.parametrize("side", [0, 2, 40])
def test_the_recorded_white_holds_whatever_the_frame_shows(tmp_path, side):
    source = pef(tmp_path / "a.pef", with_lamp(side, 12900), {0x7E: ("I", 12740)})
    assert read(converted(source)).white == 12740
    assert np.array_equal(read(converted(source)).mosaic, read(source).mosaic)


def test_a_recorded_white_on_another_scale_is_not_believed(tmp_path):
    assert read(pef(tmp_path / "a.pef", noise(), {0x7E: ("I", 4095)})).white > 16000


@pytest.mark.parametrize(("side", "white"), [(0, 16383), (1, 16383), (2, 15520), (6, 15520), (40, 15520)])
def test_without_a_record_even_a_small_lamp_gives_the_white(tmp_path, side, white):
    frame = read(native(tmp_path / "a.nef", "NIKON CORPORATION", "NIKON D9", with_lamp(side, 15520)))
    assert frame.white == white


def test_a_small_lamp_gives_the_white_of_an_xtrans_sensor(tmp_path):
    assert read(raf(tmp_path / "a.raf", with_lamp(4, 13000))).white == (13000,) * 3


def test_bright_light_that_does_not_clip_leaves_the_white_alone(tmp_path):
    mosaic = np.random.default_rng(0).normal(13000, 80, (400, 600)).astype(np.uint16)
    assert read(native(tmp_path / "a.nef", "NIKON CORPORATION", "NIKON D9", mosaic)).white == 16383


@given(pattern=st.sampled_from([*BAYER_ORDERS, XTRANS]), seed=st.integers(0, 99))
def test_bad_pixels_are_filled_from_their_own_colour(pattern, seed):
    clean = grey_mosaic(np.full((24, 36), 0.3), pattern, [100])
    bad = np.random.default_rng(seed).random(clean.shape) < 0.1
    bad[:, seed % 36] = bad[8:13, 8:13] = True
    mosaic = np.where(bad, 0, clean)
    assert bad_pixels.mend(mosaic, bad, pattern)
    assert np.array_equal(mosaic, clean)


def test_zeros_are_mended_only_where_the_format_marks_dead_pixels_so(tmp_path):
    mosaic = grey_mosaic(np.full((96, 144), 0.2), white=4095)
    dead = mosaic.copy()
    dead[[0, 10, 11, 50], [0, 20, 20, 51]] = 0
    assert np.array_equal(read(rw2(tmp_path / "a.rw2", dead)).mosaic, mosaic)
    assert np.array_equal(read(native(tmp_path / "a.nef", "NIKON", "NIKON D9", dead)).mosaic, dead)


def test_phase_ones_black_levels_and_defects_are_applied(tmp_path):
    light, offsets = grey_mosaic(np.full((96, 144), 0.2)), np.arange(96) % 7 * 10
    stored = light + 1024 - offsets[:, None]
    stored[30, 41] = 60000
    frame = read(iiq(tmp_path / "a.iiq", stored, 1024, offsets, [(30, 41)]))
    assert frame.black == (0, 0, 0, 0)
    assert np.array_equal(frame.mosaic, light)


@pytest.mark.parametrize("pattern", ["GRBG", XTRANS])
@pytest.mark.parametrize("table", [False, True])
def test_a_dngs_opcodes_for_bad_pixels_are_applied_and_dropped(tmp_path, pattern, table):
    clean = np.pad(grey_mosaic(np.full((48, 60), 0.2), pattern, white=4000), ((1, 0), (3, 0)))
    stored = clean.copy()
    stored[9, 14], stored[20, 31], stored[1:, 40] = 7, 4000, 3000
    constant = (4, struct.pack(">II", 7, 0))
    listed = (5, struct.pack(">11I", 0, 2, 1, 20, 31, 900, 900, 1, 40, 49, 41))
    other = (8, struct.pack(">9I2d", 0, 0, 49, 63, 0, 1, 1, 1, 1, 0, 1))
    tags = [(50829, "I", (1, 3, 49, 63)), (51008, 7, opcode_list(constant, listed, other))]
    tags += [(50712, "H", list(range(0, 8192, 2)))] * table
    result = converted(save_dng(tmp_path / "a.dng", stored, pattern, tags=tags))
    assert np.array_equal(adobe_reads(result), clean * (1 + table))
    assert exiftool("-b", "-n", "-OpcodeList1", result) == opcode_list(other)


@pytest.mark.parametrize(("dtype", "linear"), [(np.uint8, 0.08), (np.uint16, 80 / 255)])
def test_a_scanners_nef_keeps_its_brightness_and_colour(tmp_path, dtype, linear):
    full = np.iinfo(dtype).max
    scan = (np.tile([120, 80, 50], (60, 80, 1)) * (full // 255)).astype(dtype)
    entries = {254: ("I", 1), 271: "Nikon", 272: "Nikon COOLSCAN IV ED"}
    source = tmp_path / "a.nef"
    source.write_bytes(tiff(entries | {330: image(scan, bits=8 * scan.itemsize, photometric=2)}))
    frame = read(converted(source))
    assert frame.planes()[1].mean() == pytest.approx(linear, abs=0.005)
    if dtype is np.uint8:
        assert np.abs(develop(frame, exposure=1).astype(int) - scan).max() <= 1
