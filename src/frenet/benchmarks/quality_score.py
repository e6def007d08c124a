"""PSNR after the best global shift, since no deblurring can know where in its path the camera belongs."""

import math

import torch
from torch import Tensor

from frenet.colour import mosaic_of
from frenet.encoding import bayer_luminance
from frenet.frame import Frame, RawFrame, Window

BORDER = 20


def _shifted(planes: Tensor, shift: Tensor) -> Tensor:
    height, width = planes.shape[-2:]
    phase = shift[0] * torch.fft.fftfreq(height)[:, None] + shift[1] * torch.fft.rfftfreq(width)
    return torch.fft.irfft2(torch.fft.rfft2(planes) * torch.exp(-2j * torch.pi * phase), (height, width))


def _best_shift(result: Tensor, truth: Tensor) -> Tensor:
    """The peak of the cross-correlation, found on ever finer grids."""
    height, width = truth.shape[-2:]
    window = torch.hann_window(height)[:, None].sqrt().sqrt() * torch.hann_window(width).sqrt().sqrt()
    ours, theirs = (torch.fft.fft2((p - p.mean((1, 2), keepdim=True)) * window) for p in (result, truth))
    cross, shift = (ours * theirs.conj()).sum(0), torch.zeros(2)
    for step in (0.5, 0.04):
        tries = shift[:, None] + step * torch.arange(-16, 17)
        down, across = (
            torch.exp(2j * torch.pi * t[:, None] * torch.fft.fftfreq(n))
            for t, n in zip(tries, (height, width), strict=True)
        )
        row, column = divmod(int((down @ cross @ across.T).real.argmax()), tries.shape[1])
        shift = torch.stack([tries[0, row], tries[1, column]])
    return shift


def aligned_psnr(result: Frame, truth: Tensor) -> float:
    """At the best sub-pixel shift, less a border of 20 sensor pixels.

    `truth` has every colour at every pixel where that is known, so that it can be shifted; or four planes.
    """
    ours, border = torch.from_numpy(result.planes()), BORDER // 2 if len(truth) == 4 else BORDER
    if isinstance(result, RawFrame) and len(truth) == 3:
        (top, left), (height, width) = result.origin, result.size
        ours = torch.pixel_shuffle(ours, 2)[:, top : top + height, left : left + width]
        still = mosaic_of(truth, result.order)[None]
        shift = _best_shift(bayer_luminance(ours), bayer_luminance(still))
        moved = mosaic_of(_shifted(truth, shift), result.order)[None]
    else:
        still, moved = truth, _shifted(truth, _best_shift(ours, truth))
    inner = (..., slice(border, -border), slice(border, -border))
    return -10 * math.log10(min(float((ours - t)[inner].square().mean()) for t in (moved, still)) + 1e-12)


def region_psnr(result: Frame, truth: Tensor, region: Window) -> float:
    """With no shift, since a subject must stay in place on its background."""
    top, left, height, width = region
    error = (
        torch.from_numpy(result.crop(*region).planes()) - truth[:, top : top + height, left : left + width]
    )
    return -10 * math.log10(float(error.square().mean()) + 1e-12)


def matched_psnr(result: Frame, truth: Tensor, border: int) -> float:
    """At the best gain and whole-pixel shift. The border that a shift uncovers counts as no error."""
    ours = torch.from_numpy(result.planes())
    ours = ours * ((ours * truth).sum() / ours.square().sum())
    spectra = [torch.fft.rfft2(part.mean(0) - part.mean()) for part in (ours, truth)]
    height, width = shape = truth.shape[1:]
    peak = divmod(int(torch.fft.irfft2(spectra[1] * spectra[0].conj(), shape).argmax()), width)
    shift = [(place + length // 2) % length - length // 2 for place, length in zip(peak, shape, strict=True)]
    covered = [slice(max(step, 0), length + min(step, 0)) for step, length in zip(shift, shape, strict=True)]
    moved = truth.clone()
    moved[:, covered[0], covered[1]] = ours.roll(shift, (1, 2))[:, covered[0], covered[1]]
    inner = (moved - truth)[:, border : height - border, border : width - border]
    return -10 * math.log10(float(inner.square().mean()) + 1e-12)
