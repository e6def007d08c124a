"""The sRGB curve and the Bayer mosaic, on tensors of any leading shape."""

import torch
from torch import Tensor

from frenet.fusion import fused


@fused
def decode_srgb(values: Tensor) -> Tensor:
    """IEC 61966-2-1, continued in a straight line below black."""
    return (((values.clamp(min=0) + 0.055) / 1.055) ** 2.4).where(values > 0.04045, values / 12.92)


def srgb_curve(light: Tensor) -> Tensor:
    """For use within other formulas."""
    return (1.055 * light.clamp(min=0.003) ** (1 / 2.4) - 0.055).where(light > 0.0031308, light * 12.92)


encode_srgb = fused(srgb_curve)


def sample_bayer(rgb: Tensor) -> Tensor:
    """...×3×H×W colour to the ...×4×h×w planes that an RGGB sensor records."""
    planes = rgb[..., 0, ::2, ::2], rgb[..., 1, ::2, 1::2], rgb[..., 1, 1::2, ::2], rgb[..., 2, 1::2, 1::2]
    return torch.stack(planes, dim=-3)


def mosaic_of(rgb: Tensor, order: str) -> Tensor:
    """3×H×W colour to the H×W values that a sensor of this Bayer order records."""
    mosaic = torch.empty_like(rgb[0])
    for cell, letter in enumerate(order):
        row, column = divmod(cell, 2)
        mosaic[row::2, column::2] = rgb["RGB".index(letter), row::2, column::2]
    return mosaic
