"""A blur as an operator: weighted copies of the scene, each moved by an offset that may vary by place."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.kernels import corners, splat

CENTRE = torch.zeros(1, 2)
PLACES = torch.tensor([[0, 0], [0.3, 0.3], [0.3, -0.3], [-0.3, 0.3], [-0.3, -0.3]])
"""The centre, and the middle of each quarter of a frame."""
_DIRECTIONS = 36
_FAINT = 0.02
"""The share of the exposure at each end of a kernel that does not count towards its length."""


def places_in(size: tuple[int, int], points: Tensor) -> Tensor:
    """Pixel positions (y, x) as offsets from the frame's centre, in half diagonals."""
    return (points - (points.new_tensor(size) - 1) / 2) / (math.hypot(*size) / 2)


@dataclass(frozen=True, eq=False)
class Operator(ABC):
    poses: Tensor
    """A row for each copy, in pixels. Each kind of blur says what the columns are."""
    weights: Tensor
    """Each copy's share of the light."""

    @abstractmethod
    def offsets(self, places: Tensor) -> Tensor:
        """B×M×2: how far down and right each copy moves each place (see `places_in`)."""

    @property
    def device(self) -> torch.device:
        return self.weights.device

    def to(self, device: torch.device | str) -> Self:
        return replace(self, poses=self.poses.to(device), weights=self.weights.to(device))

    def scaled(self, factor: float) -> Self:
        return replace(self, poses=self.poses * factor)

    def centred(self) -> Self:
        """The same blur about its mean pose, so that removing it does not move the picture."""
        weights = self.weights / self.weights.sum()
        return replace(self, poses=self.poses - weights @ self.poses, weights=weights)

    def reach(self, places: Tensor) -> int:
        """The radius of a kernel that holds the blur at all of `places`."""
        return int(self.offsets(places).abs().max()) + 1

    def spread(self, places: Tensor) -> float:
        """The root mean square of the offsets of a centred blur."""
        return float((self.offsets(places).square().sum(-1) @ self.weights).mean().sqrt())

    def kernels(self, places: Tensor, side: int | None = None) -> Tensor:
        side = side or 2 * self.reach(places) + 1
        return splat(*corners(self.offsets(places), side), self.weights, side)

    def extents(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """At each place, the blur's greatest width in pixels, and its main axis in degrees anticlockwise."""
        angles = torch.arange(_DIRECTIONS, device=places.device) * (math.pi / _DIRECTIONS)
        offsets = self.offsets(places)
        along, order = (offsets @ torch.stack([-angles.sin(), angles.cos()])).mT.sort()
        passed = self.weights[order].cumsum(-1)
        ends = torch.stack([(passed < share).sum(-1) for share in (_FAINT, 1 - _FAINT)], dim=-1)
        widths = along.gather(-1, ends.clamp(max=len(self.weights) - 1)).diff()[..., 0]
        down, right = (offsets - (self.weights @ offsets / self.weights.sum())[:, None]).unbind(-1)
        twice = torch.atan2(-2 * (down * right) @ self.weights, (right**2 - down**2) @ self.weights)
        return widths.amax(-1), (twice.rad2deg() / 2).round() % 180


@dataclass(frozen=True, eq=False)
class Uniform(Operator):
    """The same kernel everywhere, of any shape. Poses are M×2 offsets."""

    @classmethod
    def of(cls, kernel: Tensor, zoom: float = 1.0) -> Self:
        """A kernel's taps. Enlarged by `zoom`, each is spread evenly over its square."""
        parts = math.ceil(zoom - 0.01)
        within = (torch.arange(parts) + 0.5) / parts - 0.5
        poses = zoom * (kernel.nonzero()[:, None] + torch.cartesian_prod(within, within)).flatten(0, 1)
        weights = functional.normalize(kernel[kernel != 0].repeat_interleave(parts**2), p=1, dim=0)
        # Centred to a whole pixel, since a fraction would smear the kernel.
        return cls(poses - (weights @ poses).round(), weights)

    def offsets(self, places: Tensor) -> Tensor:
        return self.poses.expand(len(places), -1, -1)
