"""A cost on a cloud of poses for being unlike a thin path.

Haze is a low density of poses. Fat is density that grows faster with the radius than a line's does.
Strays are clumps with little light around them.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from frenet.fusion import fused, summed

Array = NDArray[np.float32]

_HAZE, _FAT, _STRAY = 0.12, 0.12, 0.15
"""Their weights, in the misfit's units."""
_AXES = np.array([1, 1, 0.6], np.float32)


def _pairs(places: tuple[Tensor, ...]) -> tuple[list[Tensor], Tensor, Tensor]:
    """The steps between all pairs of poses, and their closeness by Gaussians of 1 and 3 pixels."""
    y, x, roll = steps = [other - own for own, other in zip(places[:3], places[3:], strict=True)]
    far = ((y * y + x * x + roll * roll) * (-1 / 18)).clamp(min=-30).exp()
    near = far.clamp(min=0.035)  # Its ninth power must not be denormal, which is slow.
    return steps, near * near.square().square().square(), far


@fused
def _densities(weights: Tensor, *places: Tensor) -> list[Tensor]:
    return [summed(closeness * weights) for closeness in _pairs(places)[1:]]


@fused
def _ties(
    weights: Tensor, by_near: Tensor, by_far: Tensor, own_near: Tensor, own_far: Tensor, *places: Tensor
) -> list[Tensor]:
    """What each pose costs the others, and then how they pull on it."""
    steps, near, far = _pairs(places)
    pull = (near * (by_near + own_near) + far * ((by_far + own_far) * (1 / 9))) * weights
    return [summed((near * by_near + far * by_far) * weights), *(summed(pull * step) for step in steps)]


def pathlessness(poses: Array, weights: Array) -> tuple[float, Array, Array]:
    """The cost, with its derivatives by weight and, per unit weight, by pose."""
    axes, shares = np.ascontiguousarray((poses * _AXES).T), torch.from_numpy(weights)
    places = [torch.from_numpy(axis) for axis in (*axes[:, :, None], *axes)]
    density, around = _densities(shares, *places).numpy()[..., 0] + 1e-3
    fat = np.log(around / density) - 0.9
    cost = _HAZE * np.log1p(0.03 / density) + _FAT * fat.clip(0) + _STRAY * np.log1p((0.05 / around) ** 2)
    by_fat = np.float32(_FAT) * (fat > 0)
    by_around = (by_fat - 2 * _STRAY / (1 + (around / 0.05) ** 2)) / around
    by_density = -(_HAZE * 0.03 / (density + 0.03) + by_fat) / density
    slopes = map(torch.from_numpy, (by_density, by_around, by_density[:, None], by_around[:, None]))
    ties = _ties(shares, *slopes, *places).numpy()[..., 0]
    return float(cost @ weights), cost + ties[0], ties[1:].T * _AXES
