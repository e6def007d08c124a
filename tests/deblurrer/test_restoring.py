"""The shipped models, given the true blur, so that only the restoring is on trial."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import BALANCE, error, known, light, line, picture, raw

import frenet
from frenet.blur.shake import Shake
from frenet.frame import BAYER_ORDERS, RgbFrame
from frenet.solve.blocks import in_blocks
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake

SHAKE = draw_shake(np.random.default_rng(2), 14)
SCENE = light()[:, 20:277, 100:399]


@pytest.fixture(scope="module")
def models():
    return {name: frenet.Deblurrer.load(name) for name in ("raw", "rgb")}


def restore(models, frame, shake=SHAKE, **options):
    return models["raw" if isinstance(frame, frenet.RawFrame) else "rgb"].restore(
        frame, known(shake, frame), **options
    )


def linear(scene):
    counts = (scene / torch.tensor(BALANCE)[:, None, None]).clamp(0, 1).permute(1, 2, 0).numpy() * 65535
    return RgbFrame(counts.astype(np.uint16), linear=True, balance=BALANCE)


RECORDS = {
    **{order: lambda scene, order=order: raw(scene, order) for order in BAYER_ORDERS},
    "colour": picture,
    "grey": lambda scene: picture(scene[1:2], bits=16),
    "linear": linear,
}


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_every_kind_of_frame_gets_much_sharper(models, record):
    blurred, sharp = record(expose(SCENE, SHAKE)), record(SCENE)
    assert error(restore(models, blurred), sharp) < error(blurred, sharp) - 6


def test_a_rotation_is_undone_across_the_frame_and_up_to_its_borders(models):
    shake = draw_shake(np.random.default_rng(1), 12, roll=True)
    blurred, sharp = raw(expose(light(), shake)), raw(light())
    assert error(restore(models, blurred, shake), sharp, 1) < error(blurred, sharp, 1) - 6


@pytest.mark.parametrize("order", BAYER_ORDERS)
def test_a_grey_card_stays_grey(models, order):
    planes = restore(models, raw(torch.full((3, 151, 163), 0.4), order)).planes()
    assert planes.mean((1, 2)) * np.array(BALANCE)[[0, 1, 1, 2]] == pytest.approx([0.4] * 4, rel=0.004)


def test_noise_below_black_is_not_clamped(models):
    """Clamping would lift the mean by 1.6e-3."""
    frame = raw(torch.zeros(3, 256, 256), read=0.004)
    assert restore(models, frame).planes().mean() == pytest.approx(frame.planes().mean(), abs=2e-4)


def test_blown_highlights_stay_clipped_with_no_dark_ring(models):
    scene = torch.full((3, 256, 256), 0.3)
    scene[:, 90:170, 90:170] = 5
    result = restore(models, raw(expose(scene, SHAKE))).planes()
    assert result[:, 52:78, 52:78].min() >= 0.999
    assert np.quantile(result[1, 30:100, 30:100], 0.02) > 0.2


@pytest.mark.parametrize("stops", [0, 2, 4, 6])
def test_brightness_is_kept_region_by_region(models, stops):
    frame = raw(expose(SCENE[:, :256, :256], line(6, 40)) / 2**stops)
    before, after = (
        f.planes().reshape(4, 2, 64, 2, 64).mean((2, 4)) for f in (frame, restore(models, frame, line(6, 40)))
    )
    assert after == pytest.approx(before, rel=0.015)


def test_a_ramp_shows_no_tile_borders(models):
    scene = torch.linspace(0.1, 0.6, 640).expand(3, 256, 640)
    frame = raw(scene, noise=0, read=0)
    columns = np.abs(restore(models, frame).planes() - frame.planes()).mean((0, 1))[16:-16]
    assert columns.max() < 1e-3


@settings(max_examples=12)
@given(st.integers(2, 150), st.integers(2, 150), st.sampled_from(["flat", "noise", "checks"]), st.booleans())
def test_hostile_frames_of_any_size_stay_bounded(models, height, width, kind, bayer):
    noise = torch.rand(3, height, width, generator=torch.Generator().manual_seed(width))
    checks = ((torch.arange(height)[:, None] // 2 + torch.arange(width) // 2) % 2).expand(3, -1, -1)
    scene = 0.3 + 0.2 * {"flat": 0 * noise, "noise": noise, "checks": checks}[kind]
    frame = raw(scene) if bayer else picture(scene)
    result = restore(models, frame)
    assert result.size == frame.size
    assert np.abs(result.planes() - frame.planes()).mean() < 0.15


@pytest.mark.parametrize("record", [RECORDS["BGGR"], picture])
def test_a_window_is_that_crop_of_the_whole_result(models, record):
    frame, window = record(expose(SCENE, SHAKE)), (61, 80, 131, 150)
    whole, crop = restore(models, frame).crop(*window), restore(models, frame, window=window)
    assert crop.size == whole.size
    assert error(crop, whole, 1) < error(frame.crop(*window), whole, 1) - 14


def test_strength_blends_and_nothing_to_do_is_the_frame_itself(models):
    frame = raw(expose(SCENE, SHAKE))
    middle = (frame.planes() + restore(models, frame).planes()) / 2
    assert np.quantile(abs(restore(models, frame, strength=0.5).planes() - middle), 0.999) < 2e-4
    assert models["raw"](frame, strength=0) is frame
    assert models["raw"].restore(frame, replace(known(SHAKE, frame), finding="unmeasured")) is frame


@pytest.mark.parametrize("record", [raw, picture])
def test_a_crop_is_restored_with_the_kernel_of_its_place(models, record):
    roll = Shake(torch.linspace(-12, 12, 64)[:, None] * torch.tensor([0.2, 0, 1]), torch.ones(64) / 64)
    frame, window = record(expose(light(), roll)), (300, 40, 200, 200)
    crop, sharp = frame.crop(*window), record(light()).crop(*window)
    placed, misplaced = (
        frenet.Deblurrer().restore(each, known(roll, frame)) for each in (crop, replace(crop, corner=(0, 0)))
    )
    assert error(placed, sharp) < min(error(crop, sharp), error(misplaced, sharp)) - 1.5


def test_wrong_uses_are_named(models):
    with pytest.raises(frenet.FrenetError, match="'rgb'"):
        models["raw"](picture(SCENE))
    with pytest.raises(frenet.FrenetError, match="strength"):
        models["raw"](raw(SCENE), strength=float("nan"))


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([1, 2]), st.integers(0, 9))
def test_blocks_join_without_a_seam(height, width, cell, start):
    planes = torch.rand(2, 420, 420)
    window, steps = (2 * start, 2, 2 * height, 2 * width), []

    def crop(block):
        top, left, rows, columns = (value // cell for value in block)
        return planes[:, top : top + rows, left : left + columns].clone()

    assert torch.allclose(in_blocks(window, cell, 128, crop, steps.append), crop(window), atol=1e-6)


@pytest.mark.parametrize("record", [RECORDS["GBRG"], picture])
def test_a_huge_frame_in_bands_is_as_one_at_once(models, record, monkeypatch):
    frame, shares = record(expose(SCENE, SHAKE)), []
    whole = restore(models, frame)
    monkeypatch.setattr("frenet.deblurrer.deblurrer._AT_ONCE", 50_000)
    banded = restore(models, frame, progress=shares.append)
    assert -99 < error(banded, whole, 1) < error(frame, whole, 1) - 14
    assert np.diff(shares).min() > -1e-9 and shares[-1] == 1
