"""Windows of a grey view at any scale, chosen where there is most to see."""

import math
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.operator import places_in
from frenet.encoding import Encoding
from frenet.frame import Frame, RawFrame
from frenet.threads import side_by_side
from frenet.views.grey import exposed, luminance, resized

_CELL = 4
"""The side of a cell of a detail map, in pixels of its level."""
_DENSE = 500_000
"""The detail of a level with more pixels is read at a quarter of them."""
_STRIP = 256
_ROUNDED = 2000
"""From this side on, a picture is halved before it is made floats, which rounds it but is far quicker."""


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
    step = 1 + (grey.numel() > _DENSE)
    padded = functional.pad(grey[None], (1,) * 4, "replicate")[0]
    (height, width), twice = grey.shape, 2 * grey[::step, ::step]

    def moved(y: int, x: int) -> Tensor:
        return padded[1 + y :, 1 + x :][:height:step, :width:step]

    def curvature(y: int, x: int) -> Tensor:
        return _reduced((moved(y, x) + moved(-y, -x)).sub_(twice).abs_(), _CELL // step) / math.hypot(y, x)

    each = torch.stack([curvature(*way) for way in ((0, 1), (1, 0), (1, 1), (1, -1))])
    return (each.amin(0) + 0.2 * each.mean(0)) ** 0.8


def _reduced(plane: Tensor, factor: int) -> Tensor:
    """The means of whole cells, or of the whole plane if it is smaller."""
    rows, columns = (max(length // factor, 1) for length in plane.shape)
    whole = plane[: rows * factor, : columns * factor].numpy()
    return torch.from_numpy(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))


class Pyramid:
    """Level n is the frame's grey view reduced by 2ⁿ. Level 0 is made whole only on request."""

    def __init__(self, frame: Frame, encoding: Encoding, device: torch.device) -> None:
        top, left = frame.origin if isinstance(frame, RawFrame) else (0, 0)
        self._frame = frame.crop(top, left, (frame.size[0] - top) // 2 * 2, (frame.size[1] - left) // 2 * 2)
        self.size, self.device, self._encoding = self._frame.size, device, encoding
        half = torch.cat(side_by_side(self._halved, range(0, self.size[0], _STRIP), torch.device("cpu")))
        self._white = max(float(half.max()), 1e-6)
        self._levels = {1: self._shown(half)}
        self._details: dict[int, Tensor] = {}

    @property
    def clips(self) -> bool:
        """Whether 1 in the view is the clip level, and not merely the brightest light."""
        encoding = self._encoding
        return encoding.kind == "srgb" or self._white > 0.95 * min(encoding.clip) * encoding.peak

    def level(self, level: int) -> Tensor:
        if level == 0:
            return self._cut(0, 0, 0, *self.size)
        if level not in self._levels:
            self._levels[level] = _reduced(self.level(level - 1), 2)
        return self._levels[level]

    def _halved(self, top: int) -> Tensor:
        strip, encoding = self._frame.crop(top, 0, _STRIP, self.size[1]), self._encoding
        if isinstance(strip, RawFrame):
            planes = torch.from_numpy(strip.planes()).mul_(torch.tensor(encoding.gains)[:, None, None])
            return planes.clamp_(max=min(encoding.clip)).mean(0)
        if encoding.kind != "srgb" or strip.pixels.dtype.kind != "u" or max(self.size) < _ROUNDED:
            return _reduced(luminance(torch.from_numpy(strip.planes()), encoding), 2)
        pixels = cv2.resize(strip.pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return luminance(torch.from_numpy(strip.with_samples(np.atleast_3d(pixels)).planes()), encoding)

    def _shown(self, grey: Tensor) -> Tensor:
        return grey if self._encoding.kind == "srgb" else exposed(grey, self._white)

    def _cut(self, level: int, top: int, left: int, height: int, width: int) -> Tensor:
        if level:
            return self.level(level)[top : top + height, left : left + width]
        y, x = (max(start - 2, 0) // 2 * 2 for start in (top, left))  # A mosaic's luminance reads around it.
        around = self._frame.crop(y, x, (height + 7) // 2 * 2, (width + 7) // 2 * 2)
        grey = self._shown(luminance(torch.from_numpy(around.planes()), self._encoding))
        return grey[top - y :, left - x :][:height, :width]

    def _merits(self, scale: float, starts: Tensor, sides: Tensor) -> Tensor:
        """The detail in windows, read at half their scale for less noise. Lengths are shares of the frame."""
        level = 1 + round(-math.log2(scale))
        if level not in self._details:
            self._details[level] = functional.pad(
                _detail(self.level(level)).double().cumsum(0).cumsum(1), (1, 0, 1, 0)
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

        level = int(-math.log2(scale) + 1e-6)
        whole = torch.tensor(self.size) >> level
        extent = (sides * whole).round().long()
        corners = (starts[chosen] * whole).round().long().minimum(whole - extent)
        parts = torch.stack([self._cut(level, *corner, *extent.tolist()) for corner in corners.tolist()])
        return Windows(resized(parts.to(self.device), (shape[0], shape[1]))[:, None], places[chosen])
