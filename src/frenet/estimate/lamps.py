"""Whether a frame has so many lights far above the clip level that blur no longer adds up in it."""

from torch import Tensor
from torch.nn import functional

from frenet.encoding import Encoding

_MANY = 0.015
"""The share of cells from which the likelihood spoils more kernels than it mends."""


def has_lamps(planes: Tensor, encoding: Encoding, length: float) -> bool:
    """By the cells, a third of the blur long, in which a plane falls from its clip level to under half of it.

    An edge that lies across the blur stays so steep only on a light that was far brighter than white.
    """
    side = round(max(length / 3, 8) / encoding.cell)
    step = max(side // 4, 1)
    values = planes[:, ::step, ::step]
    brightest, darkest = (
        sign * functional.max_pool2d(sign * values, side // step, ceil_mode=True) for sign in (1, -1)
    )
    steep = encoding.full(brightest) & (darkest < 0.5 * encoding.levels(darkest))
    return float(steep.any(0).float().mean()) > _MANY
