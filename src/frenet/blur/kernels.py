"""Kernels as square arrays, whose centre is the tap at side // 2."""

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.spectra import gradient_power, power

_PENALTY = 0.006
"""On gradients, as in the solver's mild filter."""


def corners(offsets: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """For ...×2 offsets from a kernel's centre: the flat index of the tap above and left, and the rest."""
    place = (offsets + side // 2).clamp(0, side - 1.001)
    whole = place.floor()
    return (whole[..., 0] * side + whole[..., 1]).long(), place - whole


def splat(index: Tensor, rest: Tensor, weights: Tensor, side: int) -> Tensor:
    """Spread weights bilinearly into B kernels, at the `corners` of B×M offsets."""
    lower = weights * rest[..., 0]
    kernels = rest.new_zeros(len(rest), side * side)
    for step, row in ((0, weights - lower), (side, lower)):
        right = row * rest[..., 1]
        kernels.scatter_add_(1, index + step, row - right).scatter_add_(1, index + (step + 1), right)
    return kernels.view(-1, side, side)


def transfer(kernels: Tensor, shape: tuple[int, int]) -> Tensor:
    """The half spectra of centred kernels, on a grid of `shape`."""
    side = kernels.shape[-1]
    grid = torch.nn.functional.pad(kernels, (0, shape[1] - side, 0, shape[0] - side))
    return torch.fft.rfft2(grid.roll((-(side // 2), -(side // 2)), (-2, -1)))


def point(side: int, device: torch.device | str = "cpu") -> Tensor:
    """The kernel of no blur."""
    kernel = torch.zeros(side, side, device=device)
    kernel[side // 2, side // 2] = 1
    return kernel


def disc(radius: float) -> Tensor:
    """The kernel of a missed focus."""
    taps = torch.arange(-int(radius + 1), int(radius + 1) + 1.0)
    kernel = (radius + 0.5 - torch.hypot(taps[:, None], taps)).clamp(0, 1)
    return kernel / kernel.sum()


def line(down: float, across: float) -> Tensor:
    """The kernel of a steady motion over this many taps."""
    side = 2 * int(max(abs(down), abs(across)) / 2 + 1) + 1
    offsets = ((torch.arange(8 * side) + 0.5) / (8 * side) - 0.5)[:, None] * torch.tensor([down, across])
    return splat(*corners(offsets[None], side), torch.tensor(1 / (8 * side)), side)[0]


def recentred(kernels: Tensor) -> Tensor:
    """B×S×S kernels, each moved by whole taps until its centroid is at the centre."""
    count, side, _ = kernels.shape
    taps = torch.arange(side, device=kernels.device)
    down, across = (
        (kernels.sum(axis) * (taps - side // 2)).sum(1, keepdim=True).round().long() for axis in (2, 1)
    )
    rows, columns = (taps + down) % side, (taps + across) % side
    return kernels[
        torch.arange(count, device=kernels.device)[:, None, None], rows[:, :, None], columns[:, None]
    ]


def aligned(kernels: Tensor, others: Tensor) -> Tensor:
    """B×S×S kernels of an even side, each moved to where it best matches its other, to an eighth of a tap."""
    side = kernels.shape[-1]
    ours, theirs = torch.fft.fft2(kernels), torch.fft.fft2(others)
    steps = torch.arange(-32, 33, device=kernels.device) / 8
    turns = torch.exp(-2j * torch.pi * steps[:, None] * torch.fft.fftfreq(side, device=kernels.device))
    best = (turns @ (ours * theirs.conj()) @ turns.T).real.flatten(1).argmax(1)
    return torch.fft.ifft2(ours * turns[best // len(steps), :, None] * turns[best % len(steps), None]).real


def distance(kernels: Tensor, others: Tensor) -> Tensor:
    """From 0 to 1: the squared difference of kernels at their best shift, over the sum of their energies.

    Frequencies count roughly as they do in a deconvolved photograph. Shifts are in half taps.
    """
    shape = _grid(kernels, others)
    roughness = gradient_power(shape, kernels.device)
    weight = (-roughness / 2).exp() * (roughness + 0.02).rsqrt() * (roughness > 0)
    ours, theirs = transfer(kernels, shape), transfer(others, shape)
    shared = _peak(weight * ours * theirs.conj())
    return (1 - 2 * shared / _mean(weight * (power(ours) + power(theirs)))).clamp(min=0)


def wiener_gain(kernel: Tensor, truth: Tensor, scene: Tensor | None = None) -> Tensor:
    """In dB: what a Wiener filter with `kernel` gains on a blur of `truth`, with no noise or clipping.

    `scene` is the power in the half spectrum of the sharp picture, which is square. By default it is that
    of a usual photograph.
    """
    if scene is None:
        roughness = gradient_power(_grid(kernel, truth), kernel.device)
        scene = (-0.3 * roughness).exp() / (roughness + 0.003) * (roughness > 0)
    shape = len(scene), len(scene)
    guess, blur = transfer(kernel, shape), transfer(truth, shape)
    restored = blur * guess.conj() / (power(guess) + _PENALTY * gradient_power(shape, scene.device) + 1e-6)
    both = torch.stack([blur, restored])
    before, after = _mean(scene * (power(both) + 1)) - 2 * _peak(scene * both)
    return 10 * (before.clamp(min=1e-9) / after.clamp(min=1e-9)).log10()


def _grid(kernels: Tensor, others: Tensor) -> tuple[int, int]:
    side = 2 * ((3 * max(kernels.shape[-1], others.shape[-1]) + 3) // 4)
    return side, side


def _mean(spectra: Tensor) -> Tensor:
    """Of whole square spectra, from their real halves."""
    return (spectra.sum((-2, -1)) + spectra[..., 1:-1].sum((-2, -1))) / spectra.shape[-2] ** 2


def _peak(spectra: Tensor) -> Tensor:
    """The greatest value of the inverse transform of square half spectra, sampled at half taps."""
    side = spectra.shape[-2]
    low, high = spectra.chunk(2, -2)
    padded = torch.cat([functional.pad(low, (0, 0, 0, side)), high], -2)
    return 4 * torch.fft.irfft2(padded, (2 * side, 2 * side)).amax((-2, -1))
