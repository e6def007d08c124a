"""The learned kernel estimator, after Schuler et al., "Learning to Deblur" (2016).

One network proposes the sharp edges of each window, and which pixels to trust. A least-squares fit in the
Fourier domain, pooled over windows, turns those into maps of the kernel. A second network reads the maps and
draws the kernel. Both see the last answer, so a few rounds refine it.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from frenet.blur.kernels import point
from frenet.blur.spectra import power, taper
from frenet.views.filters import compressed, contrast_gain, deconvolved, gradients
from frenet.views.grey import TOE
from frenet.views.layers import UNet

SIDE = 64
"""Of a kernel, in taps."""
WINDOW = 160
"""The side of the windows that it is trained on. Any multiple of 8 from `SIDE` works."""

_FITS = 3
"""One fit is to the grey view as it is, and two are to its square, which is nearer to linear light."""
_WIDTH = 32
_PENALTIES = (0.02, 0.008)


class Moments(NamedTuple):
    """Half spectra and features of each window. They may be averaged over windows that share a kernel."""

    cross: Tensor
    """Of each fit's proposed edges with the photo's."""
    edges: Tensor
    """The power of each fit's proposed edges."""
    photo: Tensor
    """The power of the photo's trusted edges."""
    features: Tensor

    def pooled(self, shares: Tensor) -> Self:
        """The means of G groups, from each window's share in each (G×B)."""
        with torch.autocast(shares.device.type, enabled=False):
            return type(self)(*(torch.tensordot(shares.to(part.dtype), part, 1) for part in self))


class Answer(NamedTuple):
    kernels: Tensor
    """B×SIDE×SIDE, as convolutions. They are not centred."""
    log_length: Tensor
    """The logarithm of 2 + the blur's length in taps. It holds for blur that overflows the kernel too."""
    error: Tensor
    """The expected `distance` from the true kernel."""


def _lags(spectra: Tensor) -> Tensor:
    """The kernel-sized middle of the inverse transform."""
    return torch.fft.irfft2(spectra).roll((SIDE // 2, SIDE // 2), (-2, -1))[..., :SIDE, :SIDE]


class Estimator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.edges = UNet(4 * 8, 4 * 4 * _FITS, _WIDTH, deep=False)
        self.log_ridge = nn.Parameter(torch.zeros(_FITS, 1, 1))
        self.drawing = UNet(_FITS + 3, 1, _WIDTH, deep=True)
        self.head = nn.Sequential(nn.Linear(4 * _WIDTH + _FITS + 1, 64), nn.ReLU(), nn.Linear(64, 2))

    def moments(self, windows: Tensor, kernels: Tensor) -> Moments:
        """Of B×1×H×W windows of a grey view, each with the last answer for its place."""
        both = torch.cat([windows, (windows + TOE).square()], 1)
        slopes = [gradients(part) for part in both.split(1, 1)]
        gains = [contrast_gain(part) for part in slopes]
        grey, light = (part * gain for part, gain in zip(slopes, gains, strict=True))
        sharp_grey, sharp_light = (
            gradients(part) * gain
            for part, gain in zip(deconvolved(both, kernels, _PENALTIES).split(1, 1), gains, strict=True)
        )
        brightest = (10 * windows / (windows.amax((2, 3), keepdim=True) + 0.02) - 8).clamp(min=0)
        maps = torch.cat([grey, sharp_grey, sharp_light, 2 * windows - 1, brightest], 1)
        output, features = self.edges(functional.pixel_unshuffle(maps, 2))
        keep, added, trust = (
            functional.pixel_shuffle(output.contiguous(), 2).unflatten(1, (_FITS, 4)).split([1, 2, 1], 2)
        )

        fade = taper((windows.shape[2], windows.shape[3]), 12, windows.device)
        proposed = torch.stack([sharp_grey, sharp_light, sharp_light], 1) * (keep + 0.5) + added
        trusted = torch.stack([grey, light, light], 1) * trust.sigmoid()
        edges, photo = (torch.fft.rfft2(part * fade, norm="ortho") for part in (proposed, trusted))
        return Moments(
            (edges.conj() * photo).sum(2), power(edges).sum(2), power(photo[:, 1:2]).sum(2), features
        )

    def forward(self, moments: Moments, kernels: Tensor) -> Answer:
        """From pooled moments, and the last answer for each pool."""
        ridge = 0.5 * self.log_ridge.exp() * moments.edges.mean((2, 3), keepdim=True)
        fits = _lags(moments.cross * (moments.edges + ridge + 1e-8).reciprocal())
        # The zeros of a kernel's spectrum show in the photo's cepstrum, whatever edges were proposed.
        floor, centre = 0.02 * moments.photo.mean((2, 3), keepdim=True) + 1e-9, point(SIDE, kernels.device)
        cepstrum = _lags((moments.photo + floor).log()) * (1 - centre)
        maps = torch.cat([fits, cepstrum], 1)
        energy = maps.square().mean((2, 3), keepdim=True) + 1e-12
        marks = torch.stack([(30 * kernels.clamp(min=0) + 1e-9).sqrt(), 3 * centre.expand_as(kernels)], 1)
        drawn, features = self.drawing(torch.cat([compressed(0.6 * maps * energy.rsqrt()), marks], 1))
        told = self.head(torch.cat([features, moments.features, energy.flatten(1).log() / 4 + 3], 1)).float()
        return Answer((4 * drawn).flatten(1).softmax(1).view_as(kernels), told[:, 0] + 2, told[:, 1])
