"""Kernels as square arrays, whose centre is the tap at side // 2."""

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.shake import transfer
from frenet.blur.spectra import gradient_power, power


def point(side: int, device: torch.device | str = "cpu") -> Tensor:
    """The kernel of no blur."""
    kernel = torch.zeros(side, side, device=device)
    kernel[side // 2, side // 2] = 1
    return kernel


def disc(radius: float) -> Tensor:
    """The kernel of a missed focus."""
    taps = torch.arange(-int(radius + 1), int(radius + 1) + 1.0)
    kernel = (radius + 0.5 - torch.hypot(taps[:, None], taps)).clamp(0, 1)
    return kernel / kernel.sum()


def recentred(kernels: Tensor) -> Tensor:
    """B×S×S kernels, each moved by whole taps until its centroid is at the centre."""
    count, side, _ = kernels.shape
    taps = torch.arange(side, device=kernels.device)
    down, across = (
        (kernels.sum(axis) * (taps - side // 2)).sum(1, keepdim=True).round().long() for axis in (2, 1)
    )
    rows, columns = (taps + down) % side, (taps + across) % side
    return kernels[
        torch.arange(count, device=kernels.device)[:, None, None], rows[:, :, None], columns[:, None]
    ]


def distance(kernels: Tensor, others: Tensor) -> Tensor:
    """From 0 to 1: the squared difference of kernels at their best shift, over the sum of their energies.

    Frequencies count roughly as they do in a deconvolved photograph. Shifts are in half taps.
    """
    side = 2 * ((3 * max(kernels.shape[-1], others.shape[-1]) + 3) // 4)
    shape, half = (side, side), side // 2
    roughness = gradient_power(shape, kernels.device)
    weight = (-roughness / 2).exp() * (roughness + 0.02).rsqrt() * (roughness > 0)
    ours, theirs = transfer(kernels, shape), transfer(others, shape)
    cross = weight * ours * theirs.conj()
    cross = torch.cat([functional.pad(cross[..., :half, :], (0, 0, 0, side)), cross[..., half:, :]], -2)
    shared = 4 * torch.fft.irfft2(cross, (2 * side, 2 * side)).amax((-2, -1))
    energy = torch.fft.irfft2((weight * (power(ours) + power(theirs))).to(cross.dtype), shape)[..., 0, 0]
    return (1 - 2 * shared / energy).clamp(min=0)
