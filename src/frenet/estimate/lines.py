"""The straight smear of a moving subject. The cepstrum proposes lines, and the likelihood chooses."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.kernels import line
from frenet.blur.operator import Uniform
from frenet.blur.spectra import gradient_power
from frenet.estimate.trial import MISPLACED, Trial

_SHORTEST, _HANDED_ON = 3.5, 12
"""In taps: the shortest line that is sought at full size, and on a reduced level."""
_LONGEST = 0.38
"""The longest line that a window shows, as a share of its side."""
_PROPOSALS = 5
_HOPELESS = -0.03
"""Refining does not lift a line's `zeros` from below this to above 0."""
_FLOOR = 0.01
"""The share of a window's mean power below which its spectrum is taken for noise."""


class Line(NamedTuple):
    down: float
    across: float
    """Both in sensor pixels."""
    trial: Trial
    """Where it was found."""
    support: float
    zeros: float
    """Its support over lines with `MISPLACED` zeros."""

    @property
    def length(self) -> float:
        return math.hypot(self.down, self.across)

    def operator(self) -> Uniform:
        return Uniform.of(line(self.down, self.across))


def _proposals(trial: Trial, fits: Callable[[float], bool]) -> list[list[int]]:
    """A line's spectrum has evenly spaced zeros, which make a dip in the cepstrum at the line's own lag."""
    powers, shape = trial.likelihood.powers().cpu(), trial.likelihood.shape
    logs = (powers + _FLOOR * powers.mean((1, 2), keepdim=True) + 1e-12).log()
    logs = (logs - logs.mean((1, 2), keepdim=True)) * (-gradient_power(shape, powers.device) / 4).exp()
    reach = int(_LONGEST * min(shape))
    dips = -torch.fft.irfft2(logs).roll((reach, reach), (1, 2))[:, : 2 * reach + 1, : 2 * reach + 1]
    lags = torch.arange(-reach, reach + 1)
    down, across = torch.meshgrid(lags, lags, indexing="ij")
    lengths = torch.hypot(down.float(), across.float())
    # The scene's own spectrum fills the shortest lags.
    depth: Tensor = torch.tensordot(trial.shares, dips, 1) * (lengths / 10).clamp(max=1).sqrt()
    sought = (lengths >= (_HANDED_ON if trial.level else _SHORTEST)) & (lengths <= reach)
    depth = depth.masked_fill(~sought, -1)
    peaks = sought & (depth == functional.max_pool2d(depth[None], 3, 1, 1)[0]) & (down + across / 1000 > 0)
    found = torch.stack([down[peaks], across[peaks]], 1)[depth[peaks].argsort(descending=True)].tolist()
    return [lag for lag in found if fits(math.hypot(*lag) * 2**trial.level)][:_PROPOSALS]


def _rough(trial: Trial, fits: Callable[[float], bool]) -> Line | None:
    """The best of the proposals, to a whole tap."""
    lags = _proposals(trial, fits)
    return _assessed(trial, *max(lags, key=lambda lag: trial.support(line(*lag)))) if lags else None


def _assessed(trial: Trial, down: float, across: float) -> Line:
    """Of a line in taps."""
    own, *others = (trial.evidence(line(factor * down, factor * across)) for factor in (1, *MISPLACED))
    lead = (own - torch.stack(others).amax(0).clamp(min=0)) * (own > 0)
    zoom, support = 2**trial.level, float(own.clamp(min=0) @ trial.shares)
    return Line(down * zoom, across * zoom, trial, support, float(lead @ trial.shares))


def _refined(found: Line) -> Line:
    """By a pattern search, to a quarter of a tap."""
    trial, support = found.trial, cache(lambda *lag: found.trial.support(line(*lag)))
    y, x = found.down / 2**trial.level, found.across / 2**trial.level
    for step in (0.75, 0.5, 0.25):
        y = max(y, y + step, y - step, key=lambda each: support(each, x))
        x = max(x, x + step, x - step, key=lambda each: support(y, each))
    return _assessed(trial, y, x)


def likeliest_line(trials: Iterable[Trial], fits: Callable[[float], bool]) -> Line | None:
    """Among the lines whose length in sensor pixels `fits`."""
    rough = (_rough(trial, fits) for trial in trials)
    lines = (_refined(found) for found in rough if found and found.support > 0 and found.zeros > _HOPELESS)
    return max(lines, key=lambda found: found.zeros, default=None)
