"""Where light far above the clip level defeats a deconvolution, the photo is kept as it was."""

import torch
from torch import Tensor
from torch.nn import functional

from frenet.encoding import Encoding

_CELL = 8
"""The side of a mask's cell, in sensor pixels."""
_RIPPLE, _RING = 0.25, 0.5
"""How far below black, as a share of white, a deconvolution may swing, and where it is given up."""


def _spread(mask: Tensor, pixels: float) -> Tensor:
    radius = round(pixels / _CELL)
    mask = functional.max_pool2d(mask, (2 * radius + 1, 1), 1, (radius, 0))
    return functional.max_pool2d(mask, (1, 2 * radius + 1), 1, (0, radius))


def _enlarged(mask: Tensor, planes: Tensor, cell: int) -> Tensor:
    mask = functional.interpolate(mask[None], scale_factor=_CELL // cell, mode="bilinear")[0]
    return mask[:, : planes.shape[1], : planes.shape[2]]


def safeguard(result: Tensor, photo: Tensor, mild: Tensor, encoding: Encoding, length: float) -> Tensor:
    """`result`, faded back to `photo` around dark rings and inside blown highlights."""
    if float(mild.min()) < -_RIPPLE:
        depth = functional.max_pool2d(-mild.amin(0, keepdim=True), _CELL, ceil_mode=True)
        rings = _spread(((depth - _RIPPLE) / (_RING - _RIPPLE)).clamp(0, 1), _CELL + 1.5 * length)
        rings = functional.avg_pool2d(rings, 3, 1, 1, count_include_pad=False)
        result = result.lerp(photo, _enlarged(rings, photo, encoding.cell))
    if (full := encoding.full(photo)).any():
        # Blur spreads a highlight by half its length at most: what lies deeper was blown all along.
        unclipped = functional.max_pool2d((~full).float(), _CELL // encoding.cell, ceil_mode=True)
        rim = _enlarged(_spread(unclipped, length / 2), photo, encoding.cell)
        restored = photo.lerp(result, rim)
        # Where every colour was blown, dimming some and not others would tint it.
        blown = (restored >= 0.96 * photo) | full.all(0)
        result = torch.where(full, torch.where(blown, photo, restored), result)
    return result
