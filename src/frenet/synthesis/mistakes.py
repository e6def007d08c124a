"""A shake as a measurement might get it wrong."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.shake import Shake
from frenet.synthesis.motion import draw_shake, log_uniform, one_of


def misjudge(shake: Shake, length: float, rng: np.random.Generator) -> Shake:
    """The shake as the guide might measure it: a little bent, uneven, fat and hazy, and at times wrong."""
    count, level = (
        len(shake.weights),
        log_uniform(rng, 0.1, 0.9) if rng.random() < 0.9 else rng.uniform(0.9, 2.5),
    )

    def wander(knots: int | np.integer, axes: int) -> Tensor:
        values = torch.tensor(rng.normal(size=(1, axes, knots)), dtype=torch.float32)
        return functional.interpolate(values, count, mode="linear", align_corners=True)[0].T

    pixels = level * (max(length, 3) / 15) ** 0.6
    poses = shake.poses + pixels * (
        0.45 * wander(rng.integers(2, 8), 3) + rng.uniform(0, 0.45) * wander(count, 3)
    )
    weights = shake.weights * (0.5 * level * wander(rng.integers(4, 30), 1)[:, 0]).exp()
    haze = poses + wander(count, 3) * (1 + length * rng.uniform(0.05, 0.25))
    mist = torch.full_like(weights, float(weights.mean()) * level * one_of(rng, [0, rng.uniform(0, 0.1)]))
    moved = Shake(torch.cat([poses, haze]), torch.cat([weights, mist]))
    # Keep the path where it was: a shifted kernel would ask the network to shift the picture back.
    drift = (weights * shake.weights).sqrt() @ (poses - shake.poses) / (weights * shake.weights).sqrt().sum()
    return Shake(moved.poses - drift, moved.weights / moved.weights.sum())


def mistaken(shake: Shake, length: float, rng: np.random.Generator) -> Shake:
    """As a search goes wrong: a part of the path, its mirror image, another size, another path, an echo."""
    kind, count = rng.integers(5), len(shake.weights)
    if kind == 0:
        part = slice(start := rng.integers(count // 2), start + rng.integers(count // 5, count // 2 + 1))
        return Shake(shake.poses[part], shake.weights[part]).centred()
    if kind == 1:
        return shake.scaled(-1)
    if kind == 2:
        return shake.scaled(log_uniform(rng, 0.4, 1.6))
    other = draw_shake(rng, max(length, 4) * log_uniform(rng, 0.5, 2))
    if kind == 3:
        return other
    shares = torch.cat([shake.weights, other.weights * log_uniform(rng, 0.1, 1)])
    return Shake(torch.cat([shake.poses, other.poses - other.poses[0] + shake.poses[-1]]), shares).centred()
