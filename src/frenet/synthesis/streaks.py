"""Scenes that are streaked though the camera was still: rain, star trails, brushed metal.

The streaks are about `length` pixels long, at `angle` radians clockwise from the rows.
"""

import math

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.synthesis.camera import soften
from frenet.synthesis.motion import log_uniform, one_of
from frenet.synthesis.patterns import Shape, smooth_field

_BITS = 4
"""Of the fractions in OpenCV's coordinates."""


def _strokes(paths: np.ndarray, brightness: np.ndarray, like: Tensor, rng: np.random.Generator) -> Tensor:
    """1×H×W lines through N×P×2 points (x, y), whose brightness is from 0 to 1."""
    canvas, width = np.zeros(like.shape[1:], np.uint8), int(one_of(rng, [1, 1, 1, 2]))
    for path, value in zip((paths * 2**_BITS).astype(np.int32), brightness.tolist(), strict=True):
        cv2.polylines(canvas, [path], False, (255 * value**0.5,), width, cv2.LINE_AA, _BITS)
    return (torch.from_numpy(canvas)[None].to(like.device) / 255).square()


def _scattered(shape: Shape, count: int, rng: np.random.Generator) -> np.ndarray:
    """Points as x + iy."""
    return rng.uniform(-20, shape[1] + 20, (count, 1)) + 1j * rng.uniform(-20, shape[0] + 20, (count, 1))


def add_rain(light: Tensor, length: float, angle: float, rng: np.random.Generator) -> Tensor:
    """Drops fall at their own speeds and distances, so their streaks differ a little."""
    count = round(log_uniform(rng, 25, 700))
    angles = angle + rng.normal(size=(count, 1)) * log_uniform(rng, 0.005, 0.2)
    lengths = length * np.exp(rng.normal(size=(count, 1)) * rng.uniform(0.03, 0.5))
    paths = _scattered((light.shape[1], light.shape[2]), count, rng) + lengths * np.exp(1j * angles) * [0, 1]
    drops = _strokes(paths[..., None].view(float), rng.uniform(rng.random(), 1, count), light, rng)
    return light + drops * log_uniform(rng, 0.08, 1.2)


def star_trails(land: Tensor, length: float, angle: float, rng: np.random.Generator) -> Tensor:
    """Arcs around the celestial pole, often above a dark horizon made of `land`."""
    (_, height, width), count = land.shape, round(log_uniform(rng, 15, 500))
    distance = log_uniform(rng, 80, 3000)
    pole = width / 2 + 0.5j * height + distance * np.exp(1j * angle) * rng.choice([1j, -1j])
    turns = np.exp(1j * np.linspace(0, length / max(distance, 100), 6))
    paths = pole + (_scattered((height, width), count, rng) - pole) * turns
    trails = _strokes(paths[..., None].view(float), rng.random(count) ** rng.uniform(1, 5), land, rng)
    sky = (trails * log_uniform(rng, 0.3, 4) + log_uniform(rng, 0.002, 0.08)).expand_as(land)
    if rng.random() < 0.3:
        return sky
    rough = land.new_tensor(rng.normal(size=width).cumsum() * rng.uniform(0.3, 2))
    below = (
        torch.arange(height, device=land.device)[:, None] - rough - height * rng.uniform(0.4, 0.92)
    ).clamp(0, 1)
    return sky.lerp(land * log_uniform(rng, 0.003, 0.3), below)


def brushed(like: Tensor, length: int, angle: float, rng: np.random.Generator) -> Tensor:
    """Metal or wood: noise drawn out along one direction."""
    side = 2 * max(like.shape[1:])
    noise = like.new_tensor(rng.standard_normal((1, side, side + length), np.float32))
    if rng.random() < 0.6:
        grain = functional.avg_pool1d(noise, length, 1)[..., :side]
    else:
        grain = functional.interpolate(noise[..., : side // length * 2], side, mode="linear")
    turn = like.new_tensor([[[math.cos(angle), math.sin(angle), 0], [-math.sin(angle), math.cos(angle), 0]]])
    grid = functional.affine_grid(
        turn * one_of(rng, [0.5, rng.uniform(0.3, 0.7)]), [1, 1, *like.shape[1:]], False
    )
    grain = soften(functional.grid_sample(grain[None], grid, align_corners=False)[0], rng.uniform(0, 0.6))
    sheen = smooth_field((like.shape[1], like.shape[2]), rng, like.device) * rng.uniform(0, 0.5)
    return (
        (grain / grain.std() * log_uniform(rng, 0.06, 0.5) + sheen).exp() * rng.uniform(0.1, 0.5)
    ).expand_as(like)
