"""Wiener filters for a batch of regions, each with its own kernel, and its own noise measured from itself.

The prior is that a photograph's gradients are white noise. A white-balanced mosaic is luminance plus two
colour differences that ride on the Nyquist frequencies (Alleysson et al. 2005), so it is filtered as it is,
with no demosaicing.
"""

import torch
from torch import Tensor

from frenet.blur.kernels import transfer
from frenet.blur.spectra import gradient_power, power
from frenet.fusion import fused

_COLOUR = 0.04
"""The power of a colour difference, as a share of the luminance's."""
Strength = tuple[float, float]
"""A gradient penalty: a multiple of the noise, and a floor for the kernel's error."""
_MILD, _STRONG = (0.6, 0.004), (0.1, 0.0005)
_PICTURE, _TINT = (0.7, 0.005), (2.5, 0.015)
TOE = 0.005
"""Added before a square root, whose slope at black would magnify noise."""
_FILL_ROUNDS, _FILL_ROOM = 10, 24


def _moved(spectra: Tensor, down: bool, across: bool) -> Tensor:
    """Half spectra of even sides, moved by the Nyquist frequency along the chosen axes."""
    half = spectra.shape[-2] // 2
    if not across:
        return spectra.roll(half, -2)
    return spectra.flip(-2, -1).roll(1 + down * half, -2).conj()


def _noise_ratio(seen: Tensor, expected: Tensor, roughness: Tensor) -> Tensor:
    """Noise variance over gradient variance. Noise shows where least signal is expected."""
    measured, expected, roughness = power(seen[:, 1::3, 1::3]), expected[:, 1::3, 1::3], roughness[1::3, 1::3]
    quiet = (expected + 1e-4).square().reciprocal()
    band = roughness * (-3 * roughness).exp() * (roughness > 0.01)
    noise = (measured * quiet).sum((1, 2)) / quiet.sum((1, 2))
    signal = ((measured * band).sum((1, 2)) - 0.9 * noise * band.sum()) / (expected * band).sum((1, 2))
    return (noise / signal.clamp(min=1e-12)).clamp(0, 3)[:, None, None]


@fused
def _scaled(spectra: Tensor, gain: Tensor) -> Tensor:
    return spectra * gain


@fused
def _fill_step(
    before: Tensor, ahead: Tensor, strain: Tensor, free: Tensor, lowest: Tensor, momentum: Tensor
) -> tuple[Tensor, Tensor]:
    after = (ahead - strain * free).clamp(min=lowest)
    return after, after + (after - before) * momentum


def _fill(regions: Tensor, outside: Tensor, clipped: Tensor, stiffness: Tensor) -> Tensor:
    """The likeliest values for what the sensor missed, by accelerated projected descent.

    Pixels beyond the frame are free, and clipped ones may only rise. Left as they are, both would ring.
    """
    lowest, free = regions.masked_fill(outside, -torch.inf), (outside | clipped).float()
    ahead, rounds = regions, torch.arange(_FILL_ROUNDS, device=regions.device)
    for momentum in rounds / (rounds + 3):
        strain = torch.fft.irfft2(_scaled(torch.fft.rfft2(ahead), stiffness))
        regions, ahead = _fill_step(regions, ahead, strain, free, lowest, momentum)
    return regions


def _part_to_fill(missed: Tensor, room: int) -> tuple[list[slice], list[slice]]:
    """A quarter, a half or all of each axis, with `room` around what was missed; and its frequencies."""
    part, strides = [], []
    for axis, length in enumerate(missed.shape):
        first, last = missed.any(1 - axis).nonzero()[[0, -1], 0].tolist()
        first, last = max(first - room, 0) // 2 * 2, min(last + room, length)
        step = next(step for step in (4, 2, 1) if length % (2 * step) == 0 and last - first <= length // step)
        first = min(first, length - length // step)
        part.append(slice(first, first + length // step))
        strides.append(slice(None, None, step))
    return part, strides


@fused
def _covariances(blur: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
    """For a blurred spectrum: its covariance with the sharp one, and its variance."""
    return blur.conj() * scene, power(blur) * scene


@fused
def _filter(seen: Tensor, cross: Tensor, own: Tensor, penalty: Tensor) -> Tensor:
    return seen * cross * (1 / (own + penalty))


@fused
def _filter_mosaic(
    seen: Tensor,
    other: Tensor,
    cross: Tensor,
    shared_cross: Tensor,
    own: Tensor,
    twin: Tensor,
    shared: Tensor,
    *penalties: Tensor,
) -> list[Tensor]:
    """Red less blue rides on two frequencies at once, which ties each to its twin in a 2×2 system."""
    results = []
    for penalty in penalties:
        first, second = own + penalty, twin + penalty
        alone, both = seen * (second + shared) - other * shared, seen * second + other * first
        results.append(
            (alone * cross + both * shared_cross) * (1 / (first * second + shared * (first + second)))
        )
    return results


class Filters:
    """For B×C×H×W regions of one shape, taken to be periodic. H and W are even."""

    def __init__(self, kernels: Tensor, shape: tuple[int, int], bayer: bool) -> None:
        self.bayer, self.blur, self._side = bayer, transfer(kernels, shape), kernels.shape[-1] + _FILL_ROOM
        self._roughness = gradient_power(shape, kernels.device)
        cross, own = _covariances(self.blur, (self._roughness + 1e-5).reciprocal())
        if bayer:
            self._shared_cross, self._shared = (
                (_moved(t, True, False) + _moved(t, False, True)) * _COLOUR for t in (cross, own)
            )
            cross, own = (t.add(_moved(t, True, True), alpha=_COLOUR) for t in (cross, own))
        self._cross, self._own = cross, own
        self._expected = own + self._shared if bayer else own

    def of_photo(self, regions: Tensor, outside: Tensor, clipped: Tensor) -> tuple[Tensor, Tensor]:
        """A mild deconvolution of light, and a second opinion.

        For a mosaic the second is a stronger filter. For a picture it is the square root of green, filtered:
        that is not how light adds up, but it rings less in shadows, and forgives an unknown tone curve.
        """
        main = _luminance(regions)
        seen, filled = torch.fft.rfft2(main), main
        noise = _noise_ratio(seen, self._expected, self._roughness)
        if (some := (outside | clipped).flatten(1).any(1)).any():
            slack, filled = noise[some] + 0.003, main.clone()
            stiffness = 1.25 * slack / (self._expected[some] + slack)
            (rows, columns), (down, across) = _part_to_fill((outside | clipped).any(0), self._side)
            place = some, rows, columns
            filled[place] = _fill(main[place], outside[place], clipped[place], stiffness[:, down, across])
            seen = torch.fft.rfft2(filled)
        if self.bayer:
            mild, strong = self._mosaic(seen, noise, _MILD, _STRONG)
            return mild, strong
        root = self._plane(torch.fft.rfft2(filled.clamp(min=0).add_(TOE).sqrt_()), noise, _PICTURE)
        second = root.clamp_(min=0).square_().sub_(TOE)[:, None]
        tints = self._tints(regions, main, noise)
        green = tints[:, tints.shape[1] // 2, None]
        return self._plane(seen, noise, _PICTURE)[:, None] + tints, second.add_(green)

    def of_residual(self, residual: Tensor, *, strong: bool = False) -> Tensor:
        """The mild deconvolution and then, if asked of a mosaic, the strong one, as further planes.

        The noise is measured against the residual itself, so one that is all noise gives almost nothing.
        """
        main = _luminance(residual)
        seen = torch.fft.rfft2(main)
        noise = _noise_ratio(seen, self._expected, self._roughness)
        if self.bayer:
            return torch.cat(tuple(self._mosaic(seen, noise, *[_MILD, _STRONG][: 1 + strong])), 1)
        return self._plane(seen, noise, _PICTURE)[:, None] + self._tints(residual, main, noise)

    def _plane(self, seen: Tensor, noise: Tensor, strength: Strength) -> Tensor:
        return torch.fft.irfft2(_filter(seen, self._cross, self._own, strength[0] * noise + strength[1]))

    def _tints(self, regions: Tensor, main: Tensor, noise: Tensor) -> Tensor:
        """How each colour differs from the luminance, filtered more gently."""
        if regions.shape[1] == 1:
            return regions.new_zeros(1, 1, 1, 1)
        red, blue = (self._plane(torch.fft.rfft2(regions[:, plane] - main), noise, _TINT) for plane in (0, 2))
        return torch.stack([red, (red + blue).mul_(-0.5), blue], dim=1)

    def _mosaic(self, seen: Tensor, noise: Tensor, *strengths: Strength) -> Tensor:
        other, twin = _moved(seen, True, True), _moved(self._own, True, True)
        penalties = (scale * noise + floor for scale, floor in strengths)
        spectra = _filter_mosaic(
            seen, other, self._cross, self._shared_cross, self._own, twin, self._shared, *penalties
        )
        return torch.fft.irfft2(spectra)[:, :, None]


def _luminance(regions: Tensor) -> Tensor:
    return (regions.sum(1) + regions[:, 1]) / 4 if regions.shape[1] == 3 else regions[:, 0]
