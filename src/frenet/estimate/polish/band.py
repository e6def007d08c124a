"""The frequencies at which a region's blur is read, and all that is fixed about them.

Near the Nyquist limit lie colour, aliasing and compression. Those frequencies count for less, and the last
quarter along each axis for nothing, which nearly halves the work.
"""

import math
from functools import lru_cache, partial

import torch
from torch import Tensor

from frenet.blur.spectra import frequencies, gradient_power, notch_response, taper
from frenet.estimate.polish.evidence import RAMP

WIDEST = 0.75
_DIRECTIONS, _RINGS = 24, 8


class Band:
    """Its half spectra are those of the region sampled on a coarser `grid`."""

    def __init__(self, shape: tuple[int, int], kept: float, device: torch.device) -> None:
        self.shape, self.device = shape, device
        self.grid = height, width = tuple(2 * math.ceil(kept * length / 2) for length in shape)
        self._bins = (
            torch.arange(-height // 2, height // 2, device=device).roll(height // 2),
            torch.arange(width // 2 + 1, device=device),
        )
        down, across = (self.of(axis) for axis in torch.broadcast_tensors(*frequencies(shape, device)))
        squared = down**2 + across**2
        self.roughness, self.size = self.of(gradient_power(shape, device)), height * width // 2
        self.share = torch.ones_like(squared)
        """The first and last columns hold their frequencies twice, so they count half."""
        self.share[:, :: width // 2] = 0.5
        weight = (notch_response(down * WIDEST / kept) * notch_response(across * WIDEST / kept)) ** 3
        weight *= 1 - (-100 * self.roughness).exp()
        self.weight = weight * self.share * (self.size / (weight * self.share).sum())
        self.slopes = 1j * torch.stack([down, across]) * (weight / (squared + 1e-9)).sqrt()
        """What turns a spectrum into those of its two whitened gradients."""
        inner = taper((height, width), kept * (RAMP + 12), device)
        self.inner = inner / inner.mean()
        """The weight of each pixel of the grid."""
        rough = (self.roughness + 0.02).log()
        self.scenes = _scene_basis(torch.atan2(down, across), squared, rough)
        self.grains = torch.stack([0.7 * rough, -0.5 * squared, torch.ones_like(rough)]).flatten(1)
        """A basis for the log spectrum of the noise, which a camera's processing colours."""
        self.smear = [_smear(bins, length) for bins, length in zip(self._bins, shape, strict=True)]
        # Not of a method: a band that referred to itself would keep its memory until cycles are collected.
        self._waves = lru_cache(8)(partial(_waves, self._bins, shape, self.size))

    def of(self, spectra: Tensor) -> Tensor:
        """The band's part of the region's half spectra."""
        return spectra[..., self._bins[0], : len(self._bins[1])]

    def stiffness(self, level: int) -> list[float]:
        """The ridge on each row of `scenes`, then of `grains`. Reduced frames hide their lens's softness."""
        radial = [5 ** min(level, 2) * ridge for ridge in (0.03, 0.1, *[0.002] * _RINGS)]
        return [0, *radial, *[0.02] * 4, *[0.003] * _DIRECTIONS, 0.001, 0.001, 0]

    def transfer(self, kernels: Tensor) -> Tensor:
        """The half spectra of centred kernels. For so few taps, two products beat an FFT."""
        down, across, _, _ = self._waves(kernels.shape[-1])
        return down @ (kernels.to(self.device) @ across).view(torch.complex64)

    def taps(self, spectra: Tensor, side: int) -> Tensor:
        """The adjoint of `transfer`, over the band's size."""
        _, _, up, back = self._waves(side)
        return (up @ spectra).view(torch.float32) @ back


band_of = lru_cache(maxsize=16)(Band)


def _waves(bins: tuple[Tensor, Tensor], shape: tuple[int, int], size: int, side: int) -> tuple[Tensor, ...]:
    """The matrices of `transfer`, then those of `taps`."""
    taps = torch.arange(side, device=bins[0].device) - side // 2
    down, across = (
        (-2j * math.pi / length * (taps[:, None] * axis % length)).exp()
        for axis, length in zip(bins, shape, strict=True)
    )
    back = (across / size).view(torch.float32).T
    return down.T.contiguous(), across.view(torch.float32), down.conj_physical(), back.contiguous()


def _scene_basis(angle: Tensor, squared: Tensor, rough: Tensor) -> Tensor:
    """A region's own log spectrum may vary smoothly with frequency, and freely with direction."""
    ring = (squared.clamp(0.01, 9) / 0.01).log() / math.log(900) * (_RINGS - 1)
    rings = ring - torch.arange(_RINGS, device=angle.device)[:, None, None]
    waves = [0.7 * wave(turns * angle) for turns in (2, 4) for wave in (torch.cos, torch.sin)]
    sectors = angle * (_DIRECTIONS / math.pi) - torch.arange(_DIRECTIONS, device=angle.device)[:, None, None]
    sectors = (sectors + _DIRECTIONS / 2) % _DIRECTIONS - _DIRECTIONS / 2
    rings, sectors = ((1 - distance.abs()).clamp(min=0) for distance in (rings, sectors))
    radial = [0.3 * rough, -0.2 * squared, *rings]
    return torch.stack([torch.ones_like(angle), *radial, *waves, *sectors]).flatten(1)


def _smear(bins: Tensor, length: int) -> Tensor:
    """A matrix that spreads power among these frequencies of an axis, as the regions' window does."""
    variance = length**2 / (16 * RAMP * max(length - 1.25 * RAMP, RAMP))
    turns = 2 * math.pi / length * torch.arange(length, device=bins.device)
    smear = torch.fft.ifft((variance * (turns.cos() - 1)).exp()).real
    smear = (smear * (smear > 1e-5))[(bins[:, None] - bins) % length]
    return smear / smear.sum(1, keepdim=True)
