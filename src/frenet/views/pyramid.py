"""Windows of a grey view at any scale, chosen where there is most to see."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.operator import places_in
from frenet.views.grey import resized

_CELL = 4
"""The side of a cell of a detail map, in pixels of its level."""


class Windows(NamedTuple):
    values: Tensor
    """B×1×H×W, with sides that are multiples of 8."""
    places: Tensor
    """Of their centres (see `places_in`), on the CPU."""


def snapped(scale: float) -> float:
    """Full size in place of a scale near it, since resampling a little only softens."""
    return 1 if scale > 0.85 else scale


def _detail(grey: Tensor) -> Tensor:
    """Each cell's curvature. An edge shows a blur across it alone, so the weakest direction counts most."""
    padded = functional.pad(grey[None], (1,) * 4, "replicate")[0]
    (height, width), twice = grey.shape, 2 * grey

    def curvature(y: int, x: int) -> Tensor:
        bend = padded[1 + y :, 1 + x :][:height, :width] + padded[1 - y :, 1 - x :][:height, :width]
        return functional.avg_pool2d(bend.sub_(twice).abs_()[None], _CELL, ceil_mode=True)[0] / math.hypot(
            y, x
        )

    each = torch.stack([curvature(*step) for step in ((0, 1), (1, 0), (1, 1), (1, -1))])
    return (each.amin(0) + 0.2 * each.mean(0)) ** 0.8


class Pyramid:
    """Level n is the view reduced by 2ⁿ."""

    def __init__(self, grey: Tensor, device: torch.device) -> None:
        self.size, self.device = (grey.shape[0], grey.shape[1]), device
        self._levels = [grey]
        self._details: dict[int, Tensor] = {}

    def _level(self, level: int) -> Tensor:
        while len(self._levels) <= level:
            height, width = self._levels[-1].shape
            self._levels.append(resized(self._levels[-1], ((height + 1) // 2, (width + 1) // 2)))
        return self._levels[level]

    def _merits(self, scale: float, starts: Tensor, sides: Tensor) -> Tensor:
        """The detail in windows, read at half their scale for less noise. Lengths are shares of the frame."""
        level = 1 + round(-math.log2(scale))
        if level not in self._details:
            self._details[level] = functional.pad(
                _detail(self._level(level)).double().cumsum(0).cumsum(1), (1, 0, 1, 0)
            )
        grid = torch.stack(
            [starts + sides * torch.tensor(corner) for corner in ((1, 1), (0, 0), (0, 1), (1, 0))]
        )
        sums = self._details[level][None, None]
        a, b, c, d = functional.grid_sample(sums, (2 * grid.flip(-1)[None] - 1).to(sums), align_corners=True)[
            0, 0
        ]
        return (a + b - c - d).float().clamp(min=0) + 1e-9

    def windows(self, scale: float, side: int, count: int, spread: float = 0.25) -> Windows:
        """Up to `count` windows of the view reduced by `scale`.

        Each one chosen lowers the merit of those that overlap it or lie within `spread` half diagonals.
        """
        size = torch.tensor(self.size) * scale
        shape = [min(side, int(length + 0.01) // 8 * 8) for length in size]
        sides = (torch.tensor(shape) / size).clamp(max=1)
        axes = (
            torch.linspace(0, 1 - share, math.ceil((1 / share - 1) / 0.5 - 0.3) + 1)
            for share in sides.tolist()
        )
        starts = torch.cartesian_prod(*axes)
        places = places_in(self.size, (starts + sides / 2) * torch.tensor(self.size))
        merits, chosen = self._merits(scale, starts, sides), list[int]()
        least = 0.1 * merits.max()
        while len(chosen) < count and merits.max() > least:
            chosen.append(best := int(merits.argmax()))
            merits *= 1 - (1 - (starts - starts[best]).abs() / sides).clamp(min=0).prod(1) ** 0.4
            merits *= 1 - 0.4 * (-(places - places[best]).square().sum(1) / spread**2).exp()

        source = self._level(int(-math.log2(scale) + 1e-6))
        extent = (sides * torch.tensor(source.shape)).round().long()
        corners = (
            (starts[chosen] * torch.tensor(source.shape))
            .round()
            .long()
            .minimum(torch.tensor(source.shape) - extent)
        )
        parts = torch.stack([source[y : y + extent[0], x : x + extent[1]] for y, x in corners.tolist()])
        return Windows(resized(parts.to(self.device), (shape[0], shape[1]))[:, None], places[chosen])
