"""The judge: a network that reads windows of a photo beside their trial deconvolutions.

It also hears a second opinion: the kernel that the estimator draws from each window alone, starting from the
one on trial. A real shake is found again in every window, and a pattern or a pan is not.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from frenet.blur.kernels import distance, point, wiener_gain
from frenet.estimate.network import Estimator
from frenet.views.filters import compressed, contrast_gain, deconvolved, gradients
from frenet.views.grey import TOE
from frenet.views.layers import Residual, as_input

KINDS = ("sharp", "streaked", "shaken", "defocused", "enlarged")
"""A streaked frame has motion in only a part or a layer of it: a pan, a waterfall, rain, star trails."""
CELL = 8
"""The side of the squares that it describes, in pixels."""
USEFUL = 0.5
"""A kernel counts as right if the solver would gain this many dB with it."""

_PENALTIES = (0.01, 0.004)
_WIDTH, _POOLED, _FIGURES = 64, 32, 14
_SHARPEST = 0.04
"""The share of the cells that the maximum of each feature is averaged over, so that no one cell decides."""


class Opinion(NamedTuple):
    """Of each frame, or of each cell."""

    kinds: Tensor
    """The log odds of each of `KINDS`, along axis 1."""
    useful: Tensor
    """For a shaken frame, the log odds that the kernel is right."""
    gain: Tensor
    """For a shaken frame, the expected gain in dB."""


def _opinion(values: Tensor) -> Opinion:
    values = values.float()
    return Opinion(values[:, :-2], values[:, -2], 4 * values[:, -1])


def _shape_of(kernels: Tensor) -> Tensor:
    """B×4 logarithms: each kernel's spread along and across its axis, its energy, and its brightest spot."""
    taps = torch.arange(kernels.shape[-1], device=kernels.device) - kernels.shape[-1] // 2

    def mean(values: Tensor) -> Tensor:
        return (kernels * values).sum((1, 2), keepdim=True)

    down, right = taps[:, None] - mean(taps[:, None]), taps - mean(taps)
    middle, skew = mean(down**2 + right**2) / 2, torch.hypot(mean(down**2 - right**2) / 2, mean(down * right))
    core = 9 * functional.avg_pool2d(kernels, 3, 1).amax((1, 2), keepdim=True)
    return torch.cat([middle + skew + 0.3, middle - skew + 0.3, mean(kernels), core], 1)[..., 0].log() / 2


@torch.no_grad()
def second_opinion(estimator: Estimator, windows: Tensor, kernels: Tensor) -> Tensor:
    """B×14: the shapes of the kernel on trial and of the estimator's answer, and how the two differ."""
    answer = estimator(estimator.moments(windows, kernels), kernels)
    both, still = torch.stack([kernels, answer.kernels]), point(kernels.shape[-1], kernels.device)
    distances = torch.cat([distance(kernels, answer.kernels)[None], distance(both, still)])
    gain = wiener_gain(kernels, answer.kernels).clamp(-8, 12)
    figures = *((distances + 0.005).log() / 2 + 1), gain / 3, answer.log_length - 2.5, 20 * answer.error - 1
    return torch.cat([_shape_of(kernels), _shape_of(answer.kernels), torch.stack(figures, 1)], 1)


class Judge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Sequential(
            nn.Conv2d(9, 24, 4, 2, 1),
            Residual(24),
            nn.Conv2d(24, 48, 2, 2),
            Residual(48),
            nn.Conv2d(48, _WIDTH, 2, 2),
        )
        self.heard = nn.Sequential(nn.Linear(_FIGURES, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 2 * _WIDTH))
        self.far = nn.Sequential(*(Residual(_WIDTH, dilation) for dilation in (1, 1, 2)))
        self.local = nn.Conv2d(_WIDTH, len(KINDS) + 2, 1)
        self.pooled = nn.Conv2d(_WIDTH, _POOLED + 1, 1)
        inputs = 3 * (_POOLED + len(KINDS) + 2)
        self.head = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, len(KINDS) + 2))

    def cells(self, windows: Tensor, kernels: Tensor, figures: Tensor) -> Tensor:
        """The features of each cell of B×1×H×W windows, each with its kernel and its `second_opinion`."""
        slopes, light = gradients(windows), (windows + TOE).square()
        gain = contrast_gain(slopes)
        grey, light = deconvolved(torch.cat([windows, light], 1), kernels, _PENALTIES).split(1, 1)
        # A wrong kernel asks for light below zero, which no scene could give.
        impossible = (TOE**2 - light).clamp(min=0) / (windows + 2 * TOE) * gain
        restored = (gradients(part) * gain for part in (grey, light.clamp(min=TOE**2).sqrt()))
        energy = (slopes.square().sum(1, keepdim=True) + 1e-5).log() / 4 + 2
        maps = torch.cat(
            [slopes * gain, 2 * windows - 1, energy, compressed(torch.cat([*restored, impossible], 1))], 1
        )
        near = self.near(as_input(maps, self.near))
        early, late = self.heard(figures)[:, :, None, None].chunk(2, 1)
        return (self.far(as_input(near + early, self.far)) + late).relu()

    def forward(self, cells: Tensor) -> tuple[Opinion, Opinion]:
        """The opinions of B frames, and of their cells. A frame's cells may lie in any order."""
        local = self.local(cells)
        features, attention = self.pooled(cells).flatten(2).split([_POOLED, 1], 1)
        features = torch.cat([features, local.flatten(2) / 2], 1)
        greatest = features.topk(max(1, round(_SHARPEST * features.shape[2]))).values
        pooled = features.mean(2), greatest.mean(2), (features * attention.softmax(2)).sum(2)
        return _opinion(self.head(torch.cat(pooled, 1))), _opinion(local)
