"""From one kernel to a rotation: kernels for several parts of the frame, and the poses that fit them."""

import torch
from torch import Tensor

from frenet.blur.operator import Uniform
from frenet.blur.shake import Parallax, Shake, motion_basis
from frenet.blur.spectra import power
from frenet.estimate.network import SIDE, WINDOW, Estimator
from frenet.estimate.search import Sketch
from frenet.estimate.turns import turned_round
from frenet.views.pyramid import Pyramid, Windows

_WINDOWS, _PARTS, _POSES = 12, 6, 160
_REACH = 0.2
"""How far a part reaches for its windows, in half diagonals."""
_BINS = 20
"""Kernels are compared at this many frequencies from zero along each axis, which is up to 2 radians a tap."""
_WIDEST_LENS = 1.5
_STEPS = 24
_TOGETHER = 2.0
"""Poses within about this many taps move alike, so that a path bends and does not scatter."""
_FLATNESS, _DEEP = 1.5, 0.06
"""What parallax costs, by its size; and the least that is kept."""


def _parts(network: Estimator, windows: Windows, shake: Shake, index: int) -> tuple[Tensor, Tensor, Tensor]:
    """The kernels, places and expected errors of parts of the frame, refined from those of `shake`."""
    apart, chosen = torch.cdist(windows.places, windows.places), [0]
    while len(chosen) < min(_PARTS, len(apart)):
        chosen.append(int(apart[chosen].amin(0).argmax()))
    shares, device = (apart[chosen].square() / (-2 * _REACH**2)).softmax(1), windows.values.device
    places = shares @ windows.places
    guesses, kernels = (shake.kernels(each, SIDE).to(device) for each in (windows.places, places))
    answer = turned_round(network, windows.values, guesses, shares.to(device), kernels, index)
    return answer.kernels.cpu(), places, answer.error.cpu()


def _resampled(kernel: Uniform) -> Shake:
    """A shake with no roll, in at most `_POSES`."""
    poses, weights = torch.nn.functional.pad(kernel.poses, (0, 1)), kernel.weights
    if len(weights) <= _POSES:
        return Shake(poses, weights)
    drawn = torch.searchsorted(weights.cumsum(0), (torch.arange(_POSES) + 0.5) / _POSES)
    kept, counts = drawn.clamp(max=len(weights) - 1).unique(return_counts=True)
    return Shake(poses[kept], counts / _POSES)


class _Misfit:
    """The `distance` of poses' kernels from those of the parts, about their centroids."""

    def __init__(self, kernels: Tensor, places: Tensor, errors: Tensor) -> None:
        step = 2 / _BINS
        self.down, self.across = step * torch.arange(-_BINS, _BINS + 1), step * torch.arange(_BINS + 1)
        roughness = self.down[:, None] ** 2 + self.across**2
        self.weight = (-roughness / 2).exp() * (roughness + 0.02).rsqrt()
        self.places, self.trust = places, (errors.clamp(min=0) + 0.05).reciprocal()
        taps = torch.arange(SIDE) - SIDE / 2
        down, across = (taps - (kernels.sum(axis) @ taps)[:, None] for axis in (2, 1))
        self.seen = _waves(down, self.down).mT @ kernels.to(torch.complex64) @ _waves(across, self.across)

    def __call__(self, offsets: Tensor, weights: Tensor) -> Tensor:
        """Of ...×P×M×2 offsets at the P parts."""
        down, across = offsets.unbind(-1)
        ours = (_waves(down, self.down).mT * weights) @ _waves(across, self.across)
        apart, energy = (
            (part * self.weight).sum((-2, -1)) for part in (power(ours - self.seen), power(self.seen))
        )
        return (apart / (2 * energy) + 0.02).log() @ self.trust / self.trust.sum()


def _waves(offsets: Tensor, frequencies: Tensor) -> Tensor:
    angles = offsets[..., None] * frequencies
    return torch.complex(angles.cos(), angles.sin())


def _with_roll(shake: Shake, place: Tensor, misfit: _Misfit) -> Shake:
    """Roll mostly follows pitch and yaw in proportion. The best one, with the kernel at `place` kept."""
    ratios = torch.cartesian_prod(*[torch.linspace(-1, 1, 7)] * 2)
    rolls = (ratios @ shake.poses[:, :2].T)[..., None]
    poses = torch.cat([shake.poses[:, :2] - rolls * motion_basis(place[None], 0)[0, 2], rolls], -1)
    costs = misfit(poses[:, None] @ motion_basis(misfit.places, 0), shake.weights) + 0.05 * ratios.norm(dim=1)
    return Shake(poses[costs.argmin()], shake.weights)


@torch.enable_grad()
def _fitted(shake: Shake, misfit: _Misfit) -> Shake:
    """By Adam, written out: PyTorch's optimisers take a second to import."""
    pan = shake.poses[:, :2] / (shake.weights @ shake.poses[:, :2].square().sum(1) + 1).sqrt()
    together = (torch.cdist(shake.poses, shake.poses).square() / (-2 * _TOGETHER**2)).softmax(1)
    count, parts = len(shake.weights), len(misfit.places)
    sizes, rates = (
        (3 * count, 2 * parts, 2, count, 1, 4 * parts),
        torch.tensor([0.1, 0.1, 0.2, 0.05, 0.03, 0.02]),
    )
    rates = rates.repeat_interleave(torch.tensor(sizes))
    values, mean, square = torch.zeros(3, len(rates))
    for step in range(1, _STEPS + 1):
        moves, shifts, ratio, odds, lens, changes = values.requires_grad_().split(sizes)
        moves, weights = together @ moves.view(-1, 3), (shake.weights.log() + odds).softmax(0)
        poses, lens = (
            shake.poses + moves + (pan @ ratio)[:, None] * torch.eye(3)[2],
            (shake.perspective + lens).abs(),
        )
        # It begins when the rotation has had its chance.
        parallax = Parallax(misfit.places, changes.view(-1, 2, 2) * (step > _STEPS // 3))
        basis = motion_basis(misfit.places, lens) @ parallax.at(misfit.places)
        cost = misfit(poses @ basis + shifts.view(-1, 1, 2), weights) + 0.05 * weights @ moves.square().sum(1)
        cost = cost + _FLATNESS * (parallax.changes.square().sum((1, 2)) + 1e-3).sqrt().mean()
        (slope,) = torch.autograd.grad(cost, values)
        mean, square = mean.lerp(slope, 0.3), square.lerp(slope.square(), 0.05)
        pace = min(3 * (1 - step / _STEPS) + 0.1, 1) * (1 - 0.95**step) ** 0.5 / (1 - 0.7**step)
        values = values.detach() - pace * rates * mean / (square.sqrt() + 1e-8)
    changes = parallax.changes.detach()
    found = Parallax(misfit.places, changes) if changes.abs().max() > _DEEP else None
    return Shake(poses.detach(), weights.detach(), min(lens.item(), _WIDEST_LENS), found).centred()


def without_roll(sketch: Sketch) -> Shake:
    """In sensor pixels."""
    return _resampled(sketch.operator(sketch.scale)).scaled(1 / sketch.scale)


def rotation(network: Estimator, pyramid: Pyramid, sketch: Sketch, rounds: int = 3) -> Shake:
    """In sensor pixels."""
    windows, shake = (
        pyramid.windows(sketch.scale, WINDOW, _WINDOWS, spread=0.4),
        _resampled(sketch.operator(sketch.scale)),
    )
    for index in range(rounds):
        misfit = _Misfit(*_parts(network, windows, shake, index + 3))
        if index == 0:
            shake = _with_roll(shake.centred(), windows.places[:6].mean(0), misfit)
        shake = _fitted(shake, misfit)
    return shake.scaled(1 / sketch.scale)
