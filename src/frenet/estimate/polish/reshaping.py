"""A jump that takes a cloud of poses out of the local minima in which descents most often end."""

from dataclasses import replace

import torch
from torch import Tensor

from frenet.blur.shake import Shake


def _closeness(points: Tensor, width: float) -> Tensor:
    return torch.cdist(points, points).square_().div_(-2 * width**2).clamp_(min=-30).exp_()


def evened(shake: Shake) -> Shake:
    """The same path without its haze, and with its light spread evenly. Descents pile it on one spot."""
    density = _closeness(shake.poses, 1.5) @ shake.weights
    return replace(shake, weights=shake.weights * density * (density + 0.04) ** -1.8).centred()
