import numpy as np
import pytest
import torch
from shaken_scenes import CENTRE, light, line

from frenet.blur.shake import Shake
from frenet.estimate.polish.likelihood import Likelihood, Outlook
from frenet.estimate.polish.poses import Fit
from frenet.estimate.polish.prior import pathlessness
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake

SHAKE = draw_shake(np.random.default_rng(5), 12)


def likelihood_of(shake):
    seen = expose(light()[1:2], shake)[0] + 0.002 * torch.randn(
        512, 512, generator=torch.Generator().manual_seed(0)
    )
    regions = torch.stack([seen[y : y + 129, x : x + 129] for y in (60, 300) for x in (100, 300)])
    return Likelihood(regions, torch.zeros_like(regions), level=0, notched=False)


def misfit(likelihood, shake):
    return float(Fit(likelihood, CENTRE.expand(4, 2), shake, rolls=False).settle(10).mean())


def test_the_true_kernel_beats_no_blur_its_own_reverse_and_a_line():
    likelihood = likelihood_of(SHAKE)
    rivals = [Shake.still(), SHAKE.scaled(-1), SHAKE.scaled(1.3), line(12, 30)]
    assert misfit(likelihood, SHAKE) < min(misfit(likelihood, rival) for rival in rivals)


def test_no_blur_beats_a_shake_in_a_sharp_photo():
    likelihood = likelihood_of(Shake.still())
    assert misfit(likelihood, Shake.still()) < misfit(likelihood, line(12, 30)) - 0.2


@pytest.mark.parametrize("outlook", [Outlook(), Outlook(floor=0.01, kept=0.5, stiffness=4, sparsity=0.9)])
def test_the_written_derivative_is_the_misfits(outlook):
    likelihood, kernels = likelihood_of(SHAKE), line(9, 60).kernels(CENTRE.expand(4, 2), 21)
    scenes = likelihood.first_scenes(kernels)
    slopes = likelihood(kernels, scenes, outlook)[1]
    step = 1e-3 * slopes / slopes.norm(dim=(1, 2), keepdim=True)
    above, below = (likelihood(kernels + sign * step, scenes, outlook)[0] for sign in (1, -1))
    assert torch.allclose((above - below) / 2, (slopes * step).sum((1, 2)), rtol=0.02)


def test_the_path_priors_derivatives_and_its_taste():
    rng = np.random.default_rng(0)
    poses, weights = 3 * rng.standard_normal((60, 3), np.float32), rng.dirichlet([9] * 60).astype(np.float32)
    haze, by_weight, by_pose = pathlessness(poses, weights)
    step, shift = 1e-2 * np.sign(by_pose), 1e-4 * np.sign(by_weight)
    moved = pathlessness(poses + step, weights)[0] - pathlessness(poses - step, weights)[0]
    weighed = pathlessness(poses, weights + shift)[0] - pathlessness(poses, weights - shift)[0]
    assert moved / 2 == pytest.approx(weights @ (by_pose * step).sum(1), rel=0.03)
    assert weighed / 2 == pytest.approx(by_weight @ shift, rel=0.03)
    assert pathlessness(SHAKE.poses.numpy(), SHAKE.weights.numpy())[0] < haze / 2
