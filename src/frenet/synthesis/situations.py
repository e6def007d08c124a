"""Exposures of every kind that a verdict must tell apart."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.kernels import disc
from frenet.blur.operator import CENTRE
from frenet.blur.shake import Shake
from frenet.synthesis.exposure import convolve
from frenet.synthesis.motion import draw_angle, draw_motion, draw_shake, log_uniform, one_of, straight
from frenet.synthesis.patterns import printed, smooth_field
from frenet.synthesis.streaks import add_rain, brushed, star_trails

_SIDES = torch.tensor([[0, -0.3], [0, 0.3]])


@dataclass(frozen=True, eq=False)
class Situation:
    light: Tensor
    motion: Shake | None = None
    """The shake, or the one that its streaks suggest."""
    still: Tensor | None = None
    """H×W, from 0 to 1: the sharp part of a frame that has a blurred part too."""


def _cut_out(subject: Tensor, share: float, rng: np.random.Generator) -> Tensor:
    """A mask over this share of the frame. Of a few, the one that holds most of the subject's detail."""
    (_, height, width), grey = subject.shape, subject[1].clamp(0, 1).sqrt()
    detail = grey.diff(dim=0)[:, 1:].abs().minimum(grey.diff(dim=1)[1:].abs())
    fields = (smooth_field((height, width), rng, subject.device, int(rng.integers(3, 6))) for _ in range(3))
    edge = log_uniform(rng, 8, 100)
    masks = (((field - field[::4, ::4].quantile(1 - share)) * edge + 0.5).clamp(0, 1) for field in fields)
    return max(masks, key=lambda mask: float((mask[1:, 1:] * detail)[24:-24, 24:-24].sum()))


def _smeared(light: Tensor, shake: Shake, places: Tensor = CENTRE) -> Tensor:
    """One copy for each place."""
    side = min(2 * shake.reach(places) + 1, min(light.shape[1:]) - 1)
    return convolve(light, shake.kernels(places, side)[:, None].to(light.device)).clamp(min=0)


def shaken(scene: Tensor, shake: Shake, rng: np.random.Generator) -> Situation:
    """The kernel changes from left to right, and at times with depth or a subject's own motion."""
    left, right = _smeared(scene, shake, _SIDES)
    light = left.lerp(right, torch.linspace(-1, 2, scene.shape[2], device=scene.device).clamp(0, 1))
    if rng.random() < 0.2:
        own = straight(rng.uniform(0, 12) * (rng.random() < 0.5), draw_angle(rng))
        near = _smeared(_smeared(scene, own)[0], shake.scaled(rng.uniform(0.7, 1.4)))[0]
        light = light.lerp(near, _cut_out(scene, rng.uniform(0.1, 0.4), rng))
    return Situation(light, shake)


def defocused(scene: Tensor, radius: float) -> Situation:
    return Situation(convolve(scene, disc(radius).to(scene.device)).clamp(min=0))


def portrait(scene: Tensor, subject: Tensor, rng: np.random.Generator) -> Situation:
    mask = _cut_out(subject, rng.uniform(0.08, 0.7), rng)
    return Situation(defocused(scene, log_uniform(rng, 2, 14)).light.lerp(subject, mask), still=mask)


def _line(rng: np.random.Generator) -> tuple[Shake, int, float]:
    """A straight smear, its length and its angle."""
    length, angle = round(log_uniform(rng, 6, 50)), draw_angle(rng)
    return straight(length, angle), length, angle


def enlarged(scene: Tensor, rng: np.random.Generator) -> Situation:
    mode, side = str(rng.choice(["nearest", "bilinear", "bicubic"])), scene.shape[-1]
    factor = float(rng.choice([float(rng.integers(3, 7)), rng.uniform(2.5, 6)]))
    part = scene[None, :, : int(side / factor) + 2, : int(side / factor) + 2].clamp(0, 1).sqrt()
    return Situation(functional.interpolate(part, scale_factor=factor, mode=mode)[0, :, :side, :side] ** 2)


def stamped(light: Tensor, rng: np.random.Generator) -> Tensor:
    """...×H×W light with a date, a watermark or a border, which are sharp in a shaken photo too."""
    top, left = rng.integers(light.shape[-1] - 40, size=2)
    if rng.random() < 0.4:
        light[..., : top // 4 + 16, :] = one_of(rng, [0.0, 1.0])
    else:
        ink = printed((32, 96), rng)[: rng.integers(10, 24)]
        part = light[..., top : top + len(ink), left : left + 96]
        part.lerp_(torch.ones_like(part), (ink - ink.median()).abs()[:, : part.shape[-1]])
    return light


def rainy(scene: Tensor, rng: np.random.Generator) -> Situation:
    line, length, angle = _line(rng)
    return Situation(add_rain(scene, length, angle, rng), line)


def streaked(scene: Tensor, subject: Tensor, rng: np.random.Generator) -> Situation:
    """Rain, star trails, or a smear beside a sharp part, as of a pan or a waterfall."""
    chance, (line, length, angle) = rng.random(), _line(rng)
    if chance < 0.18:
        return rainy(defocused(scene, one_of(rng, [0.3, log_uniform(rng, 2, 12)])).light, rng)
    if chance < 0.3:
        return Situation(star_trails(scene, length, angle, rng), line)
    motion = draw_motion(length, 0.5, rng)
    # A pan seldom follows its subject exactly.
    subject = _smeared(subject, draw_shake(rng, length * one_of(rng, [0, rng.uniform(0, 0.12)])))[0]
    mask = _cut_out(subject, log_uniform(rng, 0.04, 0.7), rng)
    return Situation(_smeared(scene, motion)[0].lerp(subject, mask), motion, mask)


def sharp(scene: Tensor, subject: Tensor, rng: np.random.Generator) -> Situation:
    chance, (line, length, angle) = rng.random(), _line(rng)
    if chance < 0.25:
        return portrait(scene, subject, rng)
    if chance < 0.35:
        return Situation(brushed(scene, length, angle, rng), line)
    if chance < 0.38:  # Nothing but noise.
        return Situation(scene.mean((1, 2), keepdim=True).expand_as(scene))
    return Situation(_smeared(scene, draw_shake(rng, one_of(rng, [0, rng.uniform(0, 2.2)])))[0])
