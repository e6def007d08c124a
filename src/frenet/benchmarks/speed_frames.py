"""Seeded frames of any size for the speed benchmark, which so needs no data."""

from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np
import torch
from torch import Tensor

from frenet.colour import encode_srgb, mosaic_of
from frenet.frame import Frame, RawFrame, RgbFrame
from frenet.synthesis.exposure import convolve
from frenet.synthesis.motion import draw_shake

_SIDE = 1024
_SHAKE, _LAMPS = 30, 30
_BLACK, _WHITE = 512, 16383
_BALANCE = (2.0, 1.0, 1.6)
_NOISE_GAIN = 5e-5


@cache
def scene(seed: int = 0) -> Tensor:
    """Linear light, 3×n×n: discs of every size that hide each other, which gives a photograph's edges."""
    rng, side, count = np.random.default_rng(seed), 2 * _SIDE, 8000
    canvas = np.full((side, side, 3), 0.2, np.float32)
    radii = (10 / np.sqrt(rng.uniform(0.002, 1, count))).astype(int)
    colours = rng.uniform(0.15, 0.8, (count, 1)) ** 2 * rng.uniform(0.7, 1.3, (count, 3))
    for centre, radius, colour in zip(rng.integers(side, size=(count, 2)), radii, colours, strict=True):
        cv2.circle(canvas, centre.tolist(), int(radius), colour.tolist(), cv2.FILLED)
    return torch.from_numpy(cv2.resize(canvas, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)).permute(2, 0, 1)


def _exposure(length: float, lamps: bool) -> Tensor:
    """Blurred around its edges, so that copies of it join into one frame with one blur."""
    rng, light = np.random.default_rng(1), scene()
    if lamps:
        light = 0.3 * light
        for (y, x), side in zip(
            rng.integers(_SIDE, size=(_LAMPS, 2)), rng.integers(2, 9, _LAMPS), strict=True
        ):
            light[:, y : y + side, x : x + side] = rng.uniform(20, 200)
    if length:
        light = convolve(light, draw_shake(np.random.default_rng(1), length).kernels(torch.zeros(1, 2)))
    noise = torch.from_numpy(rng.standard_normal(light.shape, np.float32))
    return (light + noise * (_NOISE_GAIN * light.clamp(min=0)).sqrt()).clamp(min=0)


def _fill(block: np.ndarray, height: int, width: int) -> np.ndarray:
    return block.take(np.arange(height), 0, mode="wrap").take(np.arange(width), 1, mode="wrap")


def raw(height: int, width: int, length: float = _SHAKE, lamps: bool = False) -> RawFrame:
    mosaic = (
        mosaic_of(_exposure(length, lamps) / torch.tensor(_BALANCE)[:, None, None], "RGGB")
        .clamp(max=1)
        .numpy()
    )
    counts = np.rint(mosaic * (_WHITE - _BLACK) + _BLACK).astype(np.uint16)
    return RawFrame(_fill(counts, height, width), "RGGB", (_BLACK,) * 4, _WHITE, _BALANCE)


def picture(light: Tensor) -> RgbFrame:
    return RgbFrame(encode_srgb(light).mul(255).round().byte().permute(1, 2, 0).contiguous().numpy())


def _shaken_picture(height: int, width: int, lamps: bool = False) -> RgbFrame:
    return RgbFrame(_fill(picture(_exposure(_SHAKE, lamps).clamp(max=1)).pixels, height, width))


KINDS: dict[str, Callable[[int, int], Frame]] = {
    "shaken RAW": raw,
    "sharp RAW": partial(raw, length=0),
    "shaken JPEG": _shaken_picture,
    "RAW shaken by 8 px": partial(raw, length=8),
    "RAW shaken by 100 px": partial(raw, length=100),
    "shaken RAW with lamps": partial(raw, lamps=True),
    "shaken JPEG with lamps": partial(_shaken_picture, lamps=True),
}
