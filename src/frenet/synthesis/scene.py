"""One random exposure of a photograph: what the camera records, and what it would have, held still."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.kernels import disc
from frenet.colour import sample_bayer
from frenet.synthesis.camera import Camera, soften, torch_generator
from frenet.synthesis.exposure import convolve
from frenet.synthesis.finish import Finish
from frenet.synthesis.motion import draw_shake, log_uniform


@dataclass(frozen=True, eq=False)
class Pair:
    blurred: Tensor
    sharp: Tensor


def through_lens(light: Tensor, rng: np.random.Generator) -> Tensor:
    """Softness or mild defocus. Both belong to the sharp picture too: only shake is to be removed."""
    chance = rng.random()
    if chance < 0.3:
        return soften(light, rng.uniform(0.3, 1.0))
    if chance < 0.36:
        return convolve(light, disc(rng.uniform(1, 3)).to(light.device))
    return light


def add_subject(scene: Pair, subject: Tensor, rng: np.random.Generator) -> Pair:
    """Lay a random cut-out of `subject` over the scene, with a motion of its own."""
    coarse = subject.new_tensor(rng.normal(size=(1, 1, 4, 4)))
    mask = ((functional.interpolate(coarse, subject.shape[1:], mode="bicubic")[0] - 0.4) * 60).clamp(0, 1)
    length = min(log_uniform(rng, 1, 25), min(subject.shape[1:]) / 4)
    layer = torch.cat([subject * mask, mask])
    moved = convolve(layer, draw_shake(rng, length).kernels(torch.zeros(1, 2)).to(subject.device))
    return Pair(scene.blurred * (1 - moved[-1]) + moved[:-1], scene.sharp * (1 - mask) + layer[:-1])


def record_raw(light: Pair, camera: Camera, rng: np.random.Generator) -> Pair:
    """RGGB planes, noisy and clipped, from white-balanced light."""
    gains = light.sharp.new_tensor(camera.gains)[:, None, None]
    noisy = camera.add_noise(sample_bayer(light.blurred) / gains, torch_generator(rng, gains.device))
    return Pair(noisy.clamp(max=1), (sample_bayer(light.sharp) / gains).clamp(max=1))


def saved_picture(light: Tensor, camera: Camera, finish: Finish, rng: np.random.Generator) -> Tensor:
    noise = camera.add_noise(light, torch_generator(rng, light.device)) - light
    return finish.compress(finish.render(light + soften(noise, finish.smoothing), finish.denoising))


def record_picture(light: Pair, camera: Camera, finish: Finish, rng: np.random.Generator) -> Pair:
    return Pair(saved_picture(light.blurred, camera, finish, rng), finish.render(light.sharp))
