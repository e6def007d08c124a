import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from shaken_scenes import CENTRE, line

from frenet.blur.kernels import disc, distance, point, recentred, wiener_gain
from frenet.blur.operator import Uniform
from frenet.synthesis.motion import draw_shake

kernels = st.builds(
    lambda seed, length: draw_shake(np.random.default_rng(seed), length).kernels(CENTRE, 64),
    st.integers(0, 10**6),
    st.floats(6, 22),
)
shifts = st.tuples(st.integers(-5, 5), st.integers(-5, 5))


@given(kernels, shifts)
def test_a_shifted_kernel_is_the_same_kernel(kernel, shift):
    moved = kernel.roll(shift, (1, 2))
    assert distance(kernel, moved) < 1e-4
    assert recentred(moved).equal(kernel)
    assert wiener_gain(moved, kernel) == pytest.approx(wiener_gain(kernel, kernel), abs=0.01)


@given(kernels, kernels)
def test_the_distance_is_symmetric_and_at_most_one(one, other):
    assert 0 <= distance(one, other) <= 1
    assert distance(one, other) == pytest.approx(distance(other, one), abs=1e-4)


@given(st.integers(8, 25), st.integers(0, 179))
def test_the_right_kernel_gains_and_one_across_it_loses(length, degrees):
    truth, across = (line(length, angle).kernels(CENTRE, 64) for angle in (degrees, degrees + 90))
    assert wiener_gain(across, truth) < 0 < 3 < wiener_gain(truth, truth)


def test_the_gain_on_no_blur_has_a_finite_gradient():
    kernel = point(64).requires_grad_()
    wiener_gain(kernel, point(64)).backward()
    assert kernel.grad.isfinite().all()


@given(st.floats(2, 9), st.floats(1, 4))
def test_a_uniform_blur_is_its_kernel_everywhere_and_enlarges(radius, zoom):
    kernel, places = disc(radius), torch.tensor([[0, 0], [0.6, -0.7]])
    assert torch.allclose(
        Uniform.of(kernel).kernels(places, len(kernel) + 2)[:, 1:-1, 1:-1], kernel, atol=1e-6
    )
    assert distance(Uniform.of(kernel, zoom).kernels(CENTRE, 80), disc(radius * zoom)) < 0.02
