"""A GPU runs the guide's formulas as PyTorch, and a CPU as loops."""

import pytest
import torch
from shaken_scenes import CENTRE, light, line

from frenet.estimate.polish.likelihood import Likelihood, Outlook
from frenet.fusion import formulas
from frenet.solve.wiener import Filters

KERNELS = line(9, 60).kernels(CENTRE.expand(2, 2), 21)


def regions(side, planes=slice(1, 2)):
    return torch.stack([light()[planes, y : y + side, 100 : 100 + side] for y in (60, 300)])


def assert_same_both_ways(work, monkeypatch):
    loops = work()
    monkeypatch.setattr(formulas, "_plan", lambda *_: None)
    for ours, plain in zip(loops, work(), strict=True):
        assert (ours - plain).norm() < 1e-3 * plain.norm()


def test_the_likelihood(monkeypatch):
    seen = regions(105)[:, 0]
    likelihood = Likelihood(seen, torch.zeros_like(seen), level=0, notched=False)
    assert_same_both_ways(
        lambda: likelihood(KERNELS, likelihood.first_scenes(KERNELS), Outlook()), monkeypatch
    )


@pytest.mark.parametrize(("planes", "bayer"), [(slice(1, 2), True), (slice(1, 2), False), (slice(3), False)])
def test_the_wiener_filter(planes, bayer, monkeypatch):
    seen, outside = regions(90, planes), torch.zeros(2, 90, 90, dtype=torch.bool)
    outside[0, :8] = True
    assert_same_both_ways(
        lambda: Filters(KERNELS, (90, 90), bayer).of_photo(seen, outside, seen[:, 0] > 0.7), monkeypatch
    )
