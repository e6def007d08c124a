"""Where tiles lie along one axis, and how they blend."""

import math

import torch
from torch import Tensor


def tile_starts(length: int, tile: int, overlap: int) -> list[int]:
    """The fewest evenly spread tiles that cover the length and overlap by at least `overlap`."""
    if length <= tile:
        return [0]
    steps = math.ceil((length - tile) / (tile - overlap))
    return [step * (length - tile) // steps for step in range(steps + 1)]


def blend_weights(starts: list[int], tile: int) -> Tensor:
    """A row of weights for each tile. They sum to one at every position."""
    shared = tile - (starts[1] if len(starts) > 1 else 0)
    centres = torch.arange(tile) + 0.5
    # A tile is worst at its edges, so it fades in over all that it shares with its neighbour.
    fade = (torch.minimum(centres, tile - centres) / max(shared, 1)).clamp(max=1)
    window = torch.sin(math.pi / 2 * fade).square()
    positions = torch.tensor(starts)[:, None] + torch.arange(tile)
    totals = torch.zeros(starts[-1] + tile).index_add_(0, positions.flatten(), window.repeat(len(starts)))
    return window / totals[positions]


def pad_to_tile(planes: Tensor, tile: int) -> Tensor:
    """Planes of at least one tile, mirrored outwards below and to the right as often as it takes."""
    for axis in (1, 2):
        length = planes.shape[axis]
        if length < tile:
            phase = torch.arange(tile, device=planes.device) % (2 * length)
            planes = planes.index_select(axis, torch.minimum(phase, 2 * length - 1 - phase))
    return planes
