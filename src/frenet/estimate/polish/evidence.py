"""What regions of a photo say about their blur: the spectra of their gradients, evened out."""

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.spectra import frequencies, gradient_power, notch_response, power, taper

RAMP = 24
"""Pixels over which a region fades out."""


def _windowed_gradients(regions: Tensor, clipped: Tensor) -> Tensor:
    """Gradients of unit power, less steep where a few bright edges would outvote the rest, or are clipped."""
    corner = regions[:, :-1, :-1]
    shape = corner.shape[1], corner.shape[2]
    gradients = torch.stack([regions[:, 1:, :-1] - corner, regions[:, :-1, 1:] - corner], dim=1)
    gradients /= gradients.abs().amax((1, 2, 3), keepdim=True) + 1e-12
    local = functional.avg_pool2d(gradients.square().mean(1, keepdim=True), 16, ceil_mode=True)
    local = functional.avg_pool2d(functional.pad(local, (1,) * 4, "replicate"), 3, 1)
    full = (20 * functional.avg_pool2d(clipped[:, None, :-1, :-1], 16, ceil_mode=True)).clamp(0, 1)
    gain = (local + 2 * local.mean((2, 3), keepdim=True) + 1e-9).rsqrt() * (1 - 0.9 * full)
    gradients *= functional.interpolate(gain, shape, mode="bilinear")
    gradients = (gradients - gradients.mean((2, 3), keepdim=True)) * taper(shape, RAMP, regions.device)
    return gradients * (gradients.square().mean((1, 2, 3), keepdim=True) + 1e-12).rsqrt()


def _tamed(spectra: Tensor) -> Tensor:
    """Half spectra without their narrow peaks and ridges.

    Long straight edges and repeating patterns put them there, and they could pass for blur.
    """

    def around(values: Tensor, radius: int) -> Tensor:
        mirror = values[..., 1 : radius + 1].flip(1, 2).roll(1, 1)
        values = torch.cat([mirror, values, values[..., -radius:]], dim=2)
        values = torch.cat([values[:, -radius:], values, values[:, :radius]], dim=1)
        return values.unfold(1, 2 * radius + 1, 1).mean(-1).unfold(2, 2 * radius + 1, 1).mean(-1)

    powers = power(spectra) + 1e-9
    usual = (
        1.8 * around(powers.log(), min(5, powers.shape[2] - 1)).exp()
    )  # A periodogram's mean over its geometric mean.
    return spectra * (2.7 * usual / around(powers, 1)).clamp(max=1).sqrt()


def gradient_spectra(regions: Tensor, clipped: Tensor, notched: bool) -> Tensor:
    """Half spectra of B×(H+1)×(W+1) luminance. `notched` says that it came from `bayer_luminance`."""
    shape, device = (regions.shape[1] - 1, regions.shape[2] - 1), regions.device
    axes = torch.stack(torch.broadcast_tensors(*frequencies(shape, device)))
    steps = ((1j * axes).exp() - 1) * (gradient_power(shape, device) + 1e-9).rsqrt()
    seen = (torch.fft.rfft2(_windowed_gradients(regions, clipped), norm="ortho") * steps.conj()).sum(1)
    if notched:
        seen = seen / (notch_response(axes[0]) * notch_response(axes[1])).clamp(min=0.2)
    return _tamed(seen)
