"""The blur of a subject in a box, and of a missed focus."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import CENTRE, degrees_apart, distance_between, error, light, line, picture, raw

import frenet
from frenet.benchmarks.quality_cases import measured_shake
from frenet.blur import kernels
from frenet.blur.operator import Uniform
from frenet.blur.shake import Shake
from frenet.estimate.discs import could_be_disc
from frenet.synthesis.exposure import expose

BOX = (21, 30, 260, 240)


def missed(radius):
    return measured_shake(kernels.disc(radius).numpy())


def scene(subject=None, background=None):
    """An ellipse in `BOX`, 20 pixels short of its sides. Each layer has its own blur."""
    cover = torch.hypot((torch.arange(300)[:, None] - 151) / 110, (torch.arange(300) - 150) / 100) < 1
    layer = torch.cat([light()[:, 200:500, 60:360] * cover, cover[None]])
    layer = expose(layer, subject or Shake.still())
    return expose(light("coffee")[:, 100:, 280:580], background or Shake.still()) * (1 - layer[3]) + layer[:3]


@pytest.mark.parametrize(
    ("length", "degrees", "record"), [(8, 0, picture), (24, 141, raw), (44, 80, picture)]
)
def test_a_moving_subject_is_measured_despite_its_sharp_background(length, degrees, record):
    blur = frenet.measure_blur(record(scene(line(length, degrees))), region=BOX)
    assert (blur.finding, blur.region, blur.size) == ("shaken", BOX, (300, 300))
    assert blur.length == pytest.approx(length, abs=1.5) and degrees_apart(blur.direction, degrees) < 5


def test_a_subject_out_of_focus_is_corrected_when_pointed_at():
    blur = frenet.measure_blur(picture(scene(missed(4.5))), region=BOX)
    assert blur.shaken and blur.summary() == "9 px of missed focus"


def test_a_subject_on_a_curved_path_gets_that_path():
    turn = torch.linspace(0, 3, 128)
    curve = Shake(torch.stack([7 * turn.sin(), 7 * turn.cos(), 0 * turn], 1), torch.ones(128)).centred()
    blur = frenet.measure_blur(picture(scene(curve)), region=BOX)
    assert blur.shaken and distance_between(blur.operator, curve) < distance_between(line(14, 0), curve) / 2


@pytest.mark.parametrize("background", [missed(5), line(20, 0)], ids=["portrait", "pan"])
def test_a_box_round_a_sharp_subject_changes_nothing(background):
    frame = picture(scene(background=background))
    assert frenet.Deblurrer()(frame, regions=[BOX]) is frame


@settings(max_examples=4)
@given(
    st.integers(64, 110), st.integers(64, 110), st.sampled_from([0, 0.3, 3]), st.sampled_from([picture, raw])
)
def test_a_featureless_box_changes_nothing(height, width, level, record):
    blur = frenet.measure_blur(record(torch.full((3, 120, 120), float(level))), region=(3, 5, height, width))
    assert not blur.shaken and np.isfinite([blur.length, blur.direction, blur.confidence]).all()


@pytest.mark.parametrize(("record", "radius"), [(picture, 3.5), (raw, 6)])
def test_force_corrects_a_missed_focus_with_its_disc(record, radius):
    sharp = light()[:, :320, 100:420]
    frame = record(expose(sharp, missed(radius)))
    blur = frenet.measure_blur(frame, force=True)
    assert blur.finding == "defocused" and blur.length == pytest.approx(2 * radius, rel=0.05)
    assert error(frenet.Deblurrer().restore(frame, blur), record(sharp)) < error(frame, record(sharp)) - 3


def test_a_real_missed_focus_is_not_taken_for_a_shake(shared):
    blur = frenet.measure_blur(frenet.read(shared / "data/blurred/defocused/honor-7x.jpg"))
    assert blur.verdict == "defocused"


@given(st.floats(-30, 30), st.floats(-30, 30))
def test_a_line_is_centred_keeps_the_light_and_is_no_disc(down, across):
    kernel, length = kernels.line(down, across), float(np.hypot(down, across))
    assert float(kernel.sum()) == pytest.approx(1, abs=1e-4)
    assert torch.allclose(kernel, kernel.flip(0, 1), atol=2e-3)
    assert float(Uniform.of(kernel).extents(CENTRE)[0]) == pytest.approx(length, abs=2)
    assert not could_be_disc(Uniform.of(kernel), length)
