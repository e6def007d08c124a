"""The search for a frame's shake, from coarse to fine.

The misfit has local minima, so where there is blur to find, several descents that start and read the
evidence in their own ways go down the pyramid together. They become one when they agree.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.shake import Shake, transfer
from frenet.blur.spectra import gradient_power, power
from frenet.estimate.polish.likelihood import Likelihood
from frenet.estimate.polish.poses import Fit
from frenet.estimate.polish.regions import Pyramid
from frenet.estimate.polish.reshaping import blob, evened
from frenet.guide.descents import POINTLIKE, TEMPERS, Temper
from frenet.guide.trial import trial
from frenet.progress import Progress, stage
from frenet.threads import side_by_side

_SMALLEST = 60
"""The shorter side of the coarsest level."""
_LARGE = 1200
"""A frame with a shorter side above this has enough evidence at half size."""
_SEARCHED, _POLISHED = 6 * 128**2, 14 * 128**2
"""Pixels in the regions of one level, and in those of the final fit."""


def likeness(one: Shake, other: Shake, places: Tensor) -> float:
    """One less two shakes' distance over the first's distance from no blur, at their best shifts."""
    side = 2 * max(one.reach(places), other.reach(places)) + 1
    shape, fine = (side + 15, side + 15), 4 * (side + 15)
    roughness = gradient_power(shape, places.device)
    a, b = (transfer(shake.kernels(places, side), shape) for shake in (one, other))
    scene = (-roughness / 2).exp() / (roughness + 0.01)
    weight = scene / ((power(a) + power(b)) / 2 + 0.02 * roughness + 1e-6)  # As in a deconvolved photograph.

    def peak(spectra: Tensor) -> Tensor:
        rows = functional.pad(torch.fft.fftshift(spectra.sum(0), 0), (0, 0, 0, fine - shape[0]))
        return torch.fft.irfft2(rows.roll(-(shape[0] // 2), 0), (fine, fine)).max()

    apart = peak(weight * (power(a) + power(b))) - 2 * peak(weight * a * b.conj())
    return float(1 - apart / (peak(scene * (power(a) + 1)) - 2 * peak(scene * a) + 1e-9))


def implausibility(length: float, shorter: int) -> float:
    """A cost on blurs that are long beside their frame, since a scene's own layout can pass for those."""
    return 1.5 * max(0, length - max(30, 0.04 * shorter)) / shorter


def _regions(
    pyramid: Pyramid, level: int, length: float, pixels: int, least: int
) -> tuple[Likelihood, Tensor]:
    side = 128 if length < 14 else 160 if length < 26 else 192 if length < 40 else 256
    return pyramid.regions(level, side, max(pixels // side**2, least))


def _starts(
    fits: dict[Temper, Fit], costs: dict[Temper, float], scarcity: float, fresh: Shake | None
) -> dict[Temper, Shake]:
    """Where the next level's descents begin, in its pixels. One that fell behind goes on from the best."""
    leader, starts = min(costs, key=costs.__getitem__), {}
    for temper in TEMPERS:
        close = costs.get(temper, math.inf) < costs[leader] + 0.06 * scarcity
        shake = fits[temper if close else leader].shake.scaled(2)
        if temper.start in ("own", "evened"):
            starts[temper] = shake if temper.start == "own" else evened(shake)
        elif temper.start == "reversed" and fits[leader].length > 5:  # It has the same spectrum.
            starts[temper] = evened(fits[leader].shake.scaled(-2))
        elif temper.start == "fresh" and fresh:
            starts[temper] = fresh
    return starts


def _race(
    starts: dict[Temper, Shake],
    begin: Callable[..., Fit],
    scarcity: float,
    steps: int,
    alone: bool,
    progress: Progress,
) -> dict[Temper, Fit]:
    """One level's descents. If the first goes `alone` and finds no blur, the rest are not needed."""
    fits = {}

    def run(temper: Temper, may_stop: bool = False) -> bool:
        fits[temper] = begin(starts[temper], seed=TEMPERS.index(temper))
        return temper.descend(fits[temper], scarcity, steps, may_stop)

    progress(0)
    if not (alone and run(TEMPERS[0], may_stop=True)):
        side_by_side([partial(run, temper) for temper in starts if temper not in fits], progress)
    return {temper: fits[temper] for temper in starts if temper in fits}


def _cost(fit: Fit, level: int, shorter: int, blur_size: float | None) -> float:
    if blur_size is None:
        return fit.cost + implausibility(fit.length * 2**level, shorter)
    return fit.cost + 0.2 * abs(math.log((fit.length + 1) / (blur_size / 2**level + 1)))


def _risk(fit: Fit) -> float:
    """Fur or grain can pass for a tail on the true blur. That fits a little better, but restores worse."""
    return 0.05 * math.log1p(fit.length) + max(0, trial(fit).ringing - 0.08)


def search(pyramid: Pyramid, blur_size: float | None, progress: Progress) -> tuple[Fit, int]:
    """The best fit, and the level of the pyramid in whose pixels it is."""
    shorter = min(pyramid.size)
    top, radius = min(max(int(math.log2(shorter / _SMALLEST)), 0), 4 + (shorter > 6000)), 0.7
    if blur_size is not None:
        top = min(top, max(round(math.log2(blur_size / 5)), 0))
        radius = max(radius, blur_size / 2**top / 6)
    starts, length = dict.fromkeys(TEMPERS[:4], fresh := blob(radius)), 0.0
    for level in range(top, -1, -1):
        likelihood, places = _regions(pyramid, level, length, _SEARCHED, least=5)
        rolls = len(places) >= 4 and shorter > 300
        scarcity = max(1, 8 * 128**2 / (len(places) * math.prod(likelihood.shape))) ** 0.5
        fits = _race(
            starts,
            partial(Fit, likelihood, places, rolls=rolls),
            scarcity,
            steps=16 if 4 < length < 28 else 12,  # The path takes its shape at these lengths.
            alone=scarcity < 1.5 and blur_size is None and length == 0,
            progress=stage(progress, (top - level) / (top + 2), (top - level + 1) / (top + 2)),
        )
        costs = {temper: _cost(fit, level, shorter, blur_size) for temper, fit in fits.items()}
        best = fits[min(costs, key=costs.__getitem__)]
        settled = best.length > 8 and best.core < 0.4 and scarcity < 1.5
        settled = settled and (len(fits) <= 2 or _confirmed(best, list(fits.values())))
        # For a long blur, a finer level would add more noise than detail.
        enough = 16 if level == 1 and shorter > _LARGE else 28
        if level == 0 or (best.length > enough and (settled or level == 1)):
            break
        length = 2 * best.length * (best.core < POINTLIKE)
        restart = fresh if blur_size is None and (level > 1 or best.length <= 5) else None
        starts = _starts(fits, costs, scarcity, restart)
        if settled:
            starts = {TEMPERS[0]: best.shake.scaled(2), TEMPERS[1]: evened(best.shake.scaled(2))}

    progress((top + 1) / (top + 2))
    if blur_size is None and best.core < POINTLIKE:
        best = fits[min(costs, key=lambda temper: costs[temper] + _risk(fits[temper]))]
    if best.core < POINTLIKE or blur_size is not None:
        best = Fit(*_regions(pyramid, level, best.length + 4, _POLISHED, least=6), best.shake, rolls)
        for pace, thinning in ((1, 0.7), (1, 1.5), (0.5, 2)):
            best.descend(pace, thinning)
    return best, level


def _confirmed(best: Fit, fits: list[Fit]) -> bool:
    return any(likeness(best.shake, fit.shake, fit.places[:4]) > 0.9 for fit in fits if fit is not best)
