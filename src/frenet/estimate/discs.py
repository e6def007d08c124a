"""The disc of a missed focus, by a search over its radius."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import torch

from frenet.blur.kernels import disc
from frenet.blur.operator import CENTRE, Operator, Uniform
from frenet.estimate.polish.likelihood import Outlook
from frenet.estimate.polish.regions import Luminance
from frenet.estimate.trial import MISPLACED, Trial, levels

ROUND = Outlook(floor=0.002, stiffness=30, sparsity=0)
"""A disc dims all directions alike, as a soft scene does, so the scene's spectrum must be held firmly.
Otherwise a disc of 0.55 times the radius, which shares a ring of zeros with it, fits as well."""

_RADII = [1.2 * 1.12**step for step in range(19)]
"""In taps. A ring is still seen with a radius that is half a step off."""
_SHOWN = 3.2
"""A disc with a smaller radius in taps is left to the next finer level."""
_REGRET = 0.4
"""The most that one window counts against a radius, since it may lie at another distance."""
_CLEAR = 0.07
"""Shaken and sharp windows reach half of this in `zeros`, and defocused ones several times it."""
_LENS = 2
"""A smaller radius, in sensor pixels, is the softness of any lens."""
_ROUND_PATH = 0.45
"""A path with less spread across than this share of that along it is not a disc mistaken for a shake."""
_SHORTEST, _TAPS, _NEAR = 4, 7, (0.55, 1.5)
"""Of a path that may be a disc: its least length in pixels and in taps, and the diameter over its length."""


class Disc(NamedTuple):
    radius: float
    """In sensor pixels."""
    trial: Trial
    """Where it was found."""
    zeros: float
    """Its evidence over discs with `MISPLACED` zeros."""

    @property
    def clear(self) -> bool:
        return self.zeros >= _CLEAR and self.radius >= _LENS

    def operator(self) -> Uniform:
        return Uniform.of(disc(self.radius))

    def lead_over(self, rival: Operator) -> float:
        trial = self.trial
        ours, theirs = (trial.evidence(trial.kernels(each), ROUND) for each in (self.operator(), rival))
        return float((ours - theirs) @ trial.shares)


def _best(trial: Trial, radii: list[float]) -> Disc:
    evidence = cache(lambda radius: trial.evidence(disc(radius), ROUND))
    most = torch.stack([evidence(radius) for radius in radii]).amax(0).clamp(min=0)

    def score(radius: float) -> float:
        return float((evidence(radius) - most).clamp(min=-_REGRET) @ trial.shares)

    radius = max(radii, key=score)
    for step in (1.04, 1.02):
        radius = max(radius, radius * step, radius / step, key=score)
    zeros = score(radius) - max(score(factor * radius) for factor in MISPLACED)
    return Disc(radius * 2**trial.level, trial, zeros)


def likeliest_disc(trials: Iterable[Trial], fits: Callable[[float], bool]) -> Disc | None:
    """Among those whose diameter in sensor pixels `fits`. `trials` run from coarse to fine."""
    found = None
    for trial in trials:
        if radii := [radius for radius in _RADII if fits(2 * radius * 2**trial.level)]:
            found = _best(trial, radii)
            if found.radius >= _SHOWN * 2**trial.level:
                break
    return found


def could_be_disc(path: Operator, length: float) -> bool:
    offsets = path.centred().offsets(CENTRE)[0]
    across, along = torch.linalg.eigvalsh((offsets.T * path.weights) @ offsets).tolist()
    return length >= _SHORTEST and across >= _ROUND_PATH**2 * along


def disc_near(light: Luminance, length: float) -> Disc | None:
    """The likeliest of about this diameter, which takes a fraction of the time of a whole search."""
    level = next(level for level in levels(light) if level == 0 or length / 2**level >= _TAPS)
    return likeliest_disc(
        [Trial.of_frame(light, level)], lambda width: _NEAR[0] <= width / length <= _NEAR[1]
    )
