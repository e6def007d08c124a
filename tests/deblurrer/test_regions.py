"""Boxes of a frame, given their true blur, so that only where a correction applies is on trial."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from shaken_scenes import error, known, light, line, picture, raw

import frenet
from frenet.deblurrer.regions import patched
from frenet.formats import read_provenance
from frenet.synthesis.exposure import expose

SCENE, SMEAR, BOX = light()[:, 20:260, 100:380], line(11, 30), (31, 51, 150, 171)


@pytest.fixture(scope="module")
def deblur():
    return frenet.Deblurrer()


def within(region, frame):
    return replace(known(SMEAR, frame), region=region)


def outside(frame, *regions):
    kept = np.ones(frame.size, bool)
    for top, left, height, width in regions:
        kept[top : top + height, left : left + width] = False
    return frame.samples[kept]


@pytest.mark.parametrize("record", [picture, lambda scene: raw(scene, "GBRG")])
def test_a_box_gets_sharper_and_nothing_else_changes(deblur, record):
    frame, sharp = record(expose(SCENE, SMEAR)), record(SCENE).crop(*BOX)
    original = frame.samples.copy()
    result = deblur.restore(frame, within(BOX, frame))
    assert error(result.crop(*BOX), sharp) < error(frame.crop(*BOX), sharp) - 3
    assert np.array_equal(outside(result, BOX), outside(frame, BOX))
    assert np.array_equal(frame.samples, original)
    assert np.array_equal(
        deblur.restore(frame, [within(BOX, frame)] * 2).crop(45, 65, 99, 99).samples,
        result.crop(45, 65, 99, 99).samples,
    )


def brighter(frame):
    """A stand-in for the solver, which adds a blur's length."""
    return lambda blur, part, _: frame.crop(*part).with_samples(frame.crop(*part).samples + int(blur.length))


windows = st.tuples(st.integers(0, 99), st.integers(0, 99), st.integers(64, 100), st.integers(64, 100))


@given(st.lists(windows, min_size=1, max_size=3), windows, st.booleans())
def test_boxes_fade_in_are_corrected_once_and_agree_with_any_window_or_crop(regions, window, bayer):
    frame = frenet.RawFrame(np.zeros((200, 200), np.uint16))
    frame = frame if bayer else frenet.RgbFrame(np.zeros((200, 200, 3), np.uint8))
    blurs, everything = [replace(within(region, frame), length=100) for region in regions], (0, 0, 200, 200)
    whole = patched(frame, blurs, everything, brighter(frame), lambda _: None)
    assert whole.samples.max() == 100 and not outside(whole, *regions).any()
    assert max(abs(np.diff(whole.samples.astype(int), axis=axis)).max() for axis in (0, 1)) < 45
    crop = frame.crop(*window)
    for source, part in ((frame, window), (crop, everything)):
        result = patched(source, blurs[::-1], part, brighter(source), lambda _: None)
        assert np.array_equal(result.samples, whole.crop(*window).samples)


def test_the_smaller_box_covers_the_larger_and_none_fades_at_the_frames_edge():
    frame = frenet.RawFrame(np.zeros((200, 200), np.uint16))
    small, large = (
        replace(within(region, frame), length=length)
        for region, length in (((50, 50, 64, 64), 10), ((0, 0, 200, 150), 20))
    )
    result = patched(frame, [small, large], (0, 0, 200, 200), brighter(frame), lambda _: None).mosaic
    assert (result[80, 80], result[0, 0], result[199, 20], result[20, 149]) == (10, 20, 20, 0)


def test_the_record_holds_the_regions_as_displayed(deblur, tmp_path):
    frame = replace(picture(SCENE), orientation=6)
    frenet.write(deblur(frame, regions=[BOX, (0, 0, 64, 999)], strength=0), tmp_path / "a.png")
    assert read_provenance(tmp_path / "a.png").settings == "regions=59,51,150,171;176,0,64,280"


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        ((0, 0, 63, 100), "at least 64"),
        ((0, 0, -100, 100), "at least 64"),
        ((200, 0, 100, 100), "at least 64"),
        ((240, 0, 100, 100), "outside"),
        ((-1, 0, 100, 100), "outside"),
        ((0, 0, 100), "four whole numbers"),
        ((0, 0, 100.5, 100), "four whole numbers"),
        (5, "four whole numbers"),
    ],
)
def test_a_wrong_region_is_refused(deblur, region, cause):
    with pytest.raises(frenet.FrenetError, match=cause):
        deblur(picture(SCENE), regions=[region])


def test_a_blind_model_takes_no_regions():
    blind = frenet.Deblurrer.load(frenet.weights.locate("raw").with_name("blind.safetensors"))
    with pytest.raises(frenet.FrenetError, match="blind"):
        blind(raw(SCENE), regions=[BOX])


@pytest.mark.parametrize("record", [raw, picture])
def test_sharp_background_in_a_box_stays_sharp(deblur, record):
    ground, subject = light("coffee")[:, 100:356, 200:456], light()[:, 30:286, 120:376]
    axis = torch.linspace(-1, 1, 256)
    cover, smear = (torch.hypot(axis[:, None], axis) < 0.62).float()[None], line(15, 20)
    layer = torch.cat([subject * cover, cover])
    sharp, frame = (record(ground * (1 - each[3]) + each[:3]) for each in (layer, expose(layer, smear)))
    result = deblur.restore(frame, replace(known(smear, frame), region=(0, 0, 256, 256)))
    assert error(result, sharp) < error(frame, sharp) - 2
    assert error(result.crop(0, 0, 256, 44), frame.crop(0, 0, 256, 44), 2) < error(frame, sharp) - 12
