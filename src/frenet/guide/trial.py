"""A trial deconvolution of the measured regions. A wrong kernel asks for light that no scene could give."""

from typing import NamedTuple

import torch

from frenet.blur.spectra import frequencies, taper
from frenet.estimate.polish.poses import Fit
from frenet.solve.wiener import wiener


class Trial(NamedTuple):
    ringing: float
    """How far it drives the light below zero, as a share of all that it changes."""
    steepness: float
    """Its steepest slopes along the blur, as a share of the brightest light.

    A scene's long straight lines can pass for a blur. The edges that cross them were sharp already, and come
    out steeper than a step from black to white could be.
    """


def trial(fit: Fit) -> Trial:
    seen, shape = fit.likelihood.regions[:, :-1, :-1], fit.likelihood.shape
    fade, nowhere = taper(shape, 24, seen.device), torch.zeros_like(seen, dtype=torch.bool)
    faded = seen.mean((1, 2), keepdim=True).lerp(seen, fade)
    restored = wiener(faded[:, None], fit.kernels().to(seen.device), nowhere, nowhere, bayer=False)[0][:, 0]
    below, change = (
        (fade * part).square().mean((1, 2)) for part in (restored.clamp(max=0), restored - faded)
    )

    down, right = frequencies(shape, seen.device)
    angles = fit.shake.extents(fit.places)[1].deg2rad().to(seen.device)[:, None, None]
    derivative = 1j * (right * angles.cos() - down * angles.sin()) * (-0.3 * (down**2 + right**2)).exp()
    slopes = torch.fft.irfft2(torch.fft.rfft2(restored) * derivative, shape).abs() * fade**4
    steepest = slopes.flatten(1).topk(1 + fade.numel() // 1000).values[:, -1]
    return Trial(
        float((below / (change + 1e-12)).mean().sqrt()), float(steepest.mean() / (seen.max() + 1e-9))
    )
