"""Large frames go through in blocks that fade into each other, so working memory does not grow with them."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise, product

import torch
from torch import Tensor

from frenet.blur.spectra import ramp
from frenet.frame import Window
from frenet.progress import Progress
from frenet.threads import streamed

_SHARED = 16
"""Sensor pixels that neighbouring blocks have in common."""
_TILE_STEP = 120
"""Of the shipped networks, in sensor pixels. A block that is a whole number of their tiles wastes none."""
_CPU = torch.device("cpu")


def _spans(start: int, length: int, longest: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _SHARED) / (longest - _SHARED)))
    spare = _SHARED // 2
    tiles = math.ceil((length + (count - 1) * _SHARED - count * spare) / _TILE_STEP)
    even = [tiles * (index + 1) // count - tiles * index // count for index in range(count - 1)]
    ends = accumulate(n * _TILE_STEP + spare - _SHARED for n in even)
    edges = [start, *(start + min(end, length - 3 * _SHARED) for end in ends)]
    return [(first, last + _SHARED - first) for first, last in pairwise([*edges, start + length - _SHARED])]


def blocks_of(window: Window, longest: int) -> list[Window]:
    top, left, height, width = window
    spans = product(_spans(top, height, longest), _spans(left, width, longest))
    return [(rows[0], columns[0], rows[1], columns[1]) for rows, columns in spans]


def fade(block: Window, window: Window, cell: int, rise: int = _SHARED) -> Tensor:
    """Weights that climb over `rise` sensor pixels from each edge of a block that is not the window's."""
    down, across = (_ramp(block[axis::2], window[axis], window[axis + 2], cell, rise) for axis in (0, 1))
    return down[:, None] * across


def part_of(planes: Tensor, block: Window, window: Window, cell: int) -> Tensor:
    """A view of a block, in the planes of a window."""
    y, x = (block[0] - window[0]) // cell, (block[1] - window[1]) // cell
    return planes[..., y : y + block[2] // cell, x : x + block[3] // cell]


def _ramp(span: tuple[int, ...], start: int, length: int, cell: int, rise: int) -> Tensor:
    weights = ramp(span[1] // cell, rise // cell, _CPU)
    if span[0] == start:
        weights[: (len(weights) + 1) // 2] = 1
    if sum(span) == start + length:
        weights[len(weights) // 2 :] = 1
    return weights


def in_blocks(
    window: Window,
    cell: int,
    longest: int,
    restore: Callable[[Window], Tensor],
    progress: Progress,
    device: torch.device = _CPU,
) -> Tensor:
    """The planes of an even window, from `restore`, which gives those of one block."""
    blocks, total = blocks_of(window, longest), torch.empty(0)
    progress(0)
    if len(blocks) == 1:
        return restore(window).cpu()

    def faded(block: Window) -> Tensor:
        return (restore(block) * fade(block, window, cell).to(device)).cpu()

    with streamed(faded, blocks, device) as results:
        for index, (block, planes) in enumerate(zip(blocks, results, strict=True)):
            if index == 0:
                total = torch.zeros(len(planes), window[2] // cell, window[3] // cell)
            part_of(total, block, window, cell).add_(planes)
            progress((index + 1) / len(blocks))
    return total
