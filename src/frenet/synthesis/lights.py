"""Night: scenes that are dark but for lights far above the clip level, which shake draws out into trails."""

import cv2
import numpy as np
import torch
from torch import Tensor

from frenet.synthesis.camera import soften
from frenet.synthesis.motion import log_uniform
from frenet.synthesis.patterns import Shape, printed, regular, smooth_field

_LIT, _BLACK = (0.05, 1.2), (0.004, 0.05)
"""The exposures of a lit street, and of a scene that is all but black."""


def _tint(rng: np.random.Generator) -> np.ndarray:
    """Lamps are mostly white or warm. Under a coloured one, one colour clips long before the others."""
    if rng.random() < 0.25:
        return rng.permutation([1, rng.uniform(0.03, 1), rng.uniform(0.02, 0.3)])
    return np.exp(rng.uniform(-0.2, 0.8) * np.array([0.5, 0, -1.3]))


def _painted(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """Points, bulbs, tubes, windows and signs."""
    canvas, tint = np.zeros((*shape, 3), np.float32), _tint(rng)
    for _ in range(rng.choice([1, 2, 4, 8, 20, 50, 140], p=(0.19, 0.19, 0.2, 0.2, 0.12, 0.07, 0.03))):
        tint = _tint(rng) if rng.random() < 0.3 else tint
        start, large = rng.integers(shape[::-1]), rng.random() < 0.35
        end = start + (rng.normal(size=2) * rng.choice([0, 4, 14]) * large).astype(int)
        colour = (tint * log_uniform(rng, 1, 50 if large else 400)).tolist()
        if large and rng.random() < 0.3:
            cv2.rectangle(canvas, start.tolist(), end.tolist(), colour, cv2.FILLED)
        else:
            width = int(rng.integers(2, 11) if large else rng.integers(1, 3))
            cv2.line(canvas, start.tolist(), end.tolist(), colour, width)
    if rng.random() < 0.2:  # A row of street lamps, or a string of bulbs.
        start, step = rng.integers(shape[::-1]), rng.normal(size=2) * log_uniform(rng, 5, 40)
        colour, closing = tint * log_uniform(rng, 2, 150), rng.uniform(0.8, 1)
        for index in range(rng.integers(3, 14)):
            place = (start := start + step * closing**index).astype(int).tolist()
            cv2.circle(canvas, place, int(rng.random() < 0.4), (colour * closing**index).tolist(), cv2.FILLED)
    if rng.random() < 0.3:  # A sign, or the lit windows of a facade.
        height, width = (int(rng.integers(side // 12, side // 2) + 4) for side in shape)
        top, left = rng.integers(shape[0] - height + 1), rng.integers(shape[1] - width + 1)
        sign = (printed if rng.random() < 0.6 else regular)((height, width), rng).numpy()
        sign = ((sign - sign.min()) / (np.ptp(sign) + 1e-3)) ** rng.uniform(1, 3)
        canvas[top : top + height, left : left + width] += (
            sign[..., None] * _tint(rng) * log_uniform(rng, 0.7, 12)
        )
    return canvas


def add_lamps(light: Tensor, rng: np.random.Generator) -> Tensor:
    """3×H×W light with lamps in it, and the glare around them."""
    lamps = (
        torch.from_numpy(_painted((light.shape[1], light.shape[2]), rng)).to(light.device).permute(2, 0, 1)
    )
    return light + soften(lamps, 0.5) + soften(lamps, rng.uniform(2, 6)) * log_uniform(rng, 0.003, 0.1)


def at_night(light: Tensor, rng: np.random.Generator) -> Tensor:
    """A daylight scene made dark and unevenly lit, with its brightest parts shining."""
    brightness = light.mean(0)
    least = brightness[::3, ::3].quantile(1 - log_uniform(rng, 0.002, 0.15))
    shining = (3 * (brightness - least) / (brightness.max() - least + 1e-3)).clamp(0, 1)
    pools = (smooth_field((light.shape[1], light.shape[2]), rng, light.device) * rng.uniform(0, 1.1)).exp()
    dark = (
        light.clamp(min=0) ** rng.uniform(1, 1.4)
        * pools
        * log_uniform(rng, *_BLACK if rng.random() < 0.15 else _LIT)
    )
    glow = log_uniform(rng, 0.5, 25) * (rng.random() < 0.7)
    return (dark + shining * glow) * light.new_tensor(_tint(rng) ** 0.6)[:, None, None]
