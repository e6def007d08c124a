"""Whether lights far above the clip level are all over a frame."""

import math

from torch.nn import functional

from frenet.views.pyramid import Pyramid

_MANY = 0.002
"""A share of the cells."""
_BRIGHT, _DARK = 0.96, 0.7


def has_lamps(pyramid: Pyramid, length: float, share: float = _MANY) -> bool:
    """By the cells, about half the blur long, in which the view falls from white to half its light.

    An edge that lies across the blur stays so steep only on a light that was far brighter than white.
    """
    grey = pyramid.level(max(round(math.log2(max(length, 1) / 8)), 1))[None]
    brightest, darkest = (sign * functional.max_pool2d(sign * grey, 4, ceil_mode=True) for sign in (1, -1))
    return pyramid.clips and float(((brightest > _BRIGHT) & (darkest < _DARK)).float().mean()) > share
