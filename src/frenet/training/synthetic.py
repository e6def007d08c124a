"""Training tiles synthesized from sharp photographs, on the device that learns from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from frenet.blur.operator import CENTRE
from frenet.encoding import Encoding
from frenet.errors import FrenetError
from frenet.frame import Planes
from frenet.network import NetworkConfig
from frenet.paths import expand_home
from frenet.solve.planes import NETWORK_PLANES, first_input, network_planes
from frenet.solve.wiener import Filters
from frenet.synthesis.camera import Camera
from frenet.synthesis.exposure import convolve, expose
from frenet.synthesis.finish import Finish
from frenet.synthesis.lights import add_lamps
from frenet.synthesis.mistakes import misjudge
from frenet.synthesis.motion import draw_shake, log_uniform
from frenet.synthesis.photos import Photos, read_photos
from frenet.synthesis.scene import (
    Pair,
    add_subject,
    record_picture,
    record_raw,
    through_lens,
)

_CROPS = 8
"""Crops whose tiles are dealt in turn, so that one batch sees several blurs."""


@dataclass(frozen=True)
class SyntheticData:
    photos: str = ""
    """A folder of sharp photos, or a zip file of them."""
    panoramas: str = ""
    """A folder of Radiance (.hdr) files, whose lamps are not clipped."""
    lengths: tuple[float, float] = (4.0, 60.0)
    """The shortest and the longest shake, in sensor pixels."""
    tiles: int = 2
    """Tiles along one side of a crop. They share a blur and a camera."""
    still: float = 0.03
    """The share of crops with no shake."""
    subjects: float = 0.06
    """The share with a subject that moves by itself."""
    lamps: float = 0.06
    """The share with added lights far above the clip level."""

    def __post_init__(self) -> None:
        if not 0 < self.lengths[0] <= self.lengths[1] <= 200:
            raise FrenetError(
                "synthetic.lengths must be a shortest and a longest shake, above 0 and up to 200"
            )
        if not 1 <= self.tiles <= 16:
            raise FrenetError("synthetic.tiles must be from 1 to 16")
        if not all(0 <= share <= 1 for share in (self.still, self.subjects, self.lamps)):
            raise FrenetError("synthetic.still, subjects and lamps must be from 0 to 1")


def _record(light: Pair, camera: Camera, raw: bool, rng: np.random.Generator) -> Pair:
    return record_raw(light, camera, rng) if raw else record_picture(light, camera, Finish.draw(rng), rng)


class SyntheticSamples:
    """Each crop is blurred around its edges, so its Wiener filter is exact and needs no margin."""

    def __init__(self, config: SyntheticData, network: NetworkConfig, device: torch.device) -> None:
        planes = network.channels, network.guide_channels
        if planes not in (*NETWORK_PLANES.values(), (4, 0), (3, 0)):
            raise FrenetError(
                "synthetic samples suit a network whose channels and guide_channels are 4 and 0, "
                "3 and 0, 4 and 8, or 12 and 16"
            )
        if not config.photos:
            raise FrenetError("say where the sharp photos are, with --data PATH")
        self.config, self.network, self.device = config, network, device
        self.photos = Photos(expand_home(config.photos), device)
        self.side = config.tiles * network.tile * (1 if network.channels == 3 else 2)
        self._latest: dict[tuple[int, int], tuple[Tensor, Tensor]] = {}

    def batch(self, seed: int, indices: range) -> tuple[Tensor, Tensor]:
        size, parts = _CROPS * self.config.tiles**2, []
        for group in range(indices.start // size, (indices.stop - 1) // size + 1):
            if (seed, group) not in self._latest:
                self._latest = {(seed, group): self._group(seed, group)}
            wanted = slice(max(indices.start - group * size, 0), indices.stop - group * size)
            parts.append([tiles[wanted] for tiles in self._latest[seed, group]])
        inputs, targets = (torch.cat(part) for part in zip(*parts, strict=True))
        return inputs, targets

    def _group(self, seed: int, group: int) -> tuple[Tensor, Tensor]:
        crops = [self._crop(np.random.default_rng([seed, group, index])) for index in range(_CROPS)]
        side = self.network.tile
        inputs, targets = (
            torch.stack(part)
            .unfold(2, side, side)
            .unfold(3, side, side)
            .permute(2, 3, 0, 1, 4, 5)
            .flatten(0, 2)
            for part in zip(*crops, strict=True)
        )
        return inputs, targets

    def _crop(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        config, raw = self.config, self.network.channels == 4
        camera = Camera.draw(rng, raw)
        sharp = through_lens(camera.light(self.photos.crop(rng, (self.side, self.side))), rng)
        if rng.random() < config.lamps:
            sharp = add_lamps(sharp, rng)
        length = 0.0 if rng.random() < config.still else log_uniform(rng, *config.lengths)
        shake = draw_shake(rng, length)
        side = min(2 * shake.reach(CENTRE) + 17, self.side - 1)
        light = Pair(convolve(sharp, shake.kernels(CENTRE, side).to(self.device)), sharp)
        if rng.random() < config.subjects:
            light = add_subject(light, camera.light(self.photos.crop(rng, (self.side, self.side))), rng)
        pair = _record(light, camera, raw, rng)
        if not self.network.guide_channels:
            return pair.blurred, pair.sharp

        encoding = Encoding("bayer", camera.gains) if raw else Encoding("srgb")
        kernel = misjudge(shake, length, rng).kernels(CENTRE, side).to(self.device)
        clipped = encoding.clipped(pair.blurred)[None]
        mild, second = Filters(kernel, (self.side, self.side), raw).of_photo(
            encoding.light(pair.blurred)[None], torch.zeros_like(clipped), clipped
        )
        target = network_planes(encoding.light(pair.sharp), encoding)
        return first_input(pair.blurred, mild[0], second[0], encoding), target


def validation_pairs(
    config: SyntheticData, network: NetworkConfig, folder: Path
) -> list[tuple[Planes, Planes]]:
    """The middle of each photo, blurred and sharp, always with the same shake and camera."""
    pairs, raw = [], network.channels == 4
    for index, photo in enumerate(read_photos(folder)):
        rng = np.random.default_rng(index)
        height, width = (max(16, min(length // 16 * 16, 512)) for length in (photo.height, photo.width))
        top, left = (photo.height - height) // 2, (photo.width - width) // 2
        pixels = torch.from_numpy(np.array(photo.crop((left, top, left + width, top + height))))
        camera = Camera.draw(rng, raw)
        sharp = camera.light(pixels.permute(2, 0, 1) / 255)
        shake = draw_shake(rng, log_uniform(rng, *config.lengths))
        pair = _record(Pair(expose(sharp, shake), sharp), camera, raw, rng)
        pairs.append((pair.blurred.numpy(), pair.sharp.numpy()))
    return pairs
