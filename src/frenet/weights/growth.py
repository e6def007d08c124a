"""Weights of a smaller network, in a larger one that gives the same output."""

import torch
from torch import Tensor, nn


def widened(start: Tensor, like: Tensor) -> Tensor:
    """With zeros for further inputs and outputs."""
    if start.ndim != like.ndim or any(
        ours > theirs for ours, theirs in zip(start.shape, like.shape, strict=True)
    ):
        return start
    whole = torch.zeros(like.shape, dtype=start.dtype)
    whole[tuple(map(slice, start.shape))] = start
    return whole


def grown(tensors: dict[str, Tensor], network: nn.Module) -> dict[str, Tensor]:
    """Version 0.3's estimator or judge as today's. The residual blocks that it lacked add nothing."""
    added, fresh = getattr(network, "ADDED", ()), network.state_dict()
    if not added or any(name.startswith(added) for name in tensors):
        return tensors
    blocks = {name: x * (".second." not in name) for name, x in fresh.items() if name.startswith(added)}
    return {name: widened(x, fresh.get(name, x)) for name, x in tensors.items()} | blocks
