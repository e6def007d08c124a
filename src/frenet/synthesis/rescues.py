"""Exposures that a solver is asked to rescue: shake by day and by night, a moving subject, a missed focus."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from frenet.blur.kernels import disc
from frenet.blur.operator import CENTRE
from frenet.blur.shake import Shake
from frenet.synthesis.camera import Camera, soften
from frenet.synthesis.exposure import convolve
from frenet.synthesis.lights import add_lamps, at_night
from frenet.synthesis.mistakes import misjudge
from frenet.synthesis.motion import draw_motion, log_uniform
from frenet.synthesis.patterns import Shape, smooth_field
from frenet.synthesis.scene import Pair, add_subject, through_lens
from frenet.synthesis.scenery import Scenery

_DEFOCUSED, _DEEP, _EXACT, _DARK = 0.09, 0.05, 0.15, 0.06


@dataclass(frozen=True, eq=False)
class Rescue:
    light: Pair
    kernel: Tensor
    """1×S×S: the blur, as it might be measured."""
    shake: Shake | None = None
    """The true one, where the whole scene shares it."""


def draw_scene(
    scenery: Scenery, shape: Shape, camera: Camera, lamps: float, rng: np.random.Generator
) -> Tensor:
    """3×H×W light. The share `lamps` of scenes has lights far above the clip level."""
    if rng.random() >= lamps:
        if rng.random() < 0.07:
            return scenery.pattern(rng, camera.light(scenery.photos.crop(rng, shape)))
        return camera.light(scenery.photos.crop(rng, shape)) * (
            log_uniform(rng, 1e-3, 0.1) if rng.random() < _DARK else 1
        )
    if scenery.panoramas and rng.random() < 0.35:
        return scenery.lit_panorama(rng, shape)
    light = camera.light(scenery.photos.crop(rng, shape))
    if rng.random() < 0.25:
        return add_lamps(light, rng)
    light = at_night(light, rng)
    return add_lamps(light, rng) if rng.random() < 0.75 else light


def shaken(scene: Tensor, length: float, rng: np.random.Generator) -> Rescue:
    """Or, at times, out of focus. Near things may streak more than far ones, which the kernel misses."""
    if rng.random() < _DEFOCUSED:
        radius = log_uniform(rng, 1.8, min(11, scene.shape[1] / 6))
        lens = soften(torch.nn.functional.pad(disc(radius), (3,) * 4)[None], rng.uniform(0, 1.1))
        measured = disc(radius * np.exp(rng.normal(0, 0.04)))[None]
        return Rescue(Pair(convolve(scene, lens.to(scene.device)), scene), measured.to(scene.device))
    scene, shake = through_lens(scene, rng), draw_motion(length, 0.1, rng)
    light = convolve(scene, _kernel(shake, scene))
    if rng.random() < _DEEP:
        near = convolve(scene, _kernel(shake.scaled(log_uniform(rng, 0.7, 1.4)), scene))
        light = light.lerp(near, _outline(scene, 0.3, rng))
    return Rescue(Pair(light, scene), _measured(shake, length, scene, rng), shake)


def with_subject(scene: Tensor, subject: Tensor, length: float, rng: np.random.Generator) -> Rescue:
    """The kernel is a moving subject's, before a still scene. Or it is the scene's, and not the subject's."""
    if rng.random() < 0.3:
        rescue = shaken(scene, length, rng)
        return Rescue(add_subject(rescue.light, subject, rng), rescue.kernel)
    motion, mask = draw_motion(length, 0.6, rng), _outline(scene, rng.uniform(-0.6, 0.3), rng)
    layer = torch.cat([subject * mask, mask])
    moved = convolve(layer, _kernel(motion, scene))
    light = Pair(scene * (1 - moved[-1]) + moved[:-1], scene * (1 - mask) + layer[:-1])
    return Rescue(light, _measured(motion, length, scene, rng))


def _outline(scene: Tensor, level: float, rng: np.random.Generator) -> Tensor:
    field = smooth_field((scene.shape[1], scene.shape[2]), rng, scene.device, int(rng.integers(2, 5)))
    return ((field - field.median() - level * field.std()) * 100).clamp(0, 1)[None]


def _kernel(shake: Shake, scene: Tensor) -> Tensor:
    return shake.kernels(CENTRE, min(2 * shake.reach(CENTRE) + 1, scene.shape[1] - 1)).to(scene.device)


def _measured(shake: Shake, length: float, scene: Tensor, rng: np.random.Generator) -> Tensor:
    kernel = _kernel(shake if rng.random() < _EXACT else misjudge(shake, length, rng), scene)
    # A long blur is measured on a reduced view.
    return soften(kernel, length * rng.uniform(0, 0.012) * (length > 40))
