"""How a frame's planes relate to linear light."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

import torch
from torch import Tensor

from frenet.colour import decode_srgb, encode_srgb
from frenet.frame import Frame, RawFrame
from frenet.tone_curve import ToneCurve

_NEARLY = 0.985
"""The share of the clip level from which a pixel counts as clipped, since noise and JPEG scatter it."""


def bayer_luminance(mosaic: Tensor) -> Tensor:
    """The luminance of a white-balanced mosaic, less two pixels a side: colour sits at the Nyquist limit."""
    for axis in (-2, -1):
        a, b, c, d, e = (mosaic.narrow(axis, start, mosaic.shape[axis] - 4) for start in range(5))
        mosaic = (10 * c + 4 * (b + d) - a - e) / 16
    return mosaic


@dataclass(frozen=True)
class Encoding:
    kind: Literal["bayer", "linear", "srgb"]
    gains: tuple[float, ...] | Tensor = (1.0,)
    """White balance, for each plane or for all. For a batch of photos, B×C."""
    clip: tuple[float, ...] = (1.0,)
    curve: ToneCurve | None = None
    """What makes a picture's values "linear", if they are not so already."""

    @classmethod
    def of(cls, frame: Frame) -> Self:
        (red, green, blue), clip = frame.balance, tuple(frame.clip.tolist())
        if isinstance(frame, RawFrame):
            return cls("bayer", (red / green, 1, 1, blue / green), clip)
        gains = (red / green, 1, blue / green) if len(clip) == 3 else (1,)
        return cls("linear" if frame.linear else "srgb", gains, clip)

    def with_curve(self, curve: ToneCurve | None) -> Self:
        """For a picture whose curve is not sRGB's. None is linear light."""
        return replace(self, kind="linear", curve=curve)

    @property
    def peak(self) -> float:
        """The light of a plane's value 1."""
        return self.curve.peak if self.curve else 1.0

    @property
    def cell(self) -> int:
        """Sensor pixels along one side of a plane's pixel."""
        return 2 if self.kind == "bayer" else 1

    def light(self, planes: Tensor) -> Tensor:
        """...×C×H×W white-balanced linear light at the sensor's size. A mosaic has one channel."""
        if self.kind == "srgb":
            return decode_srgb(planes)
        light = self._decoded(planes) * _column(self.gains, planes)
        return torch.pixel_shuffle(light, 2) if self.kind == "bayer" else light

    def planes(self, light: Tensor) -> Tensor:
        """The inverse of `light`, held to the clip level."""
        light = torch.pixel_unshuffle(light, self.cell) / _column(self.gains, light)
        if self.kind == "srgb":
            light = encode_srgb(light)
        return (self.curve.encode(light) if self.curve else light).minimum(self.levels(light))

    def levels(self, like: Tensor) -> Tensor:
        """C×1×1: the clip level of each plane."""
        return _column(self.clip, like)

    def ceiling(self, like: Tensor) -> Tensor:
        """C×1×1: the white-balanced light at which each plane clips."""
        return _column(self.gains, like) * self.levels(like) * self.peak

    def full(self, planes: Tensor) -> Tensor:
        """Which values of the planes are at the clip level."""
        return planes >= _NEARLY * self.levels(planes)

    def clipped(self, planes: Tensor) -> Tensor:
        """...×H×W: where the mosaic, or a picture's green, is at the clip level."""
        full = torch.pixel_shuffle(self.full(planes), self.cell)
        return full[..., _green(full), :, :]

    def luminance(self, planes: Tensor) -> Tensor:
        """A picture's linear green, which keeps more of its detail than red or blue."""
        return self._decoded(planes[_green(planes)])

    def green_clipped(self, planes: Tensor) -> Tensor:
        """At the planes' own size."""
        return planes[_green(planes)] >= _NEARLY * self.clip[min(1, len(self.clip) - 1)]

    def _decoded(self, values: Tensor) -> Tensor:
        if self.kind == "srgb":
            return decode_srgb(values)
        return self.curve.decode(values) if self.curve else values


def _green(planes: Tensor) -> int:
    return min(1, planes.shape[-3] - 1)


def _column(values: tuple[float, ...] | Tensor, like: Tensor) -> Tensor:
    return (values if isinstance(values, Tensor) else _kept(values, like.dtype, like.device))[..., None, None]


@lru_cache(64)
@torch.inference_mode(False)
def _kept(values: tuple[float, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """A copy to a GPU waits for all the work before it."""
    return torch.tensor(values, dtype=dtype, device=device)
