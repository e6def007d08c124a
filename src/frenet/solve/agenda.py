"""Where another pass is worth its time: around lights that the last pass still changed."""

import math
from threading import Lock

import torch
from torch import Tensor
from torch.nn import functional

from frenet.encoding import Encoding
from frenet.frame import Window

_CELL = 32
"""In sensor pixels."""
_LIT, _BEYOND = 0.98, 1.12
"""The shares of white from which a light may be brighter than it shows: before a pass, and after it, when
a bright edge may merely overshoot."""
_SETTLED = 0.02
"""A cell whose planes a pass changed by less than this, as a root mean square, has nothing more to gain."""
_LEAST = 128
"""A part of a block is no smaller than a network's tile."""


class Agenda:
    """Over the cells of a window. `reach` is how far the blur spreads a light, in sensor pixels."""

    def __init__(self, window: Window, encoding: Encoding, reach: int) -> None:
        self._window, self._encoding, self._spread = window, encoding, math.ceil(reach / _CELL)
        self._unsettled = torch.zeros(math.ceil(window[2] / _CELL), math.ceil(window[3] / _CELL))
        self._wanted, self._lock = torch.zeros_like(self._unsettled), Lock()

    def note(self, block: Window, before: Tensor, after: Tensor) -> None:
        """What a pass did to the planes of a block. Any thread may call it."""
        levels, curve = self._encoding.levels(after), self._encoding.curve
        white = curve.encode(torch.ones_like(levels)) if curve else levels  # HDR clips far above it.
        brightest = torch.maximum(before, after * (_LIT / _BEYOND)).div_(white.minimum(levels)).amax(0)
        if brightest.max() > _LIT:
            change = (after.minimum(levels) - before.minimum(levels)).square_().mean(0)
            lights, changes = self._pooled(torch.stack([(brightest > _LIT).float(), change]), block)
            with self._lock:
                self._unsettled[self._cells(block)] += (lights > 0) & (changes > _SETTLED**2)

    def advance(self, everywhere: bool = False) -> None:
        """Begin the next pass."""
        self._wanted = _dilated((self._unsettled + everywhere).clamp(max=1), self._spread)
        self._unsettled = torch.zeros_like(self._unsettled)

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
