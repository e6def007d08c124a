"""What must be measured in a RAW frame because its file does not say, or says wrongly."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from frenet.formats.colour import Balance, balance_of
from frenet.frame import Counts, Frame, RawFrame, RgbFrame, normalise

_SAMPLES = 400_000
_SHARP_BAND = 0.004  # narrower than the shot noise of unclipped highlights
_SOFT_BAND = 0.015  # some sensors clip at a level that differs from pixel to pixel
_HOT_PIXELS = 16
_BRIGHT = 0.7  # no sensor clips lower
_FEWEST_TIES = 4


def measured[AnyFrame: (RawFrame, RgbFrame)](frame: AnyFrame, balance: Balance | None) -> AnyFrame:
    """The frame with its clip levels, and with `balance`, or failing that one estimated from its pixels."""
    samples = list(normalise(sparse_counts(frame, _SAMPLES), frame.levels))
    tops = [float(plane.max(initial=0)) for plane in samples]
    plateaus = _plateaus([plane[plane > _BRIGHT] for plane in samples])
    # One converter serves all colours, so a plane that shows no clipping would clip where the others do.
    likely = min(1.0, max((level for level in plateaus if level), default=1.0))
    floating = frame.counts()[0].dtype.kind == "f"  # a merged exposure goes on far above white
    clip = [
        level or (max(top, likely) if floating else min(1.0, max(top, likely)))
        for level, top in zip(plateaus, tops, strict=True)
    ]
    return replace(frame, saturation=tuple(clip), balance=balance or _grey_world(samples, clip))


def seen_white(planes: list[Counts], black: list[float], white: float) -> float:
    """`white`, or the lower count at which the first of these planes is seen to clip.

    Every pixel is looked at, as a lamp may cover only a few.
    """
    bright = [
        plane[plane > int(low + _BRIGHT * (white - low))] for plane, low in zip(planes, black, strict=True)
    ]
    levels = _plateaus(
        [normalise([each[None]], [(low, white)]).ravel() for each, low in zip(bright, black, strict=True)]
    )
    found = [low + level * (white - low) for level, low in zip(levels, black, strict=True) if level]
    if not found:
        # Noise scatters unclipped highlights, so a few that share the top count have hit a ceiling.
        top = max(int(each.max(initial=0)) for each in bright)
        ties = sum(np.count_nonzero(each == top) for each in bright)
        near = sum(np.count_nonzero(each > top - 5 * _SHARP_BAND * white) for each in bright) - ties
        found = [top] if ties >= _FEWEST_TIES + near else []
    return float(min(white, round(min(found, default=white))))


def sparse_counts(frame: Frame, about: int) -> list[Counts]:
    """For each plane, the samples on one even grid."""
    counts = frame.counts()
    height, width = min(c.shape[0] for c in counts), min(c.shape[1] for c in counts)
    step = max(1, round((height * width / about) ** 0.5))
    return [plane[:height:step, :width:step] for plane in counts]


def _plateaus(highlights: list[NDArray[np.float32]]) -> list[float | None]:
    """For each plane, the level at which it was seen to clip."""
    soft = [_pile(values, _SOFT_BAND) for values in highlights]
    # An evenly lit wall makes a soft pile too, but at a different level in each colour.
    red_or_blue = [level for level in (soft[0], soft[-1]) if level and len(soft) > 1]
    if any(soft[1] and abs(soft[1] - level) < _SOFT_BAND / 2 for level in red_or_blue):
        return soft
    return [_pile(values, _SHARP_BAND) for values in highlights]


def _pile(values: NDArray[np.float32], band: float) -> float | None:
    """The foot of the pile that the brightest values form, if they do. Unclipped light thins out instead."""
    if len(values) < 3 * _HOT_PIXELS:
        return None
    top = np.partition(values, -_HOT_PIXELS)[-_HOT_PIXELS]
    pile = values[values > top - band]
    below = np.count_nonzero(values > top - 5 * band) - len(pile)
    piled = len(pile) >= 3 * _HOT_PIXELS + below
    return float(np.quantile(pile, 0.2, method="lower")) if piled else None


def _grey_world(samples: list[NDArray[np.float32]], clip: list[float]) -> Balance:
    if len(samples) < 3:
        return 1, 1, 1
    usable = np.all([plane < 0.98 * level for plane, level in zip(samples, clip, strict=True)], axis=0)
    sums = np.array([samples[index][usable].sum(dtype=np.float64) for index in (0, 1, -1)])
    if sums.min() <= 0:
        return 1, 1, 1
    # The limits span candlelight to blue shade; past them it is the scene that is coloured.
    return balance_of((sums[1] / sums).clip(0.5, 5)) or (1, 1, 1)
