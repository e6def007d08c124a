import struct

import numpy as np
import pytest
import rawpy
from camera_samples import converted, raf
from format_samples import (
    XTRANS,
    adobe_reads,
    darktable,
    exif_facts,
    gain_map,
    grey_mosaic,
    opcode_list,
    rawtherapee,
    save_dng,
    scene,
    tiled,
)

from frenet.formats import develop, read
from frenet.frame import RgbFrame

LEVELS = [(50714, "I", [1024]), (50717, "I", [16383])]
CARD = grey_mosaic(np.full((180, 240), 0.05), XTRANS, [1024])


def dimmed(frame):
    return frame.with_planes(frame.planes() * 0.99)


def test_it_is_demosaiced_with_its_samples_intact_and_stays_a_mosaic_until_it_changes(tmp_path):
    light = scene(1000, 61, 1)[..., 0] / 300  # more than one strip
    mosaic = grey_mosaic(light, XTRANS, [1024])
    buffer = np.pad(mosaic, ((1, 0), (3, 0)))
    tags = [*LEVELS, (50829, "I", (1, 3, 1001, 64)), (274, "H", [6])]
    tags += [(51009, 7, opcode_list(gain_map(0, 0, light.shape, [[1, 1], [1, 1.2]], pitch=1)))]
    source = save_dng(tmp_path / "a.dng", buffer, XTRANS, tags=tags)
    result = converted(source, change=lambda frame: frame.with_planes(frame.planes()))
    assert np.array_equal(adobe_reads(result), buffer)
    frame = read(result)
    assert (type(frame), frame.linear, frame.orientation, frame.balance) == (RgbFrame, True, 6, (2, 1, 1.6))
    colours = tiled(["RGB".index(letter) for letter in XTRANS], *light.shape)
    assert np.array_equal(np.take_along_axis(frame.pixels, colours[..., None], 2)[..., 0], mosaic)
    error = np.abs(frame.planes().T * frame.balance - light.T[..., None])
    assert error.mean() < 0.003 and error.max() < 0.06
    assert np.ptp(develop(frame).astype(int), axis=2).mean() < 1

    changed = converted(source, change=dimmed)
    assert np.array_equal(adobe_reads(changed), dimmed(frame).pixels - 1024)
    assert read(changed).levels == [(0, 16383 - 1024)] * 3


def test_an_unchanged_raf_is_the_same_mosaic_to_libraw(tmp_path):
    source = raf(tmp_path / "a.raf", CARD)
    with rawpy.imread(str(source)) as before, rawpy.imread(str(converted(source))) as after:
        assert np.array_equal(after.raw_image_visible, before.raw_image_visible)
        assert np.array_equal(after.raw_colors_visible, before.raw_colors_visible)
        assert after.black_level_per_channel == [1024] * 4
        assert np.array_equal(adobe_reads(converted(source)), after.raw_image)


def test_black_that_differs_within_the_cell_is_taken_off_each_place(tmp_path):
    black = [{"R": 1000, "G": 1024, "B": 1090}[letter] for letter in XTRANS]
    source = raf(tmp_path / "a.raf", CARD - 1024 + tiled(black, *CARD.shape).astype(np.uint16), black=black)
    for path in (source, converted(source)):
        frame = read(path)
        light = frame.planes().T * frame.balance * (frame.white[0] - frame.black[0])
        assert np.abs(light - 0.05 * (16383 - 1024)).max() < 4


@pytest.mark.parametrize(
    ("render", "suffix"), [(darktable, ".dng"), (rawtherapee, ".dng"), (rawtherapee, ".raf")]
)
def test_a_grey_card_stays_grey_in_developers(tmp_path, render, suffix):
    light = np.random.default_rng(0).normal(0.05, 0.004, (300, 420))  # RawTherapee opens no file under 100 kB
    card = grey_mosaic(light, XTRANS, [1024])
    if suffix == ".raf":  # RawTherapee crops this model by a table of its own
        source = raf(tmp_path / "a.raf", card, margin=6)
    else:
        source = save_dng(
            tmp_path / "a.dng", card, XTRANS, tags=[*LEVELS, (271, "s", "Sample"), (272, "s", "X")]
        )
    mosaic = render(converted(source), tmp_path).mean((0, 1))
    linear = render(converted(source, change=dimmed), tmp_path).mean((0, 1))
    assert np.ptp([mosaic, linear]) < 0.015


@pytest.mark.parametrize(
    ("records", "note", "stops"),
    [({0x9650: struct.pack(">hh", -272, 100)}, None, 2.72), ({}, {0x1403: ("H", 200)}, 1), ({}, None, None)],
)
def test_a_dynamic_range_mode_becomes_the_baseline_exposure(tmp_path, records, note, stops):
    source = raf(tmp_path / "a.raf", CARD, records=records, maker_note=note)
    assert exif_facts(converted(source)).get("BaselineExposure") == stops
