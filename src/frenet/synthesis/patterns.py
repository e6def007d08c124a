"""Scenes that photographs seldom supply: print, and the regular patterns that can pass for a blur."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.synthesis.motion import log_uniform

Shape = tuple[int, int]


def smooth_field(shape: Shape, rng: np.random.Generator, device: torch.device, knots: int = 3) -> Tensor:
    """H×W values of about unit deviation, interpolated between knots × knots random ones."""
    coarse = torch.tensor(rng.normal(size=(1, 1, knots, knots)), dtype=torch.float32, device=device)
    return functional.interpolate(coarse, shape, mode="bicubic")[0, 0]


def _turned(canvas: np.ndarray, shape: Shape, rng: np.random.Generator) -> Tensor:
    """A canvas of twice the size, tiled, seen in perspective and reduced."""
    angle = rng.choice([0, math.pi / 2]) + rng.normal() * rng.choice([0.01, 0.1, 1])
    cos, sin, tilt = math.cos(angle), math.sin(angle), rng.normal(size=2).clip(-2, 2) * 0.1 / max(shape)
    view = np.array([[cos, -sin, 0], [sin, cos, 0], [*tilt * rng.random(), 1]])
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (2 * shape[1], 2 * shape[0])
    seen = cv2.warpPerspective(canvas, view, size, flags=flags, borderMode=cv2.BORDER_WRAP)
    return torch.from_numpy(cv2.resize(seen, shape[::-1], interpolation=cv2.INTER_AREA))


def printed(shape: Shape, rng: np.random.Generator) -> Tensor:
    """The reflectance of a page or a sign."""
    canvas, size, row = np.zeros((2 * shape[0], 2 * shape[1]), np.uint8), log_uniform(rng, 0.5, 5), 0
    font, weight = int(rng.integers(8)), max(1, round(size * rng.uniform(0.8, 4)))
    while (row := row + round(size * rng.uniform(28, 50))) < len(canvas) + 20 * size:
        words = (
            "".join(map(chr, rng.integers(48, 123, rng.integers(2, 9)))) for _ in range(rng.integers(2, 20))
        )
        cv2.putText(
            canvas, " ".join(words), (-int(rng.integers(30)), row), font, size, (255,), weight, cv2.LINE_AA
        )
    ink, (dark, light) = _turned(canvas, shape, rng) / 255, (rng.uniform(0.01, 0.15), rng.uniform(0.3, 0.9))
    return dark + (light - dark) * (ink if rng.random() < 0.3 else 1 - ink)


def regular(shape: Shape, rng: np.random.Generator) -> Tensor:
    """The reflectance of stripes, a facade or a wall of blocks."""
    height, width = (round(log_uniform(rng, 8, 110)) for _ in range(2))
    unit = np.full((height, width), rng.uniform(0.1, 0.8), np.float32)
    stripes = rng.random() < 0.3
    for _ in range(rng.integers(1, 6)):
        rows, columns = (slice(*np.sort(rng.choice(n + 1, 2, replace=False))) for n in (height, width))
        kind = 0 if stripes else rng.integers(3)
        unit[slice(None) if kind == 1 else rows, slice(None) if kind == 0 else columns] *= log_uniform(
            rng, 0.1, 2
        )
    counts = 2 * shape[0] // height + 2, 2 * shape[1] // width + 2
    shades = np.exp(rng.normal(size=counts) * rng.choice([0, 0.1, 0.4]) * (not stripes))
    canvas, bond = np.kron(shades, unit).astype(np.float32), rng.choice([0, width // 2])
    for top in range(height, len(canvas), 2 * height):
        canvas[top : top + height] = np.roll(canvas[top : top + height], bond, 1)
    return _turned(canvas.clip(0, 1.2), shape, rng)
