"""The estimator's samples and loss."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from frenet.blur.kernels import disc, distance, point, wiener_gain
from frenet.blur.shake import Shake
from frenet.estimate.network import SIDE, WINDOW, Estimator
from frenet.estimate.turns import turned_round
from frenet.synthesis.camera import Camera, soften
from frenet.synthesis.exposure import convolve
from frenet.synthesis.mistakes import misjudge, mistaken
from frenet.synthesis.motion import draw_motion, log_uniform
from frenet.synthesis.scenery import Scenery
from frenet.training.tasks.shots import Rig, is_featureless, styled, turned, with_side

_MARGIN = 16
_FRAME, _KERNEL = WINDOW + 2 * _MARGIN, 127
_LONGEST = 50
"""In taps. Of a longer blur only the length is learned."""
_POOLS = (2, 4, 4, 1)
"""The windows that each round reads. The last is as the judge's second opinion."""


def _draw_blur(rng: np.random.Generator) -> tuple[float, float, bool]:
    """The shake's length, the radius of the defocus, and whether a coarser scale has given a guess."""
    chance = rng.random()
    if chance < 0.07:
        return 0, 0, rng.random() < 0.3
    if chance < 0.11:
        return rng.uniform(0, 3), log_uniform(rng, 1.2, 11), rng.random() < 0.3
    if chance < 0.14:
        return rng.uniform(_LONGEST, 110), 0, False
    radius = rng.uniform(0.8, 2.5) * (rng.random() < 0.04)
    if chance < 0.55:
        return 2.5 + 30 * rng.random() ** 1.3, radius, False
    return rng.uniform(5, _LONGEST), radius, True


def _guesses(shake: Shake, length: float, places: Tensor, rng: np.random.Generator) -> Tensor:
    """The kernels as a coarser scale, or an earlier round, might have drawn them."""
    shake = mistaken(shake, length, rng) if rng.random() < 0.2 else shake
    for _ in range(rng.integers(1, 3)):
        shake = misjudge(shake, 1.5 * length, rng)
    kernels = shake.centred().kernels(places * (rng.random() < 0.5), SIDE + 1)
    return soften(kernels, rng.uniform(0, 1.3))


def draw(scenery: Scenery, rng: np.random.Generator) -> tuple[Tensor, ...]:
    """Two windows of a scene, the kernels at the centre and at four places, guesses, and the length."""
    for _ in range(4):
        scene = scenery.draw(rng, (_FRAME, 2 * _FRAME), Camera.draw(rng, rng.random() < 0.2))
        if not is_featureless(scene[1].clamp(0, 1).sqrt()):
            break
    style, scene = styled(soften(scene, rng.uniform(0.3, 1.2) * (rng.random() < 0.3)), 0.1, rng)
    length, radius, guided = _draw_blur(rng)
    shake = draw_motion(length, 0.08, rng)
    first, second = torch.from_numpy(rng.normal(size=(2, 2)) * rng.uniform(0, 0.25)).float()
    places = torch.stack([0 * first, first, -first, second, -second])
    kernels = shake.kernels(places, _KERNEL)
    kernels = convolve(kernels, disc(radius)) if radius else kernels
    guesses = _guesses(shake, length, places[:3], rng) if guided else point(SIDE + 1).expand(3, -1, -1)
    return (
        style,
        torch.stack(scene.chunk(2, 2)),
        kernels,
        guesses,
        torch.tensor(math.hypot(length, 2 * radius)),
    )


def shoot(group: tuple[Tensor, ...], rng: np.random.Generator) -> tuple[Tensor, ...]:
    """Four windows of each exposure: its own scene's, and those of the next one in the group."""
    style, scenes, kernels, guesses, length = group
    rig = Rig.draw(rng, "bayer" if rng.random() < 0.25 else "srgb", style, reduced=0.5)
    scenes = torch.cat([*turned(rng, scenes), *turned(rng, scenes.roll(1, 0))], 1)
    kernels, guesses = turned(rng, kernels, guesses)
    light = convolve(scenes, kernels[:, 1:, None]).clamp(min=0).flatten(0, 1)
    views = rig.view(rig.planes(light, rng))[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    truths, guesses = with_side(kernels[:, :2], SIDE), with_side(guesses, SIDE)
    guesses = guesses / guesses.sum((2, 3), keepdim=True)
    return views.unflatten(0, (-1, 4)), guesses, truths, length


class EstimatorLoss(nn.Module):
    """Each round starts from the last one's kernel, so that it learns to mend its own mistakes."""

    def __init__(self, network: Estimator) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor, guesses: Tensor, truths: Tensor, length: Tensor) -> Tensor:
        fits, losses, kernels, each = length < _LONGEST, [], guesses[:, 0], guesses[:, 1:]
        for index, pool in enumerate(_POOLS):
            shares = torch.eye(len(windows), device=windows.device).repeat_interleave(pool, 1) / pool
            some, each = windows[:, :pool].flatten(0, 1), each.expand(-1, pool, -1, -1).flatten(0, 1)
            answer = turned_round(self.network, some, each, shares, kernels, index)
            truth = truths[:, int(pool == 1)]
            error, gain = distance(answer.kernels, truth), wiener_gain(answer.kernels, truth)
            drawing = 0.6 * (error + 0.02).log() - 0.2 * gain * (length > 2.5)
            telling = 0.3 * _missed(answer.log_length, (length + 2).log(), 0.2) + 0.5 * _missed(
                answer.error, error.detach().where(fits, 0.6), 0.1
            )
            losses.append((drawing * fits + telling).mean() * min(pool / 2, 1))
            kernels = answer.kernels.detach()
            each = kernels[:, None]
        return torch.stack(losses).mean()


def _missed(told: Tensor, truth: Tensor, tolerance: float) -> Tensor:
    return functional.smooth_l1_loss(told, truth, reduction="none", beta=tolerance)
