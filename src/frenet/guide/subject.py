"""Finding a subject that the blur spared, as in a panned photo. A deconvolution would ruin it.

The search reads a few large regions, in which a sharp subject is mixed with its streaked background.
This reads many small windows, and asks of each only whether it has fine detail along the streaks.
"""

import math

import torch

from frenet.blur.shake import Shake, transfer
from frenet.blur.spectra import frequencies, gradient_power, power, taper
from frenet.estimate.polish.regions import Pyramid

_SIDE, _WINDOWS = 48, 24
"""The side of a window, and how many at most lie along each axis."""
_SHARP, _UNEXPECTED = 0.15, 3
"""A sharp window has this share of a usual photo's fine detail, and this many times what the blur allows."""
_OUTSTANDING = 10
"""It also has this many times the median window's, or it could be noise."""


def sharp_share(pyramid: Pyramid, shake: Shake, length: float, direction: float) -> float:
    """The share of the frame that is too sharp to have had this shake, which is in the frame's pixels."""
    level, shape = max(1, int(math.log2(length / 8))), (_SIDE, _SIDE)
    if min(pyramid.shape(level)) < 2 * _SIDE:
        return 0
    luminance, clipped, places = pyramid.windows(level, _SIDE, _WINDOWS)
    (down, right), angle = frequencies(shape, luminance.device), math.radians(direction)
    along = right * math.cos(angle) - down * math.sin(angle)
    across = right * math.sin(angle) + down * math.cos(angle)
    peaks = along.new_tensor([1.6, min(max(2.5 * 2**level / length, 0.2), 0.5)])[:, None, None]
    bands = ((along / peaks) ** 4 * (-(2 * along**2 + across**2) / peaks**2).exp()).flatten(1)

    fade = taper(shape, _SIDE / 2, luminance.device)
    means, full = ((part * fade).mean((1, 2)) / fade.mean() for part in (luminance, clipped))
    seen = power(torch.fft.rfft2((luminance - means[:, None, None]) * fade))
    usual = 1 / (gradient_power(shape, luminance.device) + 1e-3)
    passed = power(transfer(shake.scaled(0.5**level).kernels(places, _SIDE - 1).to(usual.device), shape))
    bands /= (bands @ usual.flatten())[:, None]
    (fine, coarse), (fine_passed, coarse_passed) = (
        bands @ part.flatten(1).T for part in (seen, usual * passed)
    )

    contrast = fine / (means.clamp(min=0) + 0.1 * means.mean().abs() + 1e-9)
    sharp = fine > coarse * (_UNEXPECTED * fine_passed / coarse_passed).clamp(min=_SHARP)
    # The trails of clipped lights have sharp ends.
    return float((sharp & (contrast > _OUTSTANDING * contrast.median()) & (full < 0.002)).float().mean())
