"""The trail of a small light is the kernel itself, as in Hu et al., "Deblurring Low-light Images with Light
Streaks" (2014). The network is slow to see a long thin one, so it is given them as first guesses."""

from itertools import count

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from frenet.blur.operator import Uniform
from frenet.views.pyramid import Pyramid

Plane = NDArray[np.float32]

_PIXELS = 1_600_000
"""Trails are sought in the largest view that has no more."""
_WIDTH = 9
"""What is wider than this, in pixels of the view, is background."""
_FAINT, _BRIGHT = 0.06, 0.25
"""Above the background: all of a trail, and some of it."""
_LENGTHS = 12, 200
_TRIED, _ALIKE, _COPIES = 160, 0.65, 0.5
"""The brightest so many are compared. From this likeness on, one counts as part of a copy of another.
A trail needs so many copies."""


def _streaks(grey: Plane) -> list[Plane]:
    """Thin bright shapes, the brightest first. Each is a plane of linear light."""
    background = cv2.morphologyEx(
        grey, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_WIDTH,) * 2)
    )
    lines, light = grey - background, grey**2 - background**2
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((lines > _FAINT).astype(np.uint8))
    found = []
    for label in np.unique(labels[lines > _BRIGHT]):
        left, top, width, height, area = boxes[label]
        if _LENGTHS[0] <= max(width, height) <= _LENGTHS[1] and area < 1.5 * _WIDTH * (width + height):
            box = np.s_[top : top + height, left : left + width]
            own = labels[box] == label
            found.append(
                (light[box] * own, float(np.sqrt(area) * (lines[box][own] - background[box][own]).mean()))
            )
    return [shape for shape, _ in sorted(found, key=lambda streak: -streak[1])[:_TRIED]]


def _likenesses(shapes: list[Plane], side: int) -> Plane:
    """The cosine between each pair of outlines, laid on each other by their centres."""
    rows = []
    for shape in shapes:
        outline = np.sqrt(shape)
        sums = cv2.moments(outline)
        move = np.array(
            [[1, 0, side / 2 - sums["m10"] / sums["m00"]], [0, 1, side / 2 - sums["m01"] / sums["m00"]]]
        )
        spread = 1 + max(shape.shape) / 30
        rows.append(
            cv2.GaussianBlur(cv2.warpAffine(outline, move, (side, side)), (0, 0), spread)[::2, ::2].ravel()
        )
    units = functional.normalize(torch.from_numpy(np.stack(rows)))
    return (units @ units.T).numpy()


def commonest_trail(pyramid: Pyramid) -> Uniform | None:
    """In sensor pixels, if it has copies. A long one is less likely to have them by chance."""
    level = next(level for level in count() if pyramid.size[0] * pyramid.size[1] >> 2 * level <= _PIXELS)
    if not (shapes := _streaks(pyramid.level(level).clamp(min=0).numpy())):
        return None
    lengths = np.array([max(shape.shape) for shape in shapes])
    copies = ((_likenesses(shapes, int(lengths.max()) + 16) - _ALIKE) / (1 - _ALIKE)).clip(0).sum(1) - 1
    best = int((copies * lengths).argmax())
    return Uniform.of(torch.from_numpy(shapes[best]) ** 1.5, 2**level) if copies[best] > _COPIES else None
