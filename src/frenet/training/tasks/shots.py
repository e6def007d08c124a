"""What the estimator and the judge see of a synthetic exposure, and how its kernel might be misread."""

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor

from frenet import weights
from frenet.blur.shake import Shake
from frenet.colour import sample_bayer
from frenet.encoding import Encoding
from frenet.estimate.network import Estimator
from frenet.synthesis.camera import Camera, torch_generator
from frenet.synthesis.finish import Finish
from frenet.synthesis.motion import draw_shake, log_uniform
from frenet.synthesis.patterns import Shape
from frenet.synthesis.scene import saved_picture
from frenet.views.grey import grey_view, resized


@cache
def shipped_estimator(device: torch.device) -> Estimator:
    return weights.load_part(Estimator(), "estimator").to(device)


def draw_camera(rng: np.random.Generator, raw: bool) -> Camera:
    """Views are often much reduced, which averages a camera's noise away."""
    camera, quiet = Camera.draw(rng, raw), rng.choice([1, log_uniform(rng, 0.05, 1)])
    return replace(camera, gain=camera.gain * quiet, read=camera.read * quiet**0.5)


def view_of(light: Tensor, camera: Camera, raw: bool, shape: Shape, rng: np.random.Generator) -> Tensor:
    """The grey view, resized to `shape`, of the file that a camera saves. Sides are multiples of 16."""
    if raw:
        gains = light.new_tensor(camera.gains)[:, None, None]
        planes = camera.add_noise(sample_bayer(light) / gains, torch_generator(rng, light.device))
        return resized(grey_view(planes.clamp(max=1), Encoding("bayer", camera.gains)), shape)
    picture = saved_picture(light, camera, Finish.draw(rng), rng)
    if picture.shape[1:] != shape and rng.random() < 0.3:  # Someone resized it and saved it again.
        picture = Finish.draw(rng).compress(resized(picture, shape))
    return resized(grey_view(picture, Encoding("srgb")), shape)


def is_featureless(view: Tensor) -> bool:
    """Whether it has so little detail that a photo's windows would be chosen elsewhere."""
    small = torch.nn.functional.avg_pool2d(view[None], 4)[0]
    return float(small.diff(dim=0, n=2)[:, 1:-1].add(small.diff(dim=1, n=2)[1:-1]).std()) < 0.04


def mistaken(shake: Shake, length: float, rng: np.random.Generator) -> Shake:
    """As a search goes wrong: a part of the path, its mirror image, another size, another path, an echo."""
    kind, count = rng.integers(5), len(shake.weights)
    if kind == 0:
        part = slice(start := rng.integers(count // 2), start + rng.integers(count // 5, count // 2 + 1))
        return Shake(shake.poses[part], shake.weights[part]).centred()
    if kind == 1:
        return shake.scaled(-1)
    if kind == 2:
        return shake.scaled(log_uniform(rng, 0.4, 1.6))
    other = draw_shake(rng, max(length, 4) * log_uniform(rng, 0.5, 2))
    if kind == 3:
        return other
    shares = torch.cat([shake.weights, other.weights * log_uniform(rng, 0.1, 1)])
    return Shake(torch.cat([shake.poses, other.poses - other.poses[0] + shake.poses[-1]]), shares).centred()
