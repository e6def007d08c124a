"""The light of a random scene, by day or by night."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from frenet.blur.kernels import disc
from frenet.errors import FrenetError
from frenet.synthesis.camera import Camera
from frenet.synthesis.exposure import convolve
from frenet.synthesis.lights import add_lamps, at_night
from frenet.synthesis.motion import log_uniform
from frenet.synthesis.patterns import Shape, printed, regular, smooth_field
from frenet.synthesis.photos import Photos, random_crop


def read_panorama(path: Path) -> Tensor:
    """H×W×3 linear light: the middle rows of an equirectangular Radiance file, which it distorts least."""
    light = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED) if path.stat().st_size else None
    if light is None or light.dtype != np.float32:
        raise FrenetError(f"{path}: not a readable Radiance picture")
    return torch.from_numpy(light[len(light) // 8 : -len(light) // 8, :, ::-1].copy())


class Scenery:
    """Photographs, HDR panoramas with lamps at their true brightness, and drawn patterns."""

    def __init__(self, photos: Path, panoramas: Path | None, device: torch.device) -> None:
        self.photos, self.device = Photos(photos, device), device
        paths = sorted(panoramas.rglob("*.[hH][dD][rR]")) if panoramas else []
        if panoramas and not paths:
            raise FrenetError(f"{panoramas}: holds no .hdr files")
        self.panoramas = [read_panorama(path).to(device) for path in paths]

    def draw(self, rng: np.random.Generator, shape: Shape, camera: Camera) -> Tensor:
        """3×H×W white-balanced light, where 1 is the clip level."""
        chance = rng.random()
        if chance < 0.13 and self.panoramas:
            light = random_crop(self.panoramas[rng.integers(len(self.panoramas))], rng, shape).clamp(min=0)
            return light * (log_uniform(rng, 0.1, 1.5) / (light[1, ::4, ::4].quantile(0.95) + 1e-6))
        light = camera.light(self.photos.crop(rng, shape))
        if chance > 0.85:
            pattern = (printed if chance > 0.93 else regular)(shape, rng).to(self.device)
            light = pattern * (light + 0.02) ** rng.choice([0.02, rng.uniform(0, 0.5)])
        if rng.random() < 0.4:
            light = at_night(light, rng)
            light = add_lamps(light, rng) if rng.random() < 0.75 else light
        if rng.random() < 0.15:  # Part of it lies outside the depth of field.
            far = (6 * smooth_field(shape, rng, self.device)).clamp(0, 1)
            light = light.lerp(convolve(light, disc(rng.uniform(1, 7)).to(self.device)), far)
        return light
