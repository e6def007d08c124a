"""The light of a random scene, by day or by night."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from frenet.blur.kernels import disc
from frenet.synthesis.camera import Camera
from frenet.synthesis.exposure import convolve
from frenet.synthesis.lights import add_lamps, at_night
from frenet.synthesis.motion import log_uniform, one_of
from frenet.synthesis.panoramas import read_panoramas
from frenet.synthesis.patterns import Shape, printed, regular, smooth_field
from frenet.synthesis.photos import Photos, random_crop


class Scenery:
    """Photographs, HDR panoramas with lamps at their true brightness, and drawn patterns."""

    def __init__(self, photos: Path, panoramas: Path | None) -> None:
        self.photos = Photos(photos, torch.device("cpu"))
        self.panoramas = read_panoramas(panoramas) if panoramas else []
        self._sources = photos, panoramas

    def __reduce__(self) -> tuple[type, tuple[Path, Path | None]]:
        """A worker reads its own copy: shared tensors take a file descriptor each, and those run out."""
        return type(self), self._sources

    def draw(self, rng: np.random.Generator, shape: Shape, camera: Camera) -> Tensor:
        """3×H×W white-balanced light, where 1 is the clip level."""
        chance = rng.random()
        if chance < 0.11 and self.panoramas:
            return self.lit_panorama(rng, shape)
        if chance < 0.16 and self.panoramas:
            light = random_crop(self.panoramas[rng.integers(len(self.panoramas))], rng, shape).clamp(min=0)
            return light * (log_uniform(rng, 0.1, 1.5) / (light[1, ::4, ::4].quantile(0.95) + 1e-6))
        light = camera.light(self.photos.crop(rng, shape))
        if chance > 0.85:
            light = self.pattern(rng, light)
        if rng.random() < 0.36:
            light = at_night(light, rng)
            light = add_lamps(light, rng) if rng.random() < 0.75 else light
        if rng.random() < 0.15:  # Part of it lies outside the depth of field.
            far = (6 * smooth_field(shape, rng, light.device)).clamp(0, 1)
            light = light.lerp(convolve(light, disc(rng.uniform(1, 7))), far)
        return light

    def pattern(self, rng: np.random.Generator, light: Tensor) -> Tensor:
        """Print or a regular pattern, in the colours of `light`."""
        pattern = (printed if rng.random() < 0.5 else regular)((light.shape[1], light.shape[2]), rng)
        return pattern * (light + 0.02) ** one_of(rng, [0.02, rng.uniform(0, 0.5)])

    def lit_panorama(self, rng: np.random.Generator, shape: Shape) -> Tensor:
        """A piece of a panorama with lamps or windows in it, if a few tries find one."""
        for _ in range(4):
            panorama = self.panoramas[rng.integers(len(self.panoramas))]
            exposure = log_uniform(rng, 0.25, 1.6) / (panorama[::8, ::8, 1].quantile(0.95) + 1e-6)
            if (light := random_crop(panorama, rng, shape).clamp(min=0) * exposure).amax() > 4:
                break
        light = light ** rng.uniform(0.85, 1.25)
        return light * light.new_tensor(np.exp(rng.normal(0, 0.15, 3)))[:, None, None]
