"""Whole frames, blurred and sharp, for `frenet synthesize`."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from frenet.blur.shake import Shake
from frenet.errors import FrenetError
from frenet.frame import Frame, RawFrame, RgbFrame
from frenet.synthesis.camera import Camera, torch_generator
from frenet.synthesis.exposure import expose
from frenet.synthesis.finish import Finish
from frenet.synthesis.lights import add_lamps
from frenet.synthesis.motion import draw_shake, log_uniform
from frenet.synthesis.scene import Pair, add_subject, record_picture, record_raw, through_lens

SMALLEST = 64
_BLACK, _WHITE = 512, 16383


def raw_frame(planes: Tensor, balance: tuple[float, float, float]) -> RawFrame:
    """RGGB planes as a 14-bit sensor would store them."""
    counts = (torch.pixel_shuffle(planes, 2)[0] * (_WHITE - _BLACK) + _BLACK).round().clamp(0, _WHITE)
    return RawFrame(counts.numpy().astype(np.uint16), "RGGB", (_BLACK,) * 4, _WHITE, balance)


def picture_frame(planes: Tensor) -> RgbFrame:
    return RgbFrame(planes.mul(255).round().byte().permute(1, 2, 0).contiguous().numpy())


def _shot_noise(planes: Tensor) -> float:
    """A RAW frame's noise variance per unit of signal, from the finest diagonal detail of its green."""
    a, b, c, d = planes[1, :-1, :-1], planes[1, :-1, 1:], planes[1, 1:, :-1], planes[1, 1:, 1:]
    ratios = (a - b - c + d).square() / (a + b + c + d).clamp(min=4e-3)
    return float(ratios.median()) / 0.455  # The median of a squared normal variable.


def _reshaken(frame: RawFrame, shake: Shake, rng: np.random.Generator) -> RawFrame:
    """Blur averages the camera's noise away, so as much is put back."""
    planes = torch.from_numpy(frame.planes())
    blurred = expose(planes, shake.scaled(0.5))
    noise = torch.randn(blurred.shape, generator=torch_generator(rng, blurred.device))
    noisy = blurred + noise * (_shot_noise(planes) * blurred.clamp(min=1e-3)).sqrt()
    return frame.with_planes(np.minimum(noisy.numpy(), frame.clip[:, None, None]))


def make_pair(
    frame: Frame, rng: np.random.Generator, *, side: int, lengths: tuple[float, float], raw: bool
) -> tuple[Frame, Frame]:
    """A random crop of a sharp frame, blurred and as it is. A Bayer frame keeps its own colours and noise.

    Any other frame is taken by a random camera, which writes a mosaic if `raw` and otherwise a picture.
    """
    height, width = (min(side, length) // 16 * 16 for length in frame.size)
    if min(height, width) < SMALLEST:
        raise FrenetError(f"too small to blur: each side needs {SMALLEST} pixels")
    top, left = (int(rng.integers(n - own + 1)) for n, own in zip(frame.size, (height, width), strict=True))
    crop = replace(frame.crop(top, left, height, width), metadata=None, corner=(0, 0))
    shake = draw_shake(rng, log_uniform(rng, *lengths), roll=rng.random() < 0.5)
    if isinstance(crop, RawFrame):
        return _reshaken(crop, shake, rng), crop

    camera, planes = Camera.draw(rng, raw), torch.from_numpy(crop.planes()).expand(3, -1, -1).clamp(0, 1)
    sharp = planes * torch.tensor(crop.balance)[:, None, None] if crop.linear else camera.light(planes)
    sharp = through_lens(sharp, rng)
    if rng.random() < 0.1:
        sharp = add_lamps(sharp, rng)
    chance = rng.random()  # Now and then the camera is still, a subject moves, or both.
    light = Pair(sharp if chance < 0.08 else expose(sharp, shake), sharp)
    if 0.03 < chance < 0.13:
        light = add_subject(light, sharp.flip(2), rng)
    if raw:
        pair = record_raw(light, camera, rng)
        return raw_frame(pair.blurred, camera.balance), raw_frame(pair.sharp, camera.balance)
    pair = record_picture(light, camera, Finish.draw(rng), rng)
    return picture_frame(pair.blurred), picture_frame(pair.sharp)
