"""The learned kernel estimator, after Schuler et al., "Learning to Deblur" (2016).

One network proposes the sharp edges of each window, and which pixels to trust. Least-squares fits in the
Fourier domain, pooled over windows, turn those into maps of the kernel and of the last answer's error.
A second network reads the maps and draws the kernel. Both see the last answer, so a few rounds refine it.
"""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from frenet.blur.kernels import point, transfer
from frenet.blur.spectra import gradient_power, power, taper
from frenet.views.filters import compressed, contrast_gain, deconvolved, gradients
from frenet.views.grey import TOE
from frenet.views.layers import UNet

SIDE = 64
"""Of a kernel, in taps."""
WINDOW = 160
"""The side of the windows that it is trained on. Any multiple of 8 from `SIDE` works."""
GAMMA = 2.2
"""The exponent that stands for sRGB's curve."""

_FITS, _STEPS = 3, 3
"""Of the fits, one is to the grey view as it is, and two are to its square, which is nearer to linear light.
Of the steps from the last kernel, two are fits to the residuals of those, and one is `_spectral_step`."""
_WIDTH = 32
_PENALTIES = (0.02, 0.008)
_LEAK = 0.004
"""The share of the scene's power that noise and the window's edges leave at a zero of the kernel."""


class Moments(NamedTuple):
    """Half spectra and features of each window. They may be averaged over windows that share a kernel."""

    cross: Tensor
    """Of each fit's proposed edges with the photo's."""
    edges: Tensor
    """The power of each fit's proposed edges."""
    photo: Tensor
    """The power of the photo's trusted edges."""
    features: Tensor
    steps: Tensor
    """The slopes of three misfits at the last kernel."""
    misfits: Tensor
    """The logarithms of the first two."""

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
    log_gamma: Tensor
    """Of the exponent that turns the view into values in which the blur adds up."""


def _lags(spectra: Tensor) -> Tensor:
    """The kernel-sized middle of the inverse transform."""
    return torch.fft.irfft2(spectra).roll((SIDE // 2, SIDE // 2), (-2, -1))[..., :SIDE, :SIDE]


def _spectral_step(slopes: Tensor, blur: Tensor) -> Tensor:
    """The whitened slope of Whittle's likelihood, which moves the kernel's zeros to where the photo's are."""
    passed = power(blur) + _LEAK
    scene = torch.fft.fftshift(power(torch.fft.rfft2(slopes)).sum(1, keepdim=True) / passed, -2)
    smooth = functional.avg_pool2d(scene, 16, ceil_mode=True)
    excess = (scene / (functional.interpolate(smooth, scene.shape[2:], mode="bilinear") + 1e-6)).clamp(max=6)
    excess = torch.fft.ifftshift(excess - excess.mean((2, 3), keepdim=True), -2)
    low = (-0.3 * gradient_power((slopes.shape[2], slopes.shape[3]), slopes.device)).exp()
    return blur * (excess * low * passed.rsqrt())


def _residual_steps(sharp: Tensor, seen: Tensor, weights: Tensor, blur: Tensor) -> tuple[Tensor, Tensor]:
    """The slope and the logarithm of Σ weights · (seen − kernel ∗ sharp)², for B×2×2×H×W gradients."""
    edges = torch.fft.rfft2(sharp, norm="ortho")
    residual = seen - torch.fft.irfft2(edges * blur[:, None], norm="ortho")
    weighted = residual * weights
    slopes = (edges.conj() * torch.fft.rfft2(weighted, norm="ortho")).sum(2)
    return slopes, ((weighted * residual).mean((2, 3, 4)) + 1e-4).log() / 2 + 1


class Estimator(nn.Module):
    ADDED = ("edges.middle.1.", "edges.coarse.3.", "edges.coarse.4.", "edges.coarse.5.")
    ADDED += ("drawing.coarse.4.", "drawing.coarse.5.")  # type: ignore[assignment]
    """The blocks that version 0.3 lacked (see `weights.grown`)."""

    def __init__(self) -> None:
        super().__init__()
        self.edges = UNet(4 * 8, 4 * 4 * (_FITS + 2), _WIDTH, dilations=(1, 1, 2, 3, 1))
        self.log_ridge = nn.Parameter(torch.zeros(_FITS, 1, 1))
        self.drawing = UNet(_FITS + 3 + _STEPS + 1, 2, _WIDTH, dilations=(1, 1, 2, 1, 2))
        self.head = nn.Sequential(nn.Linear(4 * _WIDTH + _FITS + 3, 64), nn.ReLU(), nn.Linear(64, 3))

    def moments(self, windows: Tensor, kernels: Tensor) -> Moments:
        """Of B×1×H×W windows of a grey view, each with the last answer for its place."""
        shape, both = (windows.shape[2], windows.shape[3]), torch.cat([windows, (windows + TOE).square()], 1)
        slopes = gradients(both.flatten(0, 1)[:, None])
        gains = contrast_gain(slopes).unflatten(0, (-1, 2))
        slopes = slopes.unflatten(0, (-1, 2))
        seen = slopes * gains
        sharp = gradients(deconvolved(both, kernels, _PENALTIES).flatten(0, 1)[:, None]).view_as(seen) * gains
        brightest = (10 * windows / (windows.amax((2, 3), keepdim=True) + 0.02) - 8).clamp(min=0)
        maps = torch.cat([seen[:, 0], sharp.flatten(1, 2), 2 * windows - 1, brightest], 1)
        output, features = self.edges(functional.pixel_unshuffle(maps, 2))
        output = functional.pixel_shuffle(output.contiguous(), 2).unflatten(1, (-1, 4))
        fitted, stepped = output.split([_FITS, 2], 1)

        fade, (keep, added, trust) = taper(shape, 12, windows.device), fitted.split([1, 2, 1], 2)
        proposed = torch.cat([sharp, sharp[:, 1:]], 1) * (keep + 0.5) + added
        trusted = torch.cat([seen, seen[:, 1:]], 1) * trust.sigmoid()
        edges, photo = (torch.fft.rfft2(part * fade, norm="ortho") for part in (proposed, trusted))

        blur, (keep, added, trust) = transfer(kernels, shape)[:, None], stepped.split([1, 2, 1], 2)
        weights = trust.sigmoid() * gains.square() * taper(shape, 24, windows.device)
        steps, misfits = _residual_steps((sharp * (keep + 1) + added) / gains, slopes, weights, blur)
        steps = torch.cat([steps, _spectral_step(seen[:, 1] * fade, blur)], 1)
        cross = (edges.conj() * photo).sum(2)
        return Moments(cross, power(edges).sum(2), power(photo[:, 1:2]).sum(2), features, steps, misfits)

    def forward(self, moments: Moments, kernels: Tensor) -> Answer:
        """From pooled moments, and the last answer for each pool."""
        ridge = 0.5 * self.log_ridge.exp() * moments.edges.mean((2, 3), keepdim=True)
        fits = _lags(moments.cross * (moments.edges + ridge + 1e-8).reciprocal())
        # The zeros of a kernel's spectrum show in the photo's cepstrum, whatever edges were proposed.
        floor, centre = 0.02 * moments.photo.mean((2, 3), keepdim=True) + 1e-9, point(SIDE, kernels.device)
        cepstrum = _lags((moments.photo + floor).log()) * (1 - centre)
        maps = torch.cat([fits, cepstrum], 1)
        energy = maps.square().mean((2, 3), keepdim=True) + 1e-12
        log_kernels = (kernels.clamp(min=0) + 1e-5).log()
        marks = torch.stack([(30 * kernels.clamp(min=0) + 1e-9).sqrt(), 3 * centre.expand_as(kernels)], 1)
        steps = compressed(100 * _lags(moments.steps))
        drawn, features = self.drawing(
            torch.cat(
                [compressed(0.6 * maps * energy.rsqrt()), marks, steps, log_kernels[:, None] / 4 + 2.5], 1
            )
        )
        figures = [features, moments.features, energy.flatten(1).log() / 4 + 3, moments.misfits]
        length, error, gamma = self.head(torch.cat(figures, 1)).float().unbind(1)
        odds = 4 * drawn[:, 0] + drawn[:, 1] * (log_kernels - math.log(1e-5))
        return Answer(odds.flatten(1).softmax(1).view_as(kernels), length + 2, error, gamma + math.log(GAMMA))
