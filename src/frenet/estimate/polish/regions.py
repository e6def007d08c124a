"""A frame's linear luminance at several scales, and the regions of it that say most about the blur."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.operator import places_in
from frenet.encoding import Encoding, bayer_luminance
from frenet.estimate.polish.likelihood import Likelihood

_STRIP = 256


def _halved(both: Tensor) -> Tensor:
    """Half the size, by a filter that is nearly flat up to the new Nyquist limit."""
    for axis in (1, 2):
        count = both.shape[axis] // 2
        padded = torch.cat([both.narrow(axis, 0, 2), both, both.narrow(axis, -2, 2)], dim=axis)
        pairs = padded.narrow(axis, 0, 2 * count + 4).unflatten(axis, (-1, 2))
        a, b, c, d, e, f = (pairs.select(axis + 1, tap % 2).narrow(axis, tap // 2, count) for tap in range(6))
        both = (c + d).mul_(7 / 16).add_(b + e, alpha=2 / 16).sub_(a + f, alpha=1 / 16)
    return both


def _starts(length: int, side: int) -> Tensor:
    """Where overlapping regions may begin along one axis: on even pixels, to keep a mosaic's order."""
    room = length - side - 1
    return torch.linspace(0, room, math.ceil(room / (0.65 * side) - 0.2) + 1).long() // 2 * 2


class Luminance:
    """Level n is the frame reduced by 2ⁿ. Level 0 is never made whole: only its regions are."""

    def __init__(self, planes: Tensor, encoding: Encoding, device: torch.device) -> None:
        self.planes, self.encoding, self.device = planes, encoding, device
        self.size = planes.shape[1] * encoding.cell, planes.shape[2] * encoding.cell
        self._levels = [
            torch.cat([self._first(strip.to(device)) for strip in planes.split(_STRIP, 1)], dim=1)
        ]

    def _first(self, planes: Tensor) -> Tensor:
        """Luminance and the clipped share, at level 1."""
        if self.encoding.kind == "bayer":
            gains = planes.new_tensor(self.encoding.gains).expand(4) / 4
            return torch.stack(
                [torch.einsum("c,chw->hw", gains, planes), self.encoding.green_clipped(planes).float()]
            )
        both = torch.stack([self.encoding.luminance(planes), self.encoding.green_clipped(planes).float()])
        return functional.avg_pool2d(both, 2, ceil_mode=True)

    def _level(self, level: int) -> Tensor:
        while len(self._levels) < level:
            self._levels.append(_halved(self._levels[-1]))
        return self._levels[level - 1]

    def prepare(self, level: int) -> None:
        """Make all that `regions` needs up to this level, so that threads can then share it."""
        self._level(level + 1)

    def shape(self, level: int) -> tuple[int, int]:
        if level == 0:
            return self.size[0] - 4, self.size[1] - 4
        return self._level(level).shape[1], self._level(level).shape[2]

    def _cut(self, level: int, top: int, left: int, height: int, width: int) -> Tensor:
        if level:
            return self._level(level)[:, top : top + height, left : left + width]
        cell = self.encoding.cell
        bottom, right = (top + height + 5) // cell, (left + width + 5) // cell
        part = self.planes[:, top // cell : bottom, left // cell : right].to(self.device)
        if self.encoding.kind == "bayer":
            luminance = bayer_luminance(self.encoding.light(part)[0])
        else:
            luminance = self.encoding.luminance(part)[2:, 2:]
        return torch.stack(
            [whole[:height, :width] for whole in (luminance, self.encoding.clipped(part)[2:, 2:])]
        )

    def _detail(self, level: int, starts: Tensor, side: list[int]) -> Tensor:
        """Each region's unclipped contrast against its shot noise, judged at the next coarser level."""
        luminance, clipped = self._level(level + 1)
        change = luminance.diff(dim=0)[:, 1:].abs_().add_(luminance.diff(dim=1)[1:].abs_())
        change.mul_(clipped[1:, 1:] < 0.02)
        change, luminance = (
            functional.avg_pool2d(p[None], 4, ceil_mode=True)[0] for p in (change, luminance[1:, 1:])
        )
        detail = change * (luminance.clamp(min=0) + 0.1 * luminance.mean().abs() + 1e-9).rsqrt()
        detail -= (
            4 * detail.mean() * functional.max_pool2d(clipped[None, 1:, 1:], 4, ceil_mode=True)[0].gt(0.02)
        )
        sums = functional.pad(detail.cpu().double().cumsum(0).cumsum(1), (1, 0, 1, 0))
        (top, left), (bottom, right) = (
            (corner // 8).minimum(torch.tensor(detail.shape)).T
            for corner in (starts, starts + torch.tensor(side))
        )
        return (sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]).float()

    def regions(self, level: int, side: int, count: int) -> tuple[Likelihood, Tensor]:
        """Up to `count` regions, rich in detail and spread over the frame, and their places."""
        shape = self.shape(level)
        sides = [min(side, (length - 1) // 8 * 8) for length in shape]
        starts = torch.cartesian_prod(*map(_starts, shape, sides))
        places = places_in(shape, starts + torch.tensor(sides) / 2)
        merit, chosen = self._detail(level, starts, sides).clamp(min=0) + 1e-9, []
        for _ in range(min(count, len(starts))):
            chosen.append(best := int(merit.argmax()))
            merit *= 1 - 0.6 * (-(places - places[best]).square().sum(1) / 0.25**2).exp()
            merit[best] = -1
        return self.regions_at(level, starts[chosen], sides), places[chosen]

    def regions_at(self, level: int, starts: Tensor, sides: list[int]) -> Likelihood:
        """Of the regions that begin at these even pixels."""
        both = torch.stack([self._cut(level, y, x, sides[0] + 1, sides[1] + 1) for y, x in starts.tolist()])
        return Likelihood(both[:, 0], both[:, 1], level, level == 0 and self.encoding.kind == "bayer")
