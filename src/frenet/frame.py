"""Pictures in memory, and their conversion to and from planes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from frenet.parallel import in_parallel

Planes = NDArray[np.float32]
"""C×h×w floats with black at 0 and white at 1, never clamped."""

Counts = NDArray[Any]
"""Samples as a file stores them: 8- or 16-bit integers, or float32 from a floating-point file."""

Window = tuple[int, int, int, int]
"""Top, left, height and width, in stored pixels."""

BAYER_ORDERS = ("RGGB", "GRBG", "GBRG", "BGGR")

_STRIP_SAMPLES = 1 << 16  # the temporaries of one strip stay in the processor's cache
_RUN = 32


@dataclass(frozen=True, eq=False)
class RawFrame:
    """A Bayer mosaic in sensor counts. `order` and `black` describe its top-left 2×2 cell, row by row."""

    mosaic: Counts
    order: str = "RGGB"
    black: tuple[float, float, float, float] = (0, 0, 0, 0)
    white: float = 65535
    balance: tuple[float, float, float] = (1, 1, 1)
    """White-balance gains of red, green and blue."""
    metadata: Any = None
    """What `frenet.write` carries over from the source file."""
    orientation: int = 1
    """How the pixels are turned for display: EXIF's 1 to 8."""
    saturation: tuple[float, ...] | None = None
    """The level at which each plane was seen to clip, in plane units."""
    corner: tuple[int, int] = (0, 0)
    """Where a crop's first pixel lies in the whole frame."""

    @property
    def size(self) -> tuple[int, int]:
        """Height and width in sensor pixels."""
        return self.mosaic.shape[0], self.mosaic.shape[1]

    @property
    def samples(self) -> Counts:
        return self.mosaic

    def with_samples(self, samples: Counts) -> Self:
        return replace(self, mosaic=samples)

    @property
    def origin(self) -> tuple[int, int]:
        """The rows and columns that `planes` adds above and to the left, so that red comes first."""
        return divmod(self.order.index("R"), 2)

    @property
    def clip(self) -> NDArray[np.float32]:
        """For each plane, the level at which the sensor really clips, which may lie below white."""
        return np.array(self.saturation or (1,) * 4, np.float32)

    @property
    def levels(self) -> list[tuple[float, float]]:
        """Black and white of each plane, in counts."""
        red = self.order.index("R")
        return [(self.black[index ^ red], self.white) for index in range(4)]

    def counts(self) -> list[Counts]:
        """For each plane, a view of its samples in the mosaic."""
        top, left = self.origin
        return [self.mosaic[row ^ top :: 2, column ^ left :: 2] for row in (0, 1) for column in (0, 1)]

    def crop(self, top: int, left: int, height: int, width: int) -> Self:
        """The frame of a window, which may start on any pixel. It shares this frame's memory."""
        mosaic = _window(self.mosaic, top, left, height, width)
        a, b, c, d = cell = [index ^ (2 * (top % 2) + left % 2) for index in range(4)]
        return replace(
            self,
            mosaic=mosaic,
            order="".join(self.order[index] for index in cell),
            black=(self.black[a], self.black[b], self.black[c], self.black[d]),
            corner=(self.corner[0] + top, self.corner[1] + left),
        )

    def planes(self) -> Planes:
        """R, G1, G2, B at half size, from the mosaic mirrored outwards to whole RGGB cells."""
        (height, width), (top, left) = self.size, self.origin
        margins = (top, (height + top) % 2), (left, (width + left) % 2)
        cells = np.pad(self.mosaic, margins, "reflect") if np.any(margins) else self.mosaic
        return normalise([cells[y::2, x::2] for y in (0, 1) for x in (0, 1)], self.levels)

    def with_planes(self, planes: Planes) -> Self:
        """This frame with its pixels replaced: the inverse of `planes`."""
        top, left = self.origin
        result = replace(self, mosaic=np.empty(self.size, self.mosaic.dtype))
        for index, (old, new) in enumerate(zip(self.counts(), result.counts(), strict=True)):
            plane = planes[index, top * (index < 2) :, left * (index % 2 == 0) :]
            _quantise(plane[: new.shape[0], : new.shape[1]], *self.levels[index], old, new)
        return result


@dataclass(frozen=True, eq=False)
class RgbFrame:
    """H×W×3 colour or H×W×1 grey pixels of 8 or 16 bits: a picture, or a RAW file with no Bayer mosaic."""

    pixels: Counts
    linear: bool = False
    """Whether values are proportional to light, as in a linear DNG, and not tone-mapped."""
    balance: tuple[float, float, float] = (1, 1, 1)
    """White-balance gains that the pixels still lack."""
    metadata: Any = None
    """What `frenet.write` carries over from the source file."""
    orientation: int = 1
    """How the pixels are turned for display: EXIF's 1 to 8."""
    black: tuple[float, ...] | None = None
    """One level a plane, in counts; 0 if not given."""
    white: tuple[float, ...] | None = None
    """One level a plane, in counts; the largest integer, or 1.0, if not given."""
    saturation: tuple[float, ...] | None = None
    """The level at which each plane was seen to clip, in plane units."""
    corner: tuple[int, int] = (0, 0)
    """Where a crop's first pixel lies in the whole frame."""

    @property
    def size(self) -> tuple[int, int]:
        """Height and width in pixels."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def samples(self) -> Counts:
        return self.pixels

    def with_samples(self, samples: Counts) -> Self:
        return replace(self, pixels=samples)

    @property
    def clip(self) -> NDArray[np.float32]:
        """For each plane, the level at which the sensor really clips: 1 for a picture."""
        return np.array(self.saturation or (1,) * self.pixels.shape[2], np.float32)

    @property
    def levels(self) -> list[tuple[float, float]]:
        """Black and white of each plane, in counts."""
        count, dtype = self.pixels.shape[2], self.pixels.dtype
        full = 1 if dtype.kind == "f" else np.iinfo(dtype).max
        return list(zip(self.black or (0,) * count, self.white or (full,) * count, strict=True))

    def counts(self) -> list[Counts]:
        """For each plane, a view of its samples."""
        return list(self.pixels.transpose(2, 0, 1))

    def crop(self, top: int, left: int, height: int, width: int) -> Self:
        """The frame of a window. It shares this frame's memory."""
        pixels = _window(self.pixels, top, left, height, width)
        return replace(self, pixels=pixels, corner=(self.corner[0] + top, self.corner[1] + left))

    def planes(self) -> Planes:
        """Three planes, or one for grey."""
        return normalise(self.counts(), self.levels)

    def with_planes(self, planes: Planes) -> Self:
        """This frame with its pixels replaced: the inverse of `planes`."""
        result = replace(self, pixels=np.empty(self.pixels.shape, self.pixels.dtype))
        for plane, levels, old, new in zip(planes, self.levels, self.counts(), result.counts(), strict=True):
            _quantise(plane, *levels, old, new)
        return result


Frame = RawFrame | RgbFrame


def overlap(one: Window, other: Window) -> Window | None:
    top, left = (max(one[axis], other[axis]) for axis in (0, 1))
    bottom, right = (min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]) for axis in (0, 1))
    return (top, left, bottom - top, right - left) if top < bottom and left < right else None


def _window(samples: Counts, top: int, left: int, height: int, width: int) -> Counts:
    window = samples[top : top + height, left : left + width]
    if min(top, left) < 0 or min(height, width, window.size) <= 0:
        raise ValueError(f"the window {top, left, height, width} lies outside a frame of {samples.shape[:2]}")
    return window


def _in_strips(work: Callable[[slice], None], height: int, width: int) -> None:
    """A large frame's strips are shared among threads, in runs."""
    step = max(1, _STRIP_SAMPLES // max(1, width))

    def run(first: int) -> None:
        for top in range(first, min(first + _RUN * step, height), step):
            work(slice(top, top + step))

    in_parallel(run, range(0, height, _RUN * step))


def normalise(counts: list[Counts], levels: list[tuple[float, float]]) -> Planes:
    """Planes from counts of one shape and their black and white levels."""
    planes = np.empty((len(counts), *counts[0].shape), np.float32)

    def fill(rows: slice) -> None:
        for plane, samples, (black, white) in zip(planes[:, rows], counts, levels, strict=True):
            plane[...] = samples[rows]
            if black:
                plane -= np.float32(black)
            plane /= np.float32(white - black)

    _in_strips(fill, *counts[0].shape)
    return planes


def _quantise(plane: Planes, black: float, white: float, old: Counts, new: Counts) -> None:
    """Fill `new` with the counts of `plane`, keeping `old` wherever a value is not finite."""

    def fill(rows: slice) -> None:
        values = np.multiply(plane[rows], np.float32(white - black), dtype=np.float32)
        if black:
            values += np.float32(black)
        if not (finite := np.isfinite(values)).all():
            values = np.where(finite, values, old[rows])
        if new.dtype.kind != "f":
            np.rint(values, out=values).clip(0, np.iinfo(new.dtype).max, out=values)
        new[rows] = values

    _in_strips(fill, *new.shape)
