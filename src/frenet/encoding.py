"""How a frame's planes relate to linear light, and to the planes that a guided network sees."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import torch
from torch import Tensor

from frenet.colour import decode_srgb, encode_srgb
from frenet.frame import Frame, RawFrame
from frenet.tone_curve import ToneCurve

NETWORK_PLANES = {"raw": (4, 8), "rgb": (12, 16)}
"""A guided network's `channels` and `guide_channels`."""

_NEARLY = 0.985
"""The share of the clip level from which a pixel counts as clipped, since noise and JPEG scatter it."""
_DARKEST = -0.002
"""Ringing goes no lower than this into the sRGB curve, whose steep foot would magnify it."""


def bayer_luminance(mosaic: Tensor) -> Tensor:
    """The luminance of a white-balanced mosaic, less two pixels a side: colour sits at the Nyquist limit."""
    for axis in (-2, -1):
        a, b, c, d, e = (mosaic.narrow(axis, start, mosaic.shape[axis] - 4) for start in range(5))
        mosaic = (10 * c + 4 * (b + d) - a - e) / 16
    return mosaic


@dataclass(frozen=True)
class Encoding:
    kind: Literal["bayer", "linear", "srgb"]
    gains: tuple[float, ...] = (1.0,)
    """White balance, for each plane or for all."""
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

    def full(self, planes: Tensor) -> Tensor:
        """Which values of the planes are at the clip level."""
        return planes >= _NEARLY * _column(self.clip, planes)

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

    def network_planes(self, light: Tensor) -> Tensor:
        """Light, held to the clip level, as a network takes and gives it: in cells of 2×2 pixels."""
        ceiling = _column(self.gains, light) * _column(self.clip, light) * self.peak
        if self.kind == "bayer":
            return torch.pixel_unshuffle(light, 2).minimum(ceiling)
        return _cells(encode_srgb(light.minimum(ceiling).clamp_(min=_DARKEST)))

    def network_input(self, planes: Tensor, mild: Tensor, second: Tensor) -> Tensor:
        """The mild deconvolution, then how the second opinion and the photo differ from it."""
        base = self.network_planes(mild)
        if self.kind == "bayer":
            detail, photo = self.network_planes(second) - base, planes * _column(self.gains, planes)
        else:
            detail = encode_srgb(second.clamp(_DARKEST, max(self.clip) * self.peak))
            detail = torch.pixel_unshuffle(detail, 2) - base[..., 4:8, :, :]
            photo = _cells(planes if self.kind == "srgb" else encode_srgb(self.light(planes)))
        return torch.cat([base, detail, photo - base], dim=-3)

    def from_network(self, output: Tensor, planes: Tensor) -> Tensor:
        """A network's output as planes like `planes`."""
        if self.kind != "bayer":
            output = torch.pixel_shuffle(output, 2)
            output = output if planes.shape[-3] == 3 else output.mean(-3, keepdim=True)
        if self.kind != "srgb":
            output = (decode_srgb(output) if self.kind == "linear" else output) / _column(self.gains, planes)
        return (self.curve.encode(output) if self.curve else output).minimum(_column(self.clip, planes))

    def _decoded(self, values: Tensor) -> Tensor:
        if self.kind == "srgb":
            return decode_srgb(values)
        return self.curve.decode(values) if self.curve else values


def _green(planes: Tensor) -> int:
    return min(1, planes.shape[-3] - 1)


def _column(values: tuple[float, ...], like: Tensor) -> Tensor:
    return like.new_tensor(values)[:, None, None]


def _cells(planes: Tensor) -> Tensor:
    return torch.pixel_unshuffle(planes.expand(*planes.shape[:-3], 3, -1, -1), 2)
