"""Mending the pixels that a file marks as bad. Deblurring would spread each over hundreds of good ones."""

import itertools

import numpy as np
from numpy.typing import NDArray

from frenet.frame import Counts

_REACH = 2  # any 5×5 window of a Bayer or X-Trans mosaic holds the colour of its centre again
_PASSES = 4  # each eats further into a cluster


def mend(mosaic: Counts, bad: NDArray[np.bool_], pattern: str) -> bool:
    """Fill the `bad` pixels in place from their nearest good ones of the same colour. False if some are left.

    `pattern` is the mosaic's square cell, row by row.
    """
    side = round(len(pattern) ** 0.5)
    cell = np.reshape([ord(letter) for letter in pattern], (side, side))
    good = np.pad(~bad, _REACH)
    ys, xs = np.nonzero(bad)
    for _ in range(_PASSES):
        total, weights = np.zeros((2, len(ys)))
        own = cell[ys % side, xs % side]
        for down, across in itertools.product(range(-_REACH, _REACH + 1), repeat=2):
            y, x = ys + down, xs + across
            usable = good[y + _REACH, x + _REACH] & (cell[y % side, x % side] == own)
            weight = 1 / max(1, down**2 + across**2) ** 2
            total[usable] += weight * mosaic[y[usable], x[usable]]
            weights[usable] += weight
        done = weights > 0
        if not done.any():
            break
        values = total[done] / weights[done]
        mosaic[ys[done], xs[done]] = values if mosaic.dtype.kind == "f" else np.rint(values)
        good[ys[done] + _REACH, xs[done] + _REACH] = True
        ys, xs = ys[~done], xs[~done]
    return not len(ys)
