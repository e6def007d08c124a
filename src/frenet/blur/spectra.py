"""Fixed arrays that the estimate and the Wiener filter share."""

from functools import lru_cache

import torch
from torch import Tensor


def frequencies(shape: tuple[int, int], device: torch.device) -> tuple[Tensor, Tensor]:
    """Radians per pixel down and across a half spectrum, as a column and a row."""
    down = torch.fft.fftfreq(shape[0], device=device)[:, None]
    return 2 * torch.pi * down, 2 * torch.pi * torch.fft.rfftfreq(shape[1], device=device)


@lru_cache(maxsize=8)
def gradient_power(shape: tuple[int, int], device: torch.device) -> Tensor:
    """The squared response of forward differences, over a half spectrum."""
    down, across = frequencies(shape, device)
    return 4 * (down / 2).sin() ** 2 + 4 * (across / 2).sin() ** 2


def power(spectra: Tensor) -> Tensor:
    return spectra.real.square() + spectra.imag.square()


def ramp(length: int, rise: float, device: torch.device) -> Tensor:
    """A window that climbs from 0 to 1 over `rise` pixels from each end. Overlapping ramps sum to one."""
    places = torch.arange(length, device=device) + 0.5
    return (torch.minimum(places, length - places) / rise).clamp(max=1).mul(torch.pi / 2).sin().square()


def taper(shape: tuple[int, int], rise: float, device: torch.device) -> Tensor:
    return ramp(shape[0], rise, device)[:, None] * ramp(shape[1], rise, device)


def notch_response(frequency: Tensor) -> Tensor:
    """Of `bayer_luminance`, along one axis."""
    return (10 + 8 * frequency.cos() - 2 * (2 * frequency).cos()) / 16
