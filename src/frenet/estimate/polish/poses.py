"""The one shake that best explains every measured region of a frame.

The shake is a cloud of weighted poses. Gradient descent moves them and changes their weights, and between
descents the faint ones are replaced, so the cloud can grow a tail or a branch that it lacked.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from frenet.blur.kernels import corners, splat
from frenet.blur.shake import Shake
from frenet.estimate.polish.likelihood import Likelihood, Outlook
from frenet.estimate.polish.prior import Array, pathlessness

_POSES = 192
_FRESH = 28
"""Poses that each descent tries anew."""
_WIDEST_LENS = 1.5
"""The largest perspective: 18 mm on full frame."""
_RATES = np.array([0.25, 0.25, 0.5, 0.3, 0.03], np.float32)
"""A step's size in shift down, shift across, roll, log weight and perspective."""
_ROLL = 0.01
"""The cost of a pixel of roll, in the misfit's units."""
EXACT = Outlook()


def _sample(fields: Tensor, index: Tensor, rest: Tensor) -> tuple[Array, Array]:
    """B×S×S fields at the `corners` of B×M offsets: the bilinear values, and their slopes."""
    side, (down, across) = fields.shape[-1], np.moveaxis(rest.numpy(), -1, 0)
    first = index.numpy() + side**2 * np.arange(len(fields))[:, None]
    a, b, c, d = (fields.numpy().take(first + step) for step in (0, 1, side, side + 1))
    top, bottom = b - a, d - c
    upper, lower = a + top * across, c + bottom * across
    return upper + (lower - upper) * down, np.stack([lower - upper, top + (bottom - top) * down], -1)


def _with_roll_in_step(poses: Array, weights: Array, by_roll: Array) -> Array:
    """Roll mostly follows pitch and yaw along the path, which poses find sooner together than alone."""
    centred = poses - weights @ poses
    pan, roll = centred[:, :2], centred[:, 2]
    by_roll = by_roll + _ROLL * roll / np.sqrt(weights @ roll**2 + 0.1)
    moments = (pan.T * weights) @ pan + 0.3 * np.eye(2, dtype=np.float32)
    return by_roll + 3 * pan @ np.linalg.solve(moments, (weights * by_roll) @ pan)


class Fit:
    """A descent from one starting shake. Without `rolls`, the blur is the same everywhere."""

    def __init__(
        self, likelihood: Likelihood, places: Tensor, shake: Shake, rolls: bool, seed: int = 0
    ) -> None:
        self.likelihood, self.places, self.shake, self.rolls = likelihood, places, shake, rolls
        self._basis = replace(shake, perspective=0).basis(places).numpy()
        self._stretch = replace(shake, perspective=1).basis(places).numpy() - self._basis
        self._generator = torch.Generator().manual_seed(seed)
        self._scenes = likelihood.first_scenes(self.kernels())
        self.misfits = self.settle(4)

    @property
    def cost(self) -> float:
        return (
            float(self.misfits.mean()) + pathlessness(self.shake.poses.numpy(), self.shake.weights.numpy())[0]
        )

    def kernels(self) -> Tensor:
        """Each region's, with room to grow."""
        radius = min(self.shake.reach(self.places) + 5, min(self.likelihood.shape) // 3)
        return self.shake.kernels(self.places, 2 * radius + 1)

    def _slopes(self, kernels: Tensor, outlook: Outlook) -> Tensor:
        self.misfits, slopes, self._scenes = self.likelihood(kernels, self._scenes, outlook)
        return slopes

    def settle(self, steps: int) -> Tensor:
        """Fit only the regions' own spectra, and return the misfits."""
        kernels = self.kernels()
        for _ in range(steps):
            self._slopes(kernels, EXACT)
        return self.misfits

    def _renewed(self, slopes: Tensor) -> Shake:
        """Split the heavy poses, drop the faint ones, and add new ones where the misfit falls fastest."""
        shake = self.shake
        odds = shake.weights**0.7

        def draw(count: int) -> Tensor:
            marks = (torch.arange(count) + 0.5) * (odds.sum() / count)
            return torch.searchsorted(odds.cumsum(0), marks).clamp(max=len(odds) - 1)

        def jitter(count: int) -> Tensor:
            return torch.randn(count, 3, generator=self._generator) * torch.tensor([1, 1, self.rolls])

        kept = draw(_POSES - _FRESH)
        poses, weights = shake.poses[kept] + 0.25 * jitter(len(kept)), (shake.weights / odds)[kept]
        spread = slopes.new_tensor([1, 1, 2, slopes.shape[-1] / 8]).repeat(2 * _FRESH)[:, None]
        tries = shake.poses[draw(8 * _FRESH)] + spread * jitter(8 * _FRESH)
        offsets = tries @ shake.basis(self.places)
        best = _sample(slopes, *corners(offsets, slopes.shape[-1]))[0].sum(0).argsort()[:_FRESH]
        weights = torch.cat([weights / weights.sum(), weights.new_full((_FRESH,), 0.03 / _FRESH)])
        return replace(shake, poses=torch.cat([poses, tries[best]]), weights=weights)

    def _gradient(self, state: Array, weights: Array, side: int, thinning: float, outlook: Outlook) -> Array:
        """By each value of the state, per unit weight. At these sizes NumPy is several times quicker."""
        poses, places = state[:, :3], self.places.numpy()
        basis = self._basis + state[0, 4] * self._stretch
        cells = corners(torch.from_numpy(poses @ basis), side)
        value, force = _sample(self._slopes(splat(*cells, torch.from_numpy(weights), side), outlook), *cells)
        _, by_weight, by_pose = pathlessness(poses, weights)
        gradient, by_weight = np.empty_like(state), value.mean(0) + thinning * by_weight
        gradient[:, :3] = (force @ basis.mT).mean(0) + thinning * by_pose
        gradient[:, 2] = _with_roll_in_step(poses, weights, gradient[:, 2])
        gradient[:, 3] = by_weight - by_weight @ weights
        gradient[:, 4] = np.vdot((poses.T * weights) @ force, self._stretch) / len(places)
        return gradient

    @np.errstate(all="ignore")  # A descent that is not finite is dropped.
    def descend(self, pace: float, thinning: float, outlook: Outlook = EXACT, steps: int = 12) -> None:
        kernels = self.kernels()
        shake = self._renewed(self._slopes(kernels, outlook))
        # A row a pose: its three angles, its log weight, and a copy of the perspective.
        lens = torch.full_like(shake.weights, shake.perspective)
        state = torch.column_stack([shake.poses, shake.weights.log(), lens]).numpy()
        rates = pace * _RATES * np.array([1, 1, self.rolls, 1, self.rolls], np.float32)
        drift, scale = np.zeros_like(state), np.zeros_like(state[0])
        for step in range(steps):
            weights = _softmax(state[:, 3])
            gradient = self._gradient(state, weights, kernels.shape[-1], thinning, outlook)
            # Adam, with one scale for all poses, so that those already in place stay there.
            drift += 0.3 * (gradient - drift)
            scale += max(0.1, 1 / (step + 1)) * (weights @ gradient**2 - scale)
            state -= rates * min(1, 2 * (1 - step / steps)) * (drift / (np.sqrt(scale) + 1e-12)).clip(-2, 2)
            if not np.isfinite(state).all():
                return
            state[:, 4] = state[:, 4].clip(0, _WIDEST_LENS)
        weights = _softmax(state[:, 3])
        poses, shares = (torch.from_numpy(part[weights > 1e-4]) for part in (state[:, :3], weights))
        self.shake = Shake(poses, shares, float(state[0, 4]), shake.parallax).centred()


def _softmax(values: Array) -> Array:
    odds = np.exp(values - values.max())
    return odds / odds.sum()
