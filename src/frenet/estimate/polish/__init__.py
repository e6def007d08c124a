"""The polish of a shake by maximum likelihood. The network finds a path; this makes it exact."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch

from frenet.blur.shake import Shake
from frenet.estimate.polish.likelihood import Outlook
from frenet.estimate.polish.poses import Fit
from frenet.estimate.polish.regions import Luminance
from frenet.estimate.polish.reshaping import evened
from frenet.threads import side_by_side

_SEARCHED, _POLISHED = 6 * 128**2, 14 * 128**2
"""Pixels in the regions of a rival descent, and in those of the final fit."""
_LARGE = 1200
"""A frame with a shorter side above this has enough evidence at half size."""
_SMALL = 300
"""A frame with a shorter side below this has too few regions to show a roll."""
_LOOSE = (Outlook(kept=0.625, floor=0.01), Outlook(floor=0.01))
_BOLD = tuple(Outlook(kept=kept, floor=0.003, stiffness=4, sparsity=0.9) for kept in (0.5, 0.625))
"""These leave more to the kernel, so they keep a faint tail that the exact likelihood would drop."""


def _level_for(light: Luminance, length: float) -> int:
    """For a long blur, a finer level would add more noise than detail."""
    level = int(math.log2(max(length / 28, 1)))
    return max(level, min(light.size) > _LARGE and length > 32)


def fit_at(light: Luminance, level: int, shake: Shake, length: float, pixels: int = _SEARCHED) -> Fit:
    """A fit that starts from a shake in sensor pixels."""
    taps = length / 2**level + 4
    side = 128 if taps < 14 else 160 if taps < 26 else 192 if taps < 40 else 256
    likelihood, places = light.regions(level, side, max(pixels // side**2, 5 + (pixels > _SEARCHED)))
    return Fit(likelihood, places, shake.scaled(0.5**level), len(places) >= 4 and min(light.size) > _SMALL)


def polished(light: Luminance, shake: Shake, length: float, rivals: Sequence[Shake] = ()) -> Shake:
    """The best of two descents from the shake and from each rival. All in sensor pixels."""
    level = _level_for(light, length)

    def descended(
        start: Shake, level: int, outlooks: tuple[Outlook, ...], thinning: float
    ) -> tuple[float, Shake]:
        fit = fit_at(light, level, start, length)
        for outlook in outlooks:
            fit.descend(1.25, thinning, outlook, steps=16)
        fit.descend(1, min(2.5 * thinning, 1))
        return fit.cost, fit.shake.scaled(2**level)

    def from_coarser(start: Shake) -> tuple[float, Shake]:
        for each in (level + 1, level):
            cost, start = descended(evened(start.scaled(0.5**level)).scaled(2**level), each, _LOOSE, 0.15)
        return cost, start

    light.prepare(level + 1)
    descents: list[Callable[[], tuple[float, Shake]]] = [
        *(partial(from_coarser, start) for start in (shake, *rivals)),
        *(partial(descended, start, level, _BOLD, 1.2) for start in (shake, *rivals)),
    ]
    ends = side_by_side(lambda descent: descent(), descents, torch.device("cpu"))
    fit = fit_at(light, level, min(ends, key=lambda end: end[0])[1], length, _POLISHED)
    for pace, thinning in ((1, 0.7), (1, 1.5), (0.5, 2)):
        fit.descend(pace, thinning)
    return fit.shake.scaled(2**level)
