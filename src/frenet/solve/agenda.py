"""Where another pass is worth its time: around lights, and detail, that the last pass still changed."""

import math
from threading import Lock

import torch
from torch import Tensor
from torch.nn import functional

from frenet.encoding import Encoding
from frenet.frame import Window

_CELL = 32
"""In sensor pixels."""
_LIT = 0.9
"""The share of white from which a light may be brighter than it shows."""
_SETTLED = 0.02
"""A cell whose planes a pass changed by less than this, as a root mean square, has nothing more to gain."""
_DETAIL, _SMALL = 0.012, 1e6
"""With no light near, a cell gets a second pass if the first changed it by this, as a screen shows it.
That holds up to this many pixels, and rises in proportion beyond, where the pass would be a longer wait."""
_NEVER = 0.1
_LEAST = 128
"""A part of a block is no smaller than a network's tile."""


class Agenda:
    """Over the cells of a window. `reach` is how far the blur spreads a light, in sensor pixels."""

    def __init__(self, window: Window, encoding: Encoding, reach: int, area: int) -> None:
        self._window, self._encoding, self._spread = window, encoding, math.ceil(reach / _CELL)
        self._unsettled = torch.zeros(math.ceil(window[2] / _CELL), math.ceil(window[3] / _CELL))
        self._wanted, self._detailed = torch.zeros_like(self._unsettled), torch.zeros_like(self._unsettled)
        self._detail, self._lock = _DETAIL * max(area / _SMALL, 1), Lock()

    def note(self, block: Window, before: Tensor, after: Tensor) -> None:
        """What a pass did to the planes of a block."""
        levels, curve = self._encoding.levels(after), self._encoding.curve
        white = curve.encode(torch.ones_like(levels)) if curve else levels  # HDR clips far above it.
        before, after = before.minimum(levels), after.minimum(levels)
        brightest = torch.maximum(before, after).div_(white.minimum(levels)).amax(0)
        lit = brightest.max() > _LIT
        if lit or self._detail < _NEVER:
            change = after.sub_(before).square_().mean(0)
            planes = torch.stack([(brightest > _LIT).float(), change, brightest])
            lights, changes, level = self._pooled(planes, block)
            shown = changes if self._encoding.kind == "srgb" else changes / (4 * level.clamp(min=0) + 0.05)
            with self._lock:
                self._unsettled[self._cells(block)] += (lights > 0) & (changes > _SETTLED**2)
                self._detailed[self._cells(block)] += shown > self._detail**2

    def advance(self) -> None:
        """Begin the next pass."""
        detailed = self._detailed * (self._detail < _NEVER)
        self._wanted = (_dilated(self._unsettled, self._spread) + detailed).clamp(max=1)
        self._unsettled, self._detail = torch.zeros_like(self._unsettled), _NEVER

    def within(self, block: Window) -> Window | None:
        """The part of a block that this pass has to compute, if any."""
        cells = self._cells(block)
        touched, spans = _dilated(self._wanted, 1)[cells].nonzero(), []
        if not len(touched):
            return None
        for axis in (0, 1):
            start, stop = block[axis], block[axis] + block[axis + 2]
            origin = self._window[axis] + _CELL * cells[axis].start
            first = max(origin + _CELL * int(touched[:, axis].min()), start)
            last = min(origin + _CELL * (int(touched[:, axis].max()) + 1), stop)
            first = max(min(first, last - _LEAST), start)
            spans.append((first, min(max(last, first + _LEAST), stop) - first))
        return spans[0][0], spans[1][0], spans[0][1], spans[1][1]

    def weights(self, block: Window) -> Tensor:
        """For the planes of a block: 1 where this pass is wanted, falling to 0 over the next cell."""
        corners = functional.max_pool2d(self._wanted[None], 2, 1, 1)
        (rows, columns), side = self._cells(block), _CELL // self._encoding.cell
        corners = corners[None, :, rows.start : rows.stop + 1, columns.start : columns.stop + 1]
        size = [side * (length - 1) + 1 for length in corners.shape[2:]]
        weights = functional.interpolate(corners, size, mode="bilinear", align_corners=True)[0, 0]
        (y, x), cell = self._offset(block), self._encoding.cell
        return weights[y : y + block[2] // cell, x : x + block[3] // cell]

    def _cells(self, block: Window) -> tuple[slice, slice]:
        y, x = block[0] - self._window[0], block[1] - self._window[1]
        rows = slice(y // _CELL, math.ceil((y + block[2]) / _CELL))
        return rows, slice(x // _CELL, math.ceil((x + block[3]) / _CELL))

    def _offset(self, block: Window) -> tuple[int, int]:
        """Of a block's planes, from the corner of its first cell."""
        y, x = ((block[axis] - self._window[axis]) % _CELL // self._encoding.cell for axis in (0, 1))
        return y, x

    def _pooled(self, planes: Tensor, block: Window) -> Tensor:
        (y, x), side = self._offset(block), _CELL // self._encoding.cell
        planes = functional.pad(planes, (x, -(x + planes.shape[2]) % side, y, -(y + planes.shape[1]) % side))
        return planes.unflatten(1, (-1, side)).mean(2).unflatten(2, (-1, side)).mean(3).cpu()


def _dilated(cells: Tensor, radius: int) -> Tensor:
    return functional.max_pool2d(cells[None], 2 * radius + 1, 1, radius)[0]
