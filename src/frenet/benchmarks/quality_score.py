"""PSNR after the best global shift, since no deblurring can know where in its path the camera belongs."""

import math

import torch
from torch import Tensor

from frenet.colour import mosaic_of
from frenet.encoding import bayer_luminance
from frenet.frame import Frame, RawFrame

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
    """Against a `Case`'s truth, less a border of 20 sensor pixels."""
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
