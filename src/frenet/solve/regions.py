"""A window of a frame, filtered in overlapping regions that each have the kernel of their place."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from frenet.blur.operator import Operator, places_in
from frenet.frame import Window
from frenet.threads import side_by_side
from frenet.tiling import blend_weights, tile_starts

_SIDES = sorted(16 * 2**twos * odd for twos in range(9) for odd in (1, 3, 5, 7, 9, 15, 25, 27, 45))
"""Sides at which the FFT is fast."""
_WORK = 8e6
"""Pixels that a frame may have filtered, overlaps included, before its regions must grow."""
_LEAST_WORK = 2.2
"""The same for a large frame, as a multiple of its size."""
_DRIFT = 0.4
"""How far the kernel may change from one region to the next, in pixels."""
_LOCAL, _PARTS = 320, 6
"""Noise is measured in each region, so they are no larger than these pixels, or this part of the frame."""
_BLEND = 0.2
"""The share of a region that it has in common with its neighbour."""
_CPU_BATCH, _GPU_BATCH = 2**17, 2**24
_CORNERS = torch.cartesian_prod(*[torch.tensor([0.7, -0.7, 0.0])] * 2)
"""With the middles of the edges. The centre comes last."""


class Placed(NamedTuple):
    """A blur, and where some planes lie in the frame that it belongs to."""

    operator: Operator
    size: tuple[int, int]
    corner: tuple[int, int]


@dataclass(frozen=True)
class Layout:
    """Regions lie about a `step` apart, and have a `margin` to throw away."""

    step: float
    margin: int

    @classmethod
    def plan(cls, blur: Operator, size: tuple[int, int]) -> "Layout":
        """Regions small enough that the kernel hardly changes across one, as far as the work allows."""
        blur, area = blur.to("cpu"), math.prod(size)
        offsets = blur.offsets(_CORNERS)
        spread = float((offsets.square().sum(-1) @ blur.weights).max().sqrt())
        change = float(((offsets - offsets[-1]).square().sum(-1) @ blur.weights).max().sqrt())
        margin = max(2 * round(10 + 2 * spread), 2 * (blur.reach(_CORNERS) // 2 + 2))
        wanted = min(_DRIFT * math.hypot(*size) / 2 / (change + 1e-3), max(_LOCAL, area**0.5 / _PARTS))
        least = 2 * margin / (math.sqrt(max(_WORK / area, _LEAST_WORK)) - 1 - _BLEND / 2)
        return cls(max(wanted, least, 32), margin)

    def along(self, length: int) -> tuple[list[int], int]:
        """Where the kept parts of regions begin along an even length, and the regions' side."""
        count = max(round(length / self.step), 1)
        blend = 2 * round(_BLEND * length / count / 2) * (count > 1)
        side = next(
            side for side in _SIDES if (side - 2 * self.margin) * count >= length + (count - 1) * blend
        )
        return [2 * at for at in tile_starts(length // 2, side // 2 - self.margin, blend // 2)], side


def _mirrored(planes: Tensor, axis: int, start: int, stop: int) -> tuple[Tensor, Tensor]:
    """A range along one axis, mirrored where it leaves the planes, and the places for which it did."""
    length, parts = planes.shape[axis], []
    for copy in range(start // length, (stop - 1) // length + 1):
        first, last = max(start - copy * length, 0), min(stop - copy * length, length)
        part = planes.narrow(axis, length - last if copy % 2 else first, last - first)
        parts.append(part.flip(axis) if copy % 2 else part)
    places = torch.arange(start, stop, device=planes.device)
    return torch.cat(parts, axis) if len(parts) > 1 else parts[0], (places < 0) | (places >= length)


def cut(planes: Tensor, window: Window, cell: int) -> tuple[Tensor, Tensor]:
    """A window of the planes, mirrored where it leaves them, and the sensor pixels for which it did."""
    top, left, height, width = (value // cell for value in window)
    # Columns that the mirror cannot reach go first, or the rows would be copied across the whole frame.
    first = max(0, min(left, 2 * planes.shape[2] - left - width))
    part, above = _mirrored(planes[:, :, first : max(left + width, -left)], 1, top, top + height)
    part, beside = _mirrored(part, 2, left - first, left - first + width)
    return part, above.repeat_interleave(cell)[:, None] | beside.repeat_interleave(cell)


class Regions:
    """Those that cover an even window of a blur's frame."""

    def __init__(self, window: Window, blur: Placed, layout: Layout) -> None:
        (rows, height), (columns, width) = map(layout.along, window[2:])
        self.margin, self.shape, self._size = (margin := layout.margin), (height, width), window[2:]
        self._axes, self._kept = (rows, columns), (height - 2 * margin, width - 2 * margin)
        self._starts = list(product(rows, columns))
        self.window: Window = window[0] - margin, window[1] - margin, rows[-1] + height, columns[-1] + width
        """What they read, margins included."""
        middle = (torch.tensor(window[2:]).minimum(torch.tensor(self._kept)) - 1) / 2
        centres = torch.tensor(self._starts) + torch.tensor(window[:2]) + torch.tensor(blur.corner) + middle
        places = places_in(blur.size, centres).to(blur.operator.device)
        self.reach = blur.operator.reach(places)
        self._kernels = blur.operator.kernels(places, min(2 * self.reach + 1, min(self.shape) - 1))

    def map(self, function: Callable[..., Sequence[Tensor]], *sources: Tensor) -> list[Tensor]:
        """The blend of `function(kernels, *regions)` over batches of regions of the sources.

        The sources cover `self.window`, and each result the window that was asked for.
        """
        (height, width), margin, device = self.shape, self.margin, self._kernels.device

        def run(some: slice) -> list[Tensor]:
            regions = (
                _stacked([whole[..., y : y + height, x : x + width] for y, x in self._starts[some]])
                for whole in sources
            )
            return [
                part[..., margin:-margin, margin:-margin] for part in function(self._kernels[some], *regions)
            ]

        batch = max(1, (_CPU_BATCH if device.type == "cpu" else _GPU_BATCH) // (height * width))
        batches = [slice(first, first + batch) for first in range(0, len(self._starts), batch)]
        results = side_by_side(run, batches, device)
        totals = [part[0] for part in results[0]] if len(self._starts) == 1 else self._blended(results)
        return [total[:, : self._size[0], : self._size[1]] for total in totals]

    def _blended(self, results: list[list[Tensor]]) -> list[Tensor]:
        (rows, columns), (height, width) = self._axes, self._kept
        down, across = (
            blend_weights(*axis).to(self._kernels.device) for axis in ((rows, height), (columns, width))
        )
        totals = [
            part.new_zeros(part.shape[1], rows[-1] + height, columns[-1] + width) for part in results[0]
        ]
        regions = (parts for batch in results for parts in zip(*batch, strict=True))
        for (y, x), shares, parts in zip(self._starts, product(down, across), regions, strict=True):
            weight = torch.outer(*shares)
            for total, part in zip(totals, parts, strict=True):
                total[:, y : y + height, x : x + width].addcmul_(part, weight)
        return totals


def _stacked(parts: list[Tensor]) -> Tensor:
    return torch.stack(parts) if len(parts) > 1 else parts[0][None]
