"""Camera shake as a weighted set of small rotations."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from frenet.blur.operator import Operator

_PART = 0.2
"""How far a part's parallax reaches, in half diagonals."""


def motion_basis(places: Tensor, perspective: Tensor | float) -> Tensor:
    """B×3×2: how far a unit of pitch, yaw and roll moves each of B places. First order in the angles."""
    pan = torch.eye(2, device=places.device) + perspective * places[:, :, None] * places[:, None, :]
    roll = torch.stack([places[:, 1], -places[:, 0]], dim=1)
    return torch.cat([pan, roll[:, None]], dim=1)


class Parallax(NamedTuple):
    """How parts of the frame streak more or less than a rotation explains, and in other directions."""

    places: Tensor
    changes: Tensor
    """P×2×2: for each of the places, what is added to the identity that its offsets are multiplied by."""

    def at(self, places: Tensor) -> Tensor:
        """B×2×2, blended from the nearest parts."""
        shares = (torch.cdist(places, self.places.to(places)).square() / (-2 * _PART**2)).softmax(1)
        return torch.eye(2, device=places.device) + torch.tensordot(shares, self.changes.to(places), 1)


@dataclass(frozen=True, eq=False)
class Shake(Operator):
    """Where the camera pointed during the exposure, and for how long.

    Poses are M×3: the image's shift down and right at the centre, and its roll at the corners.
    """

    perspective: float = 0.0
    """(half diagonal / focal length)²: a wide lens stretches the shift towards the edges."""
    parallax: Parallax | None = None

    @classmethod
    def still(cls) -> Self:
        return cls(torch.zeros(1, 3), torch.ones(1))

    def basis(self, places: Tensor) -> Tensor:
        """The `motion_basis`, with its parallax."""
        basis = motion_basis(places, self.perspective)
        return basis @ self.parallax.at(places) if self.parallax else basis

    def offsets(self, places: Tensor) -> Tensor:
        return self.poses @ self.basis(places)
