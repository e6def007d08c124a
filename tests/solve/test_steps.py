import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from shaken_scenes import CENTRE, light, line

from frenet.colour import sample_bayer
from frenet.deblurrer.curves import with_gamma
from frenet.encoding import Encoding
from frenet.solve.planes import estimate_of, later_input, light_of, network_planes
from frenet.solve.steps import blurred, steps_of
from frenet.solve.wiener import Filters
from frenet.synthesis.exposure import convolve

SCENE, KERNEL = light()[:, 60:156, 180:276], line(11, 30).kernels(CENTRE)
BAYER = Encoding("bayer", (2.0, 1.0, 1.0, 1.5), (1.0, 0.9, 0.9, 1.0))
ENCODINGS = {
    "mosaic": (BAYER, 4),
    "sRGB": (Encoding("srgb"), 3),
    "grey": (Encoding("srgb"), 1),
    "linear": (Encoding("linear", (2.0, 1.0, 1.5), (0.9, 1.0, 1.0)), 3),
    "gamma": (with_gamma(Encoding("srgb"), 1.5), 3),
    "HLG": (with_gamma(Encoding("srgb"), "hlg"), 3),
}
every_encoding = pytest.mark.parametrize(("encoding", "planes"), ENCODINGS.values(), ids=ENCODINGS)


def sensed(scene, planes):
    return torch.pixel_shuffle(sample_bayer(scene), 2) if planes == 4 else scene[:planes]


def steps(scene, estimate, encoding, planes):
    photo = encoding.light(encoding.planes(sensed(convolve(scene, KERNEL), planes)))
    filters = Filters(KERNEL, (96, 96), planes == 4)
    return steps_of(photo[None], estimate[None], torch.ones(1, 1, 96, 96), filters, encoding)


@every_encoding
@given(st.integers(0, 999))
def test_light_far_above_white_comes_back_from_the_networks_planes(encoding, planes, seed):
    stops = np.random.default_rng(seed).uniform(-7, 8, (3, 4, 6))
    before = sensed(torch.tensor(2**stops).float(), planes)
    estimate = estimate_of(network_planes(before, encoding), encoding.planes(before), encoding)
    torch.testing.assert_close(light_of(estimate, encoding), before, rtol=0.01, atol=1e-4)


def test_a_mosaic_is_blurred_as_its_scene_was():
    again = blurred(sensed(SCENE, 4)[None], Filters(KERNEL, (96, 96), True).blur, BAYER)[0]
    truth = sensed(convolve(SCENE, KERNEL), 4)
    assert (again - truth).norm() < 0.15 * (sensed(SCENE, 4) - truth).norm()


@every_encoding
def test_the_true_scene_needs_no_step_even_with_a_lamp(encoding, planes):
    scene = SCENE.clone()
    scene[:, 40:46, 40:46] = 60
    truth = sensed(scene, planes)
    right, dim = (steps(scene, guess, encoding, planes) for guess in (truth, truth.clamp(max=1)))
    # Demosaicing widens a lamp by a pixel.
    share = max(ours.norm() / theirs.norm() for ours, theirs in zip(right, dim, strict=True))
    assert share < (0.6 if planes == 4 else 0.05)
    assert dim.lucy[..., 40:46, 40:46].min() > 0.1


@every_encoding
def test_each_step_leads_towards_the_scene(encoding, planes):
    truth, start = sensed(SCENE, planes), sensed(convolve(SCENE, KERNEL), planes)
    found = steps(SCENE, start, encoding, planes)
    linear, _, tonal, lucy = found.taken(start[None])
    assert all((moved - truth).norm() < 0.95 * (start - truth).norm() for moved in (linear, tonal, lucy))
    inputs = later_input(encoding.planes(start)[None], start[None], found, encoding)
    assert inputs.shape == (1, 32 if planes == 4 else 72, 48, 48)
