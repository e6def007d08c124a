"""Large frames go through in blocks that fade into each other, so working memory does not grow with them."""

import math
from collections.abc import Callable
from itertools import pairwise, product

import torch
from torch import Tensor

from frenet.blur.spectra import ramp
from frenet.frame import Window
from frenet.progress import Progress, stage

_SHARED = 32
"""Sensor pixels that neighbouring blocks have in common."""


def _spans(start: int, length: int, longest: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _SHARED) / (longest - _SHARED)))
    edges = [start + 2 * ((length - _SHARED) * index // count // 2) for index in range(count + 1)]
    return [(first, last + _SHARED - first) for first, last in pairwise(edges)]


def _fade(span: tuple[int, int], start: int, length: int, cell: int) -> Tensor:
    weights = ramp(span[1] // cell, _SHARED // cell, torch.device("cpu"))
    if span[0] == start:
        weights[: (len(weights) + 1) // 2] = 1
    if sum(span) == start + length:
        weights[len(weights) // 2 :] = 1
    return weights


def in_blocks(
    window: Window,
    cell: int,
    longest: int,
    restore: Callable[[Window, Progress], Tensor],
    progress: Progress,
) -> Tensor:
    """The planes of an even window, from `restore(block, progress)`, which gives those of one block."""
    top, left, height, width = window
    blocks = list(product(_spans(top, height, longest), _spans(left, width, longest)))
    total = torch.empty(0)
    for index, (rows, columns) in enumerate(blocks):
        report = stage(progress, index / len(blocks), (index + 1) / len(blocks))
        planes = restore((rows[0], columns[0], rows[1], columns[1]), report).cpu()
        if len(blocks) == 1:
            return planes
        if index == 0:
            total = torch.zeros(len(planes), height // cell, width // cell)
        weights = _fade(rows, top, height, cell)[:, None] * _fade(columns, left, width, cell)
        y, x = (rows[0] - top) // cell, (columns[0] - left) // cell
        total[:, y : y + planes.shape[1], x : x + planes.shape[2]].addcmul_(planes, weights)
    return total
