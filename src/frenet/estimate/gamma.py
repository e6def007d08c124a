"""The tone curve of a picture that states none. Blur adds up in linear light, and so shows what that is."""

import math

from frenet.blur.shake import Shake
from frenet.colour import encode_srgb
from frenet.estimate.polish import fit_at
from frenet.estimate.polish.likelihood import Likelihood
from frenet.estimate.polish.poses import Fit
from frenet.estimate.polish.regions import Luminance

_GAMMAS = (1.0, 1.5)
"""Curves steeper than sRGB's are left out: even where one fits, it restores no better."""
_TAPS, _SMALLEST = 5, 96
"""The least length and side of the level that is read. At a finer one, the kernel's error decides."""
_MARGIN = 0.03
"""In the misfit's units, by which another curve must beat sRGB's. Below it, noise decides."""


def likeliest_gamma(light: Luminance, shake: Shake, length: float) -> float | None:
    """The curve under which the shake beats a steady camera by most. None is sRGB's, as in `light`."""
    level = int(math.log2(max(min(length / _TAPS, min(light.size) / _SMALLEST), 1)))
    fit = fit_at(light, level, shake, length)

    def evidence(likelihood: Likelihood) -> float:
        steady, shaken = (
            Fit(likelihood, fit.places, each, rolls=False) for each in (Shake.still(), fit.shake)
        )
        return float((steady.misfits - shaken.misfits).mean())

    values = encode_srgb(fit.likelihood.regions).clamp(min=0)
    found: dict[float | None, float] = {
        gamma: evidence(fit.likelihood.of(values**gamma)) for gamma in _GAMMAS
    }
    found[None] = evidence(fit.likelihood) + _MARGIN
    return max(found, key=found.__getitem__)
