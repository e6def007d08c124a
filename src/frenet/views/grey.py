"""A photo as one grey plane, tone-mapped, at any scale."""

import torch
from torch import Tensor
from torch.nn import functional

from frenet.encoding import Encoding, bayer_luminance

TOE = 0.05
"""Where the tone curve is known, (grey + TOE)² is proportional to light, plus a constant."""
_LUMA = (0.299, 0.587, 0.114)
"""JPEG's luma, which it stores at full size."""
_STRIP = 128


def _luminance(planes: Tensor, encoding: Encoding) -> Tensor:
    """Of a picture's own values, or of light held to the level at which green clips."""
    if encoding.kind != "srgb":
        planes = encoding.light(planes).clamp(max=min(encoding.clip) * encoding.peak)
    if encoding.kind == "bayer":
        return bayer_luminance(functional.pad(planes, (2,) * 4, "reflect"))[0]
    return planes[0] if len(planes) == 1 else torch.tensordot(planes.new_tensor(_LUMA), planes, 1)


def grey_view(planes: Tensor, encoding: Encoding, white: float | None = None) -> Tensor:
    """H×W sensor pixels from about 0 to 1. Linear light is exposed for `white`, or for its brightest part."""
    cell, height = encoding.cell, planes.shape[1]
    grey = planes.new_empty(height * cell, planes.shape[2] * cell)
    for top in range(0, height, _STRIP):  # In strips, whose temporaries stay in the processor's cache.
        above = min(top, 1)
        strip = _luminance(planes[:, top - above : top + _STRIP + 1], encoding)
        grey[top * cell : (top + _STRIP) * cell] = strip[above * cell : (above + _STRIP) * cell]
    if encoding.kind == "srgb":
        return grey
    white = white or max(float(functional.avg_pool2d(grey[None], 2).max()), 1e-6)
    return grey.clamp_(min=0).mul_((1 + 2 * TOE) / white).add_(TOE**2).sqrt_().sub_(TOE)


def resized(grey: Tensor, size: tuple[int, int]) -> Tensor:
    """...×H×W values at another size, without aliasing."""
    if grey.shape[-2:] == size:
        return grey
    flat = grey.reshape(1, -1, *grey.shape[-2:])
    return functional.interpolate(flat, size, mode="bicubic", antialias=True).view(*grey.shape[:-2], *size)
