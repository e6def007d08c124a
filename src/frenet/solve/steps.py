"""Blur an estimate again, clip it as the camera did, and deconvolve what the photo has besides.

The residual is taken after the clip, so it stays bounded however bright the lamps were.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from frenet.colour import sample_bayer
from frenet.encoding import Encoding, bayer_luminance
from frenet.solve.wiener import TOE, Filters

_FACTORS = 0.1, 4.0
"""The limits of one Richardson-Lucy step."""


class Steps(NamedTuple):
    """Three ways to move an estimate towards the photo, each ...×C×H×W. No step at all is zeros."""

    linear: Tensor
    """Added to light. A mosaic has a second plane, from the strong filter."""
    tonal: Tensor
    """Added to the square root of light, which rings less in shadows and forgives an unknown tone curve."""
    lucy: Tensor
    """Richardson and Lucy's factor, less one. It gathers a trail into its lamp."""
    residual: Tensor
    """One plane: the square root of the photo, less that of the blurred estimate."""

    def taken(self, estimate: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The light after the linear step, a second opinion, and after the tonal and the last step."""
        colours, lifted = estimate.shape[-3], estimate + TOE
        linear = estimate + self.linear
        tonal = lifted.sqrt().add_(self.tonal).clamp_(min=0).square_().sub_(TOE)
        second = linear.narrow(-3, 1, 1) if linear.shape[-3] > colours else tonal.narrow(-3, colours // 2, 1)
        return linear.narrow(-3, 0, colours), second, tonal, estimate.addcmul(lifted, self.lucy)


def steps_of(photo: Tensor, estimate: Tensor, trust: Tensor, filters: Filters, encoding: Encoding) -> Steps:
    """Of periodic regions of light. `trust` is 0 where the blurred estimate means nothing, and else 1."""
    again = _capped(blurred(estimate, filters.blur, encoding), encoding).clamp_(min=0)
    photo = _capped(photo, encoding)
    ours, theirs = again + TOE, photo.clamp(min=0).add_(TOE)
    ratio = (theirs / ours).sub_(1).mul_(trust)
    tonal = theirs.sqrt_().sub_(ours.sqrt_()).mul_(trust)
    lucy = _convolved(_spread(ratio) if filters.bayer else ratio, filters.blur.conj(), filters.bayer)
    return Steps(
        filters.of_residual((photo - again).mul_(trust), strong=True),
        filters.of_residual(tonal),
        lucy.clamp_(_FACTORS[0] - 1, _FACTORS[1] - 1),
        tonal.mean(1, keepdim=True),
    )


def blurred(light: Tensor, transfer: Tensor, encoding: Encoding) -> Tensor:
    """B×C×H×W periodic light through B transfer functions. A mosaic is demosaiced, and sampled again."""
    if bayer := encoding.kind == "bayer":
        # Lamps stay out of the luminance, whose negative lobes they would magnify.
        luminance = bayer_luminance(functional.pad(_capped(light, encoding), (2,) * 4, "circular"))
        light = luminance + _spread(light - luminance)
    return _convolved(light, transfer, bayer)


def _capped(light: Tensor, encoding: Encoding) -> Tensor:
    ceiling = encoding.ceiling(light)
    if encoding.kind == "bayer":
        ceiling = torch.pixel_shuffle(ceiling, 2).tile(light.shape[-2] // 2, light.shape[-1] // 2)
    return light.minimum(ceiling)


def _convolved(colours: Tensor, transfer: Tensor, bayer: bool) -> Tensor:
    colours = torch.fft.irfft2(torch.fft.rfft2(colours) * transfer[:, None])
    return torch.pixel_shuffle(sample_bayer(colours), 2) if bayer else colours


def _spread(mosaic: Tensor) -> Tensor:
    """Each colour of a periodic B×1×H×W mosaic, interpolated bilinearly."""
    red, first, second, blue = torch.pixel_unshuffle(mosaic, 2).unbind(1)

    def between(plane: Tensor, step: int, axis: int) -> Tensor:
        return (plane + plane.roll(step, axis)) / 2

    right, left = between(red, -1, -1), between(blue, 1, -1)
    cells = [
        *(red, right, between(red, -1, -2), between(right, -1, -2)),
        (between(first, 1, -1) + between(second, 1, -2)) / 2,
        *(first, second),
        (between(first, -1, -2) + between(second, -1, -1)) / 2,
        *(between(left, 1, -2), between(blue, 1, -2), left, blue),
    ]
    return torch.pixel_shuffle(torch.stack(cells, 1), 2)
