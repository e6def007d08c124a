"""The estimator's samples and loss."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from frenet.blur.kernels import disc, distance, point, recentred, wiener_gain
from frenet.blur.operator import CENTRE
from frenet.blur.shake import Shake
from frenet.estimate.network import SIDE, WINDOW, Estimator
from frenet.synthesis.camera import soften
from frenet.synthesis.exposure import convolve
from frenet.synthesis.motion import draw_shake, log_uniform
from frenet.synthesis.scene import misjudge
from frenet.synthesis.scenery import Scenery
from frenet.training.tasks.shots import draw_camera, is_featureless, mistaken, view_of

_MARGIN = 16
_SHAPE = WINDOW + 2 * _MARGIN, 2 * WINDOW + 2 * _MARGIN
"""Two windows side by side."""
_LONGEST = 48
"""In taps. Of a longer blur only the length is learned."""
_ROUNDS = 2
_HALVES = torch.tensor([[0, -0.25], [0, 0.25]])


def _draw_blur(rng: np.random.Generator) -> tuple[float, float, bool]:
    """The shake's length, the radius of the defocus, and whether a coarser scale has given a guess."""
    chance = rng.random()
    if chance < 0.08:
        return 0, 0, rng.random() < 0.3
    if chance < 0.12:
        return rng.uniform(0, 3), log_uniform(rng, 1.2, 11), False
    if chance < 0.16:
        return rng.uniform(_LONGEST, 110), 0, False
    radius = rng.uniform(0.8, 2.5) * (rng.random() < 0.08)
    if chance < 0.55:
        return 2.5 + 30 * rng.random() ** 1.3, radius, False
    return rng.uniform(8, _LONGEST), radius, True


def _guess(shake: Shake, length: float, rng: np.random.Generator) -> Tensor:
    """The kernel as a coarser scale might have drawn it."""
    shake = mistaken(shake, length, rng) if rng.random() < 0.3 else shake
    for _ in range(rng.integers(1, 4)):
        shake = misjudge(shake, 1.5 * length, rng)
    kernel = soften(shake.centred().kernels(CENTRE, SIDE), rng.uniform(0.4, 1.5))[0]
    return kernel / kernel.sum()


def estimator_sample(scenery: Scenery, rng: np.random.Generator) -> tuple[Tensor, ...]:
    """Two windows of one exposure, the kernel to start from, and the true kernel and length."""
    raw, zoom = rng.random() < 0.2, rng.choice([1, 1.5, 2], p=(0.62, 0.26, 0.12))
    shape, camera = (round(zoom * _SHAPE[0]), round(zoom * _SHAPE[1])), draw_camera(rng, raw)
    for _ in range(4):
        scene = scenery.draw(rng, shape, camera)
        if not is_featureless(scene[1].clamp(0, 1).sqrt()):
            break
    length, radius, guided = _draw_blur(rng)
    shake = draw_shake(rng, length, roll=rng.random() < 0.3)

    # Each half has the kernel of its own place, and the answer is the one between them.
    side = min(2 * round(zoom * (length + radius)) + 17, shape[0] - 1)
    kernels = soften(shake.scaled(zoom).kernels(_HALVES, side), rng.choice([0, rng.uniform(0.3, 1.2)]))
    truth = shake.kernels(CENTRE, SIDE)
    if radius:
        kernels, truth = convolve(kernels, disc(zoom * radius)), convolve(truth, disc(radius))
    halves = zip(scene.chunk(2, 2), kernels.to(scene.device), strict=True)
    light = torch.cat([convolve(half, kernel) for half, kernel in halves], 2).clamp(min=0)

    view = view_of(light, camera, raw, _SHAPE, rng)
    windows = torch.stack(view[_MARGIN:-_MARGIN].chunk(2, 1))[..., _MARGIN // 2 : -_MARGIN // 2]
    guess = _guess(shake, length, rng) if guided else point(SIDE)
    extent = torch.tensor(math.hypot(length, 2 * radius))
    return windows, guess, truth[0], extent


class EstimatorLoss(nn.Module):
    """Each round starts from the last one's kernel, so that it learns to mend its own mistakes."""

    def __init__(self, network: Estimator) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor, kernels: Tensor, truth: Tensor, length: Tensor) -> Tensor:
        count, each = windows.shape[:2]
        shares = torch.eye(count, device=windows.device).repeat_interleave(each, 1) / each
        fits, losses = length < _LONGEST, []
        for _ in range(_ROUNDS):
            moments = self.network.moments(windows.flatten(0, 1)[:, None], kernels.repeat_interleave(each, 0))
            answer = self.network(moments.pooled(shares), kernels)
            error, gain = distance(answer.kernels, truth), wiener_gain(answer.kernels, truth)
            drawing = 0.7 * (error + 0.03).log() - 0.15 * gain * (length > 2.5)
            telling = 0.3 * functional.smooth_l1_loss(answer.log_length, (length + 2).log(), beta=0.2)
            telling += 0.5 * functional.smooth_l1_loss(
                answer.error, error.detach().where(fits, 0.6), beta=0.1
            )
            losses.append((drawing * fits).mean() + telling)
            kernels = recentred(answer.kernels.detach())
        return torch.stack(losses).mean()
