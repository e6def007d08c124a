"""Camera shake as a weighted set of small rotations, and the blur kernel that it leaves at each point."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

_DIRECTIONS = 36
_FAINT = 0.02
"""The share of the exposure at each end of a kernel that does not count towards its length."""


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


def motion_basis(places: Tensor, perspective: Tensor | float) -> Tensor:
    """B×3×2: how far a unit of pitch, yaw and roll moves each of B places. First order in the angles."""
    pan = torch.eye(2, device=places.device) + perspective * places[:, :, None] * places[:, None, :]
    roll = torch.stack([places[:, 1], -places[:, 0]], dim=1)
    return torch.cat([pan, roll[:, None]], dim=1)


def places_in(size: tuple[int, int], points: Tensor) -> Tensor:
    """Pixel positions (y, x) as offsets from the frame's centre, in half diagonals."""
    return (points - (points.new_tensor(size) - 1) / 2) / (math.hypot(*size) / 2)


@dataclass(frozen=True, eq=False)
class Shake:
    """Where the camera pointed during the exposure, and for how long."""

    poses: Tensor
    """M×3, in pixels: the image's shift down and right at the centre, and its roll at the corners."""
    weights: Tensor
    """Each pose's share of the exposure."""
    perspective: float = 0.0
    """(half diagonal / focal length)²: a wide lens stretches the shift towards the edges."""

    @classmethod
    def still(cls) -> Self:
        return cls(torch.zeros(1, 3), torch.ones(1))

    def to(self, device: torch.device | str) -> Self:
        return replace(self, poses=self.poses.to(device), weights=self.weights.to(device))

    def scaled(self, factor: float) -> Self:
        return replace(self, poses=self.poses * factor)

    def centred(self) -> Self:
        """The same shake about its mean pose, so that removing it does not move the picture."""
        weights = self.weights / self.weights.sum()
        return replace(self, poses=self.poses - weights @ self.poses, weights=weights)

    def offsets(self, places: Tensor) -> Tensor:
        """B×M×2: each pose's shift of each place (see `places_in`)."""
        return self.poses @ motion_basis(places, self.perspective)

    def reach(self, places: Tensor) -> int:
        """The radius of a kernel that holds the blur at all of `places`."""
        return int(self.offsets(places).abs().max()) + 1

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
