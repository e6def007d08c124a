"""Jumps that take a cloud of poses out of the local minima in which descents most often end."""

from dataclasses import replace

import torch
from torch import Tensor

from frenet.blur.shake import Shake

_WIDTH = 1.3
"""Of the haze that is gathered into a path, in pixels."""


def blob(radius: float) -> Shake:
    """A small round cloud, for a descent to start from."""
    poses = torch.randn(64, 3, generator=torch.Generator().manual_seed(1)) * torch.tensor([radius, radius, 0])
    return Shake(poses, torch.ones(64)).centred()


def _closeness(points: Tensor, width: float) -> Tensor:
    return torch.cdist(points, points).square_().div_(-2 * width**2).clamp_(min=-30).exp_()


def evened(shake: Shake) -> Shake:
    """The same path without its haze, and with its light spread evenly. Descents pile it on one spot."""
    density = _closeness(shake.poses, 1.5) @ shake.weights
    return replace(shake, weights=shake.weights * density * (density + 0.04) ** -1.8).centred()


def gathered(shake: Shake) -> Shake:
    """The poses moved onto the cloud's ridge, by mean shift across it but not along it."""
    poses = shake.poses
    for _ in range(3):
        pan, wide = poses[:, :2], _closeness(poses[:, :2], _WIDTH * 2**0.5)
        near, wide = (torch.nn.functional.normalize(k * shake.weights, p=1) for k in (wide.square(), wide))
        middle, centre = near @ poses, wide @ pan
        down, across = (wide @ pan.square() - centre.square()).T
        along = torch.atan2(2 * (wide @ pan.prod(1) - centre.prod(1)), down - across) / 2
        normal = torch.stack([-along.sin(), along.cos()], dim=1)
        pan = pan + normal * ((middle[:, :2] - pan) * normal).sum(1, keepdim=True)
        poses = torch.column_stack([pan, middle[:, 2]])
    return replace(shake, poses=poses).centred()
