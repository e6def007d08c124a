"""How unlikely some regions of a photo are, given a blur kernel for each.

Two things give a kernel away. Its spectrum is stamped on the photo's, zeros and all: that is Whittle's
likelihood, with a smooth model of each region's own spectrum. And undoing the right kernel leaves sparse
gradients, where a wrong one leaves ringing: that fixes the phase, which a spectrum cannot see. The sum is a
likelihood in half nats a pixel, less constants. Unlike the usual alternation between picture and kernel, it
does not favour "no blur", and rival kernels can be compared by it.
"""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from frenet.blur.spectra import power
from frenet.estimate.polish.band import WIDEST, Band, band_of
from frenet.estimate.polish.evidence import gradient_spectra
from frenet.fusion import fused, summed

_FLAT = 0.03
"""Squared gradients below this share of their mean all count as flat."""


@dataclass(frozen=True)
class Outlook:
    """How closely the kernel's spectrum is read. A looser reading has fewer local minima."""

    floor: float = 3e-4
    """The power that a kernel passes at its zeros."""
    kept: float = WIDEST
    """The share of each axis's frequencies that is read."""
    stiffness: float = 1.0
    """How firmly a region's own spectrum is held to the usual one, which leaves more to the kernel."""
    sparsity: float = 1.5
    """The weight of the sparse-gradient term."""


@lru_cache(maxsize=16)
def _newton(band: Band, level: int, stiffness: float) -> tuple[Tensor, Tensor]:
    """The ridge on the coefficients of a scene, and the matrix of a damped Newton step on them."""
    ridge = torch.tensor(band.stiffness(level))
    ridge[:-3] *= stiffness
    scene, grain = (((b * band.weight.flatten()) @ b.T / band.size).cpu() for b in (band.scenes, band.grains))
    curvature = torch.block_diag(scene, 0.25 * grain) + (2 * ridge + 2e-4).diag()
    return ridge.to(band.device), 0.6 * curvature.inverse().to(band.device)


_power = fused(power)


@fused
def _whittle(
    passed: Tensor,
    floor: float,
    log_amplitude: Tensor,
    log_noise: Tensor,
    roughness: Tensor,
    weight: Tensor,
    energy: Tensor,
) -> tuple[Tensor, ...]:
    """The misfit and the noise's share of it, then what the other passes need of each frequency."""
    amplitude, noise = log_amplitude.exp(), log_noise.exp() * roughness
    variance = (passed + floor) * amplitude * amplitude + noise
    precision = 1 / variance
    surprise, noisy = energy * precision, noise * precision
    misfit = summed(variance.log() * weight + surprise)
    return misfit, summed(noisy * weight), amplitude, amplitude * precision, noisy, weight - surprise


@fused
def _restored(blur: Tensor, gain: Tensor, down: Tensor, across: Tensor) -> list[Tensor]:
    """The whitened Wiener estimate of the gradients."""
    inverse = blur.conj() * gain
    return [down * inverse, across * inverse]


@fused
def _strength(down: Tensor, across: Tensor) -> Tensor:
    return summed(down.square() + across.square())


@fused
def _sparsity(
    down: Tensor, across: Tensor, scale: Tensor, inner: Tensor
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """How much sparser than Gaussian the gradients are, and the two parts of its derivative."""
    padded = (down.square() + across.square()) * scale + _FLAT
    pull = inner / padded
    return summed(padded.log() * inner), summed(pull), [down * pull, across * pull]


@fused
def _pulled_back(
    pull_down: Tensor,
    pull_across: Tensor,
    down: Tensor,
    across: Tensor,
    blur: Tensor,
    gain: Tensor,
    share: Tensor,
    offset: Tensor,
    scale: Tensor,
) -> tuple[Tensor, Tensor]:
    """The sparsity's derivative by the blur, and by the log of the gain."""
    own = blur * (gain * offset * (power(down) + power(across)))
    back = (pull_down.conj() * down + pull_across.conj() * across - own) * (scale * share * gain)
    return back, back.real * blur.real + back.imag * blur.imag


@fused
def _by_model(
    slack: Tensor,
    along: Tensor,
    noisy: Tensor,
    amplitude: Tensor,
    gain: Tensor,
    reward: Tensor,
    weight: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """The derivatives by the log spectrum of the scene and of the noise, and by the power passed."""
    by_variance = slack + reward * weight * noisy - along
    by_spectrum = by_variance * (1 - noisy) + 0.5 * along
    return by_spectrum, (by_variance - reward * weight) * noisy, by_variance * amplitude * gain


@fused
def _by_blur(back: Tensor, blur: Tensor, by_power: Tensor) -> Tensor:
    return back + blur * (2 * by_power)


class Likelihood:
    """Over B×(H+1)×(W+1) regions of luminance, on their device. Kernels and results are on the CPU."""

    def __init__(self, regions: Tensor, clipped: Tensor, level: int, notched: bool) -> None:
        self.regions, self.shape = regions, (regions.shape[1] - 1, regions.shape[2] - 1)
        self._spectra, self._level = gradient_spectra(regions, clipped, notched), level
        self._clipped, self._notched = clipped, notched
        self._bands: dict[float, tuple[Band, Tensor, Tensor]] = {}

    def of(self, regions: Tensor) -> "Likelihood":
        """Of the same regions with other values."""
        return Likelihood(regions, self._clipped, self._level, self._notched)

    def powers(self) -> Tensor:
        """The half power spectra of the regions' gradients."""
        return power(self._spectra)

    def _within(self, kept: float) -> tuple[Band, Tensor, Tensor]:
        """A band, and in it the regions' weighted power and their two gradients."""
        if kept not in self._bands:
            band = band_of(self.shape, kept, self.regions.device)
            seen = band.of(self._spectra)
            self._bands[kept] = band, (power(seen) + 1e-6) * band.weight, band.slopes[:, None] * seen
        return self._bands[kept]

    def first_scenes(self, kernels: Tensor) -> Tensor:
        """The coefficients of each region's spectrum and noise, roughly fitted under these kernels."""
        band, energy, _ = self._within(WIDEST)
        scenes = energy.new_zeros(len(kernels), len(band.scenes) + len(band.grains))
        low, high = band.roughness < 1, band.roughness > 3
        passed = (_power(band.transfer(kernels)) + 1e-3) * band.weight
        scenes[:, 0] = ((energy * low).sum((1, 2)) / (passed * low).sum((1, 2))).log()
        noise = (energy * high).sum((1, 2)) / (2 * band.weight * band.roughness * high).sum()
        scenes[:, -1] = noise.log()
        return scenes

    def __call__(self, kernels: Tensor, scenes: Tensor, outlook: Outlook) -> tuple[Tensor, Tensor, Tensor]:
        """Each region's misfit, its derivative by the kernel, and the scenes after a Newton step."""
        band, energy, gradients = self._within(outlook.kept)
        blur = band.transfer(kernels)
        ridge, newton = _newton(band, self._level, outlook.stiffness)
        (down, across), pixels = band.smear, band.inner.numel()
        misfit, noise, amplitude, gain, noisy, slack = _whittle(
            down @ (_power(blur) @ across.T),
            outlook.floor,
            (scenes[:, :-3] / 2 @ band.scenes).view(blur.shape),
            (scenes[:, -3:] @ band.grains).view(blur.shape),
            band.roughness,
            band.weight,
            energy,
        )
        edges = torch.fft.irfft2(_restored(blur, gain, *gradients), band.grid, norm="forward")
        scale = pixels / (_strength(*edges) + 1e-6)
        sparsity, pull, pulls = _sparsity(*edges, scale, band.inner)
        sparsity, signal = sparsity / pixels - 0.15, outlook.sparsity - noise * (outlook.sparsity / band.size)
        misfit = (misfit / band.size + signal * sparsity).flatten() + scenes.square() @ ridge

        # The derivatives, written out: they cost a fraction of what autograd's would.
        back, along = _pulled_back(
            *torch.fft.rfft2(pulls),
            *gradients,
            blur,
            gain,
            band.share,
            pixels - _FLAT * pull,
            2 * signal * scale,
        )
        by_spectrum, by_noise, by_passed = _by_model(
            slack, along, noisy, amplitude, gain, outlook.sparsity * sparsity, band.weight
        )
        by_kernels = band.taps(_by_blur(back, blur, down.T @ (by_passed @ across)), kernels.shape[-1])
        by_scenes = torch.cat(
            [by_spectrum.flatten(1) @ band.scenes.T, by_noise.flatten(1) @ band.grains.T], 1
        )
        change = (by_scenes / band.size + 2 * ridge * scenes) @ newton
        scenes = scenes - change / (change.abs().amax(1, keepdim=True) / 0.6).clamp(min=1)
        return misfit.cpu(), by_kernels.cpu(), scenes
