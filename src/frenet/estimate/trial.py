"""Rival kernels, compared by the likelihood on a fixed set of windows."""

from typing import Self

import torch
from torch import Tensor

from frenet.blur.kernels import point
from frenet.blur.operator import Operator, places_in
from frenet.estimate.polish.likelihood import Likelihood, Outlook
from frenet.estimate.polish.poses import EXACT
from frenet.estimate.polish.regions import Luminance

MISPLACED = (0.75, 1.33)
"""A kernel scaled by these has the zeros of its spectrum between the true ones. Any blur explains a soft
window better than none does, but only the true one beats these."""

_STEPS = 6
"""Newton steps that fit each window's own spectrum to a kernel."""
_FRAME_SIDE, _FRAME_WINDOWS = 128, 5
_BOX_SIDE, _GRID = 88, 5
"""A box gets small windows, since a little sharp background in one outweighs all its blur."""
_RIM = 0.06
"""The share of a box, at each edge, that is taken to be a margin around its subject."""
_MIDDLE = 0.5
"""A window counts by a Gaussian of its distance from the middle of the box, this many half sides wide."""
_SMALLEST = 100
"""A reduced level with a shorter side holds too little evidence."""
_COARSEST = 4


def levels(light: Luminance) -> list[int]:
    """Those that are searched, from the coarsest down to 0."""
    return [level for level in range(_COARSEST, 0, -1) if min(light.size) >> level > _SMALLEST] + [0]


class Trial:
    """Kernels are in taps of its `level`. `shares` are the windows' weights, and sum to one."""

    def __init__(self, likelihood: Likelihood, places: Tensor, shares: Tensor, level: int) -> None:
        self.likelihood, self.places, self.shares, self.level = likelihood, places, shares, level
        self._steady: dict[Outlook, Tensor] = {}

    @classmethod
    def of_frame(cls, light: Luminance, level: int) -> Self:
        """The most detailed windows, which are those nearest to focus."""
        likelihood, places = light.regions(level, _FRAME_SIDE, _FRAME_WINDOWS)
        return cls(likelihood, places, torch.full((len(places),), 1 / len(places)), level)

    @classmethod
    def of_box(cls, light: Luminance, level: int) -> Self:
        """A grid, since the most detailed windows of a box are those of the background."""
        shape = light.shape(level)
        sides = [min(_BOX_SIDE, (length - 1) // 8 * 8) for length in shape]

        def spread(length: int, side: int) -> Tensor:
            room = length - side - 1
            count = min(1 + 3 * room // side, _GRID)
            shares = torch.linspace(_RIM, 1 - _RIM, count) if count > 1 else torch.tensor([0.5])
            return (room * shares).long() // 2 * 2

        starts = torch.cartesian_prod(*map(spread, shape, sides))
        centres = starts + torch.tensor(sides) / 2
        shares = ((2 * centres / torch.tensor(shape) - 1).square().sum(1) / (-2 * _MIDDLE**2)).softmax(0)
        return cls(light.regions_at(level, starts, sides), places_in(shape, centres), shares, level)

    def kernels(self, operator: Operator) -> Tensor:
        """Each window's, of a blur in sensor pixels."""
        return operator.scaled(0.5**self.level).kernels(self.places)

    def evidence(self, kernels: Tensor, outlook: Outlook = EXACT) -> Tensor:
        """How much better than no blur a kernel explains each window, in half nats a pixel."""
        if outlook not in self._steady:
            self._steady[outlook] = self._misfits(point(3), outlook)
        return self._steady[outlook] - self._misfits(kernels, outlook)

    def support(self, kernels: Tensor, outlook: Outlook = EXACT) -> float:
        """The mean evidence, where a window that the kernel does not explain counts as background."""
        return float(self.evidence(kernels, outlook).clamp(min=0) @ self.shares)

    def _misfits(self, kernels: Tensor, outlook: Outlook) -> Tensor:
        kernels = kernels.expand(len(self.places), -1, -1).contiguous()
        scenes = self.likelihood.first_scenes(kernels)
        for _ in range(_STEPS):
            misfits, _, scenes = self.likelihood(kernels, scenes, outlook)
        return misfits.nan_to_num()
