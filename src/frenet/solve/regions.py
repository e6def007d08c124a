"""A window of a frame, filtered in overlapping regions that each have the kernel of their place."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from frenet.blur.operator import Operator, places_in
from frenet.frame import Window
from frenet.threads import side_by_side
from frenet.tiling import blend_weights, tile_starts

_SIDES = (96, 128, 160, 192, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1280, 1536)
"""Sides at which the FFT is fast."""
_WORK = 40e6
"""Pixels that a frame may have filtered, overlaps included, before its regions must grow."""
_LEAST_WORK = 3.4
"""The same for a large frame, as a multiple of its size. Larger regions lose a roll, and save no time."""
_CPU_BATCH, _GPU_BATCH = 2**17, 2**24
_CORNERS = torch.tensor([[0.7, 0.7], [0.7, -0.7], [-0.7, 0.7], [-0.7, -0.7], [0.0, 0.0]])


class Placed(NamedTuple):
    """A blur, and where some planes lie in the frame that it belongs to."""

    operator: Operator
    size: tuple[int, int]
    corner: tuple[int, int]


@dataclass(frozen=True)
class Layout:
    """A region is a core of `step`, shares `blend` with each neighbour, and has a `margin` to throw away."""

    side: int
    margin: int
    blend: int

    @property
    def step(self) -> int:
        return self.side - 2 * self.margin - self.blend

    @classmethod
    def plan(cls, blur: Operator, size: tuple[int, int]) -> "Layout":
        """Regions small enough that the kernel hardly changes across one, as far as the work allows."""
        offsets = blur.to("cpu").offsets(_CORNERS)
        weights = blur.weights.cpu()
        spread = float((offsets.square().sum(-1) @ weights).max().sqrt())
        change = float(((offsets - offsets[-1]).square().sum(-1) @ weights).max().sqrt())
        margin = max(2 * round(10 + 2 * spread), 2 * (blur.to("cpu").reach(_CORNERS) // 2 + 2))
        wanted = min(0.4 * math.hypot(*size) / 2 / (change + 1e-3), 320)
        overlap = max(_WORK / math.prod(size), _LEAST_WORK)
        for side in (*_SIDES, 256 * math.ceil(margin / 32)):
            layout = cls(side, margin, 2 * ((side - 2 * margin) // 8))
            whole = layout.step + layout.blend >= max(size) and wanted >= layout.step
            if layout.step >= 32 and (whole or layout.step >= max(wanted, side / math.sqrt(overlap))):
                break
        return layout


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

    def __init__(self, window: Window, blur: Placed) -> None:
        self.layout, self._size = (layout := Layout.plan(blur.operator, blur.size)), window[2:]
        self._kept = kept = layout.step + layout.blend
        # The regions close up to fit the window, so that each has the kernel of a place where it is used.
        self._axes = [
            [2 * at for at in tile_starts(n // 2, kept // 2, layout.blend // 2)] for n in window[2:]
        ]
        self._starts = list(product(*self._axes))
        self.window: Window = (
            window[0] - layout.margin,
            window[1] - layout.margin,
            self._axes[0][-1] + layout.side,
            self._axes[1][-1] + layout.side,
        )
        """What they read, margins included."""
        middle = (torch.tensor(window[2:]).clamp(max=kept) - 1) / 2
        centres = torch.tensor(self._starts) + torch.tensor(window[:2]) + torch.tensor(blur.corner) + middle
        places = places_in(blur.size, centres).to(blur.operator.device)
        self.reach = blur.operator.reach(places)
        self._kernels = blur.operator.kernels(places, min(2 * self.reach + 1, layout.side - 1))

    def map(self, function: Callable[..., Sequence[Tensor]], *sources: Tensor) -> list[Tensor]:
        """The blend of `function(kernels, *regions)` over batches of regions of the sources.

        The sources cover `self.window`, and each result the window that was asked for.
        """
        side, margin, kept, device = self.layout.side, self.layout.margin, self._kept, self._kernels.device
        shares = [dict(zip(axis, blend_weights(axis, kept).to(device), strict=True)) for axis in self._axes]

        def run(some: slice) -> Sequence[Tensor]:
            regions = (
                torch.stack([whole[..., y : y + side, x : x + side] for y, x in self._starts[some]])
                for whole in sources
            )
            return function(self._kernels[some], *regions)

        batch = max(1, (_CPU_BATCH if device.type == "cpu" else _GPU_BATCH) // side**2)
        batches = [slice(first, first + batch) for first in range(0, len(self._starts), batch)]
        results = side_by_side([partial(run, some) for some in batches])
        totals = [
            part.new_zeros(part.shape[1], *(axis[-1] + kept for axis in self._axes)) for part in results[0]
        ]
        for some, parts in zip(batches, results, strict=True):
            for index, (y, x) in enumerate(self._starts[some]):
                weight = shares[0][y][:, None] * shares[1][x]
                for total, part in zip(totals, parts, strict=True):
                    total[:, y : y + kept, x : x + kept].addcmul_(
                        part[index, :, margin:-margin, margin:-margin], weight
                    )
        return [total[:, : self._size[0], : self._size[1]] for total in totals]
