"""What a camera does to make a JPEG: a tone curve, noise reduction, sharpening and compression."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.synthesis.camera import soften
from frenet.synthesis.motion import one_of
from frenet.synthesis.tone import Tone

_TO_YCC = torch.tensor([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
_INDEX = torch.arange(8.0)
_DCT = torch.cos(torch.pi * _INDEX[:, None] * (_INDEX + 0.5) / 8) / 2
_DCT[0] /= 2**0.5
# Smooth stand-ins for the tables of ITU-T T.81 Annex K, since every camera has its own.
_RADIUS = torch.hypot(_INDEX[:, None], _INDEX)
_STEPS = (11 + 1.7 * _RADIUS**2).clamp(max=110), (17 + 7 * _RADIUS**2).clamp(max=99)


@dataclass(frozen=True)
class Finish:
    tone: Tone
    denoising: float
    """Detail with less contrast than this is smoothed away."""
    sharpening: float
    smoothing: float
    """How far demosaicing and noise reduction spread the noise, in pixels."""
    quality: int
    """JPEG quality, or 0 for a lossless file."""
    subsampled: bool

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        plain = rng.random() < 0.35
        return cls(
            tone=Tone.draw(rng),
            denoising=0 if plain else one_of(rng, [0, rng.uniform(0.003, 0.03)]),
            sharpening=0 if plain else rng.uniform(0, 1.1),
            smoothing=0 if plain else rng.uniform(0.3, 1.0),
            quality=int(
                rng.choice([0, int(rng.integers(92, 99)), int(rng.integers(62, 93))], p=(0.2, 0.4, 0.4))
            ),
            subsampled=rng.random() < 0.75,
        )

    def render(self, light: Tensor, denoising: float = 0) -> Tensor:
        """...×3×H×W light as a picture from 0 to 1, before any rounding."""
        picture = self.tone(light)
        if denoising:
            detail = picture - soften(picture, 1.3)
            contrast = soften(detail.square().mean(-3, keepdim=True), 1.0)
            picture = picture - detail * (denoising**2 / (contrast + denoising**2))
        if self.sharpening:
            grey = picture.mean(-3, keepdim=True)
            picture = (picture + self.sharpening * (grey - soften(grey, 0.9))).clamp(0, 1)
        return picture

    def compress(self, picture: Tensor) -> Tensor:
        """JPEG's losses, on the picture's own device. Its sides are multiples of 16."""
        if self.quality:
            to_ycc, scale = _TO_YCC.to(picture.device), (100 - self.quality) / 50
            luma, chroma = torch.einsum("ij,...jhw->...ihw", to_ycc, picture * 255).split([1, 2], -3)
            chroma = _quantise(functional.avg_pool2d(chroma, 1 + self.subsampled), _STEPS[1] * scale)
            full = functional.interpolate(chroma.flatten(0, -3)[None], luma.shape[-2:], mode="bilinear")
            ycc = torch.cat([_quantise(luma, _STEPS[0] * scale), full[0].unflatten(0, chroma.shape[:-2])], -3)
            picture = torch.einsum("ij,...jhw->...ihw", _TO_YCC.inverse().to(ycc.device), ycc) / 255
        return (picture * 255).round().clamp(0, 255) / 255


def _quantise(planes: Tensor, steps: Tensor) -> Tensor:
    dct, steps = _DCT.to(planes.device), steps.round().clamp(min=1).to(planes.device)
    blocks = planes.unflatten(-1, (-1, 8)).unflatten(-3, (-1, 8)).transpose(-3, -2)
    blocks = dct.T @ ((dct @ blocks @ dct.T / steps).round() * steps) @ dct
    return blocks.transpose(-3, -2).reshape(planes.shape)
