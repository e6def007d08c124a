"""Camera shake as a weighted set of small rotations."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from frenet.blur.operator import Operator


def motion_basis(places: Tensor, perspective: Tensor | float) -> Tensor:
    """B×3×2: how far a unit of pitch, yaw and roll moves each of B places. First order in the angles."""
    pan = torch.eye(2, device=places.device) + perspective * places[:, :, None] * places[:, None, :]
    roll = torch.stack([places[:, 1], -places[:, 0]], dim=1)
    return torch.cat([pan, roll[:, None]], dim=1)


@dataclass(frozen=True, eq=False)
class Shake(Operator):
    """Where the camera pointed during the exposure, and for how long.

    Poses are M×3: the image's shift down and right at the centre, and its roll at the corners.
    """

    perspective: float = 0.0
    """(half diagonal / focal length)²: a wide lens stretches the shift towards the edges."""

    @classmethod
    def still(cls) -> Self:
        return cls(torch.zeros(1, 3), torch.ones(1))

    def offsets(self, places: Tensor) -> Tensor:
        return self.poses @ motion_basis(places, self.perspective)
