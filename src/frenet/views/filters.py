"""The fixed filters that make a network's input from B×1×H×W windows of a grey view."""

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.kernels import transfer
from frenet.blur.spectra import gradient_power, power, taper

_MARGIN = 16


def gradients(windows: Tensor) -> Tensor:
    """B×2×H×W forward differences, down and across."""
    down, across = windows.diff(dim=2), windows.diff(dim=3)
    return torch.cat([functional.pad(down, (0, 0, 0, 1)), functional.pad(across, (0, 1))], 1)


def contrast_gain(slopes: Tensor) -> Tensor:
    """What evens out `gradients`, so that a few bright edges do not outvote the rest."""
    energy = functional.avg_pool2d(slopes.square().mean(1, keepdim=True), 8)
    energy = functional.avg_pool2d(functional.pad(energy, (1,) * 4, "replicate"), 3, 1)
    gain = (energy + 0.1 * energy.mean((2, 3), keepdim=True) + 1e-6).rsqrt()
    return functional.interpolate(gain, scale_factor=8, mode="bilinear")


def deconvolved(windows: Tensor, kernels: Tensor, penalties: tuple[float, ...]) -> Tensor:
    """Each channel of B×C×H×W windows through a Wiener filter with its own gradient penalty."""
    padded = functional.pad(windows, (_MARGIN,) * 4, "replicate")
    shape, means = (padded.shape[2], padded.shape[3]), padded.mean((2, 3), keepdim=True)
    blur = transfer(kernels, shape)[:, None]
    penalty = windows.new_tensor(penalties)[:, None, None] * gradient_power(shape, windows.device)
    seen = torch.fft.rfft2((padded - means) * taper(shape, _MARGIN, windows.device))
    sharp = torch.fft.irfft2(seen * blur.conj() * (power(blur) + penalty + 1e-5).reciprocal(), shape)
    return sharp[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN] + means


def compressed(maps: Tensor) -> Tensor:
    """The inverse hyperbolic sine, several times as fast as PyTorch's own on a CPU."""
    maps = maps.clamp(min=-100)
    return (maps + (maps.square() + 1).sqrt()).log()
