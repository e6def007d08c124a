import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from shaken_scenes import CENTRE, degrees_apart, line

from frenet.blur.operator import places_in
from frenet.blur.shake import Shake
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake

seeds = st.integers(0, 10**6)


@given(seeds, st.floats(0, 80))
def test_every_kernel_keeps_the_light_and_its_place(seed, length):
    shake = draw_shake(np.random.default_rng(seed), length, roll=True)
    kernels = shake.kernels(torch.tensor([[0, 0], [0.6, -0.8]]))
    taps = torch.arange(kernels.shape[-1]) - kernels.shape[-1] // 2.0
    assert kernels.min() > -1e-7
    assert torch.allclose(kernels.sum((1, 2)), torch.ones(2), atol=1e-4)
    assert (kernels.sum(1) @ taps).abs().max() < 0.01
    assert (kernels.sum(2) @ taps).abs().max() < 0.01


@given(st.floats(3, 100), st.sampled_from(range(0, 180, 5)))
def test_a_line_has_its_own_length_and_direction(length, degrees):
    found, direction = line(length, degrees).extents(CENTRE)
    assert float(found) == pytest.approx(0.96 * length, rel=0.02)
    assert degrees_apart(direction, degrees) < 0.01


def test_the_first_order_model_matches_an_exact_rotation():
    shake = Shake(torch.tensor([[3.0, -4.0, 5.0]]), torch.ones(1), perspective=0.5)
    scene, point = torch.zeros(1, 401, 601), torch.tensor([[60, 520]])
    scene[0, 60, 520] = 1
    seen = expose(scene, shake)[0]
    centroid = (
        torch.stack([seen.sum(1) @ torch.arange(401.0), seen.sum(0) @ torch.arange(601.0)]) / seen.sum()
    )
    predicted = point[0] + shake.offsets(places_in((401, 601), point.float()))[0, 0]
    assert (centroid - predicted).abs().max() < 0.15
