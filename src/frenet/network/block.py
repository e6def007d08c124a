"""The FrE-Block: section 3.2 and equations 2 to 7 of the paper."""

import math
from functools import reduce

import torch
from torch import Tensor, nn

from frenet.errors import FrenetError
from frenet.network.config import NetworkConfig
from frenet.network.operations import PLAIN, Operations

_EPSILON = 1e-6


class AFPM(nn.Module):
    """Adaptive Frequency Positional Modulation: the gain of each patch and channel, B×c×g×g."""

    distances: Tensor

    def __init__(self, channels: int, side: int, grid: int, average_pooling: bool) -> None:
        super().__init__()
        self.grid, self.patch, self.average_pooling = grid, side // grid, average_pooling
        self.mix = nn.Conv2d(channels, channels, 1)
        if not average_pooling:
            self.kernel_generator = _generator(channels, self.patch**2)
            self.bias_generator = _generator(channels, 1)
            # Equation 4: d is the distance from a patch's centre to the spectrum's, and 1 at a corner.
            centres = [(index + 0.5) / grid - 0.5 for index in range(grid)]
            distances = [[[math.sqrt(2) * math.hypot(y, x)] for x in centres] for y in centres]
            self.register_buffer("distances", torch.tensor(distances, device="cpu"), persistent=False)

    def generate(self) -> tuple[Tensor, Tensor]:
        """The kernels w (g×g×p×p) and the biases b (g×g)."""
        kernels = self.kernel_generator(self.distances).unflatten(2, (self.patch, self.patch))
        return kernels, self.bias_generator(self.distances).squeeze(2)

    def forward(self, f: Tensor, ops: Operations = PLAIN) -> Tensor:
        if self.average_pooling:
            return ops.convolve(self.mix, ops.patch_means(f, self.grid))
        # Equation 5: AFPM(f) = Conv1×1(w ∗ f + b) ⊙ f
        return ops.convolve(self.mix, ops.patch_sums(f, *ops.constant(self.generate)))


class SCA(nn.Module):
    """Simplified Channel Attention: the gain of each channel, B×c×1×1."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(channels, channels, 1)

    def forward(self, f: Tensor, ops: Operations = PLAIN) -> Tensor:
        # Equation 6: SCA(f) = Conv1×1(AvgPool(f)) ⊙ f
        return ops.convolve(self.mix, ops.patch_means(f, 1))


class FACM(nn.Module):
    """Frequency Adaptive Context Module: x with its correction, and that correction's spectrum."""

    def __init__(self, channels: int, side: int, config: NetworkConfig) -> None:
        super().__init__()
        parts = 2 * channels
        self.orthonormal = config.orthonormal
        self.norm = nn.LayerNorm(parts, _EPSILON)
        self.expand = nn.Conv2d(parts, 2 * parts, 1)
        self.depthwise = _depthwise(2 * parts)
        self.afpm = (
            AFPM(parts, side, config.grid_at(side), config.average_pooling) if config.local_branch else None
        )
        self.sca = SCA(parts) if config.global_branch else None
        self.project = nn.Conv2d(parts, parts, 1)
        self.beta = nn.Parameter(torch.full((channels,), float(config.residual_scale)))

    def forward(self, x: Tensor, skip: Tensor | None, ops: Operations = PLAIN) -> tuple[Tensor, Tensor]:
        # Equation 2: f_norm = LN(Concat(Re f_freq, Im f_freq))
        # Equation 3: f = SimpleGate(DConv3×3(Conv1×1(f_norm)))
        spectrum = ops.spectrum(x, skip, self.orthonormal)
        f = ops.gate(self.norm, self.expand, self.depthwise, spectrum, gelu=False)
        # Equation 7: f_fused = AFPM(f) + SCA(f), where each branch is a gain ⊙ f
        branches = [branch for branch in (self.afpm, self.sca) if branch is not None]
        if all(isinstance(branch, AFPM | SCA) for branch in branches):
            spectrum = ops.convolve_modulated(self.project, f, [branch(f, ops) for branch in branches])
        else:
            spectrum = ops.convolve(self.project, reduce(torch.add, (modulated(b, f, ops) for b in branches)))
        return ops.add_inverse(x, self.beta, spectrum, self.orthonormal), spectrum


class FeedForward(nn.Module):
    """Appendix A: Restormer's gated feed-forward network."""

    def __init__(self, channels: int, config: NetworkConfig) -> None:
        super().__init__()
        hidden = int(2.66 * channels)
        self.norm = nn.LayerNorm(channels, _EPSILON)
        self.expand = nn.Conv2d(channels, 2 * hidden, 1)
        self.depthwise = _depthwise(2 * hidden)
        self.project = nn.Conv2d(hidden, channels, 1)
        self.gamma = nn.Parameter(torch.full((channels,), float(config.residual_scale)))

    def forward(self, x: Tensor, ops: Operations = PLAIN) -> Tensor:
        gated = ops.gate(self.norm, self.expand, self.depthwise, x, gelu=True)
        return ops.add_convolved(x, self.gamma, self.project, gated)


class FrEBlock(nn.Module):
    """Frequency Enhanced Block: its output, and the spectrum that a frequency skip carries."""

    def __init__(self, channels: int, side: int, config: NetworkConfig) -> None:
        super().__init__()
        self.facm = FACM(channels, side, config)
        self.ffn = FeedForward(channels, config)

    def forward(
        self, x: Tensor, skip: Tensor | None = None, ops: Operations = PLAIN
    ) -> tuple[Tensor, Tensor]:
        x, spectrum = self.facm(x, skip, ops)
        return self.ffn(x, ops) if isinstance(self.ffn, FeedForward) else through(self.ffn, x), spectrum


def modulated(branch: nn.Module, f: Tensor, ops: Operations = PLAIN) -> Tensor:
    """AFPM(f) or SCA(f) itself, or what an ordinary module in the place of either gives."""
    return ops.modulate(f, branch(f, ops)) if isinstance(branch, AFPM | SCA) else through(branch, f)


def through(part: nn.Module, x: Tensor) -> Tensor:
    """The output of an ordinary module in the place of one of the paper's. Another shape would broadcast."""
    output = part(x)
    if not isinstance(output, Tensor) or output.shape != x.shape:
        found = tuple(output.shape) if isinstance(output, Tensor) else f"a {type(output).__name__}"
        raise FrenetError(
            f"{type(part).__name__} must return its input's shape, {tuple(x.shape)}, not {found}"
        )
    return output


def _generator(hidden: int, outputs: int) -> nn.Sequential:
    """A Kernel-Bias Generator."""
    return nn.Sequential(nn.Linear(1, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def _depthwise(channels: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
