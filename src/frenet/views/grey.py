"""A photo as one grey plane, tone-mapped, at any scale."""

from torch import Tensor
from torch.nn import functional

from frenet.encoding import Encoding, bayer_luminance

TOE = 0.05
"""Where the tone curve is known, (grey + TOE)² is proportional to light, plus a constant."""
_LUMA = (0.299, 0.587, 0.114)
"""JPEG's luma, which it stores at full size."""
_STRIP = 128


def luminance(planes: Tensor, encoding: Encoding) -> Tensor:
    """...×H×W, of a picture's own values, or of light held to the level at which green clips."""
    if encoding.kind != "srgb":
        planes = encoding.light(planes).clamp(max=min(encoding.clip) * encoding.peak)
    if encoding.kind == "bayer":
        planes = bayer_luminance(functional.pad(planes, (2,) * 4, "reflect"))
    if planes.shape[-3] == 1:
        return planes.squeeze(-3)
    red, green, blue = planes.unbind(-3)
    return (_LUMA[0] * red).add_(green, alpha=_LUMA[1]).add_(blue, alpha=_LUMA[2])


def exposed(light: Tensor, white: Tensor | float | None = None) -> Tensor:
    """...×1×H×W luminance, changed in place to a view in which `white`, or its brightest part, is about 1."""
    if white is None:
        white = functional.avg_pool2d(light, 2).amax((-2, -1), keepdim=True).clamp(min=1e-6)
    return light.clamp_(min=0).mul_((1 + 2 * TOE) / white).add_(TOE**2).sqrt_().sub_(TOE)


def grey_view(planes: Tensor, encoding: Encoding, white: float | None = None) -> Tensor:
    """H×W sensor pixels from about 0 to 1."""
    cell, height = encoding.cell, planes.shape[1]
    grey = planes.new_empty(height * cell, planes.shape[2] * cell)
    for top in range(0, height, _STRIP):  # In strips, whose temporaries stay in the processor's cache.
        above = min(top, 1)
        strip = luminance(planes[:, top - above : top + _STRIP + 1], encoding)
        grey[top * cell : (top + _STRIP) * cell] = strip[above * cell : (above + _STRIP) * cell]
    return grey if encoding.kind == "srgb" else exposed(grey[None], white)[0]


def resized(grey: Tensor, size: tuple[int, int]) -> Tensor:
    """...×H×W values at another size, without aliasing."""
    if grey.shape[-2:] == size:
        return grey
    flat = grey.reshape(1, -1, *grey.shape[-2:])
    return functional.interpolate(flat, size, mode="bicubic", antialias=True).view(*grey.shape[:-2], *size)
