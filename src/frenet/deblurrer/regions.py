"""Corrections that apply to boxes of a frame, and fade out towards their edges."""

from collections.abc import Callable, Sequence
from numbers import Integral

import numpy as np
import torch
from numpy.typing import NDArray

from frenet.blur.spectra import ramp
from frenet.errors import FrenetError
from frenet.frame import Frame, Window, overlap
from frenet.judge.verdict import Blur
from frenet.limits import check_region_size
from frenet.progress import Progress, stage

_FEATHER, _FEATHERS = 1 / 24, (6, 64)
"""A correction fades in over this share of its box's shorter side, within these bounds in sensor pixels."""


def checked(frame: Frame, region: Window) -> Window:
    """A caller's region, cut off where it overhangs the frame, as a crop is."""
    if np.shape(region) != (4,) or not all(isinstance(value, Integral) for value in region):
        raise FrenetError(f"a region is four whole numbers (top, left, height, width), not {region!r}")
    top, left, height, width = given = int(region[0]), int(region[1]), int(region[2]), int(region[3])
    check_region_size(width, height)
    if min(top, left) < 0 or not (inside := overlap(given, (0, 0, *frame.size))):
        raise FrenetError(f"the region {given} starts outside the frame, whose size is {frame.size}")
    check_region_size(inside[3], inside[2])
    return inside


def _weights(blur: Blur) -> list[NDArray[np.float32]]:
    """For the rows and the columns of a blur's window. At the frame's own edge there is no seam to hide."""
    window, axes = blur.window, []
    rise = float(np.clip(_FEATHER * min(window[2:]), *_FEATHERS))
    for start, length, whole in zip(window[:2], window[2:], blur.size, strict=True):
        weights = ramp(length, rise, torch.device("cpu")).numpy()
        if start == 0:
            weights[: length // 2] = 1
        if start + length == whole:
            weights[length // 2 :] = 1
        axes.append(weights)
    return axes


def patched(
    frame: Frame,
    blurs: Sequence[Blur],
    window: Window,
    restore: Callable[[Blur, Window, Progress], Frame],
    progress: Progress,
) -> Frame:
    """A window of the frame, with each blur's part from `restore(blur, part, progress)`.

    Every part is restored from the original. Where boxes overlap, the smaller one covers the larger.
    """
    result = frame.crop(*window)
    result = result.with_samples(result.samples.copy())
    ordered = sorted(blurs, key=lambda blur: (-blur.window[2] * blur.window[3], blur.window))
    for index, blur in enumerate(ordered):
        box = blur.window_in(frame.corner)
        if not (part := overlap(box, (*window[:2], *result.size))):
            continue
        report = stage(progress, index / len(ordered), (index + 1) / len(ordered))
        new = np.atleast_3d(restore(blur, part, report).samples)
        old = np.atleast_3d(result.crop(part[0] - window[0], part[1] - window[1], *part[2:]).samples)
        rows, columns = _weights(blur)
        columns = columns[part[1] - box[1] :][: part[3], None]
        # Row by row, since a box may be as large as the frame.
        for before, after, weight in zip(old, new, rows[part[0] - box[0] :], strict=False):
            blended = before + weight * columns * (after.astype(np.float32) - before)
            before[...] = blended if before.dtype.kind == "f" else np.rint(blended)
    progress(1)
    return result
