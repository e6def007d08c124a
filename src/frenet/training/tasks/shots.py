"""A random camera that takes a group of exposures at once, on the device that learns from them."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet import weights
from frenet.colour import decode_srgb, sample_bayer
from frenet.encoding import Encoding
from frenet.estimate.network import Estimator
from frenet.solve.halving import merged
from frenet.synthesis.camera import Camera, torch_generator
from frenet.synthesis.finish import Finish
from frenet.synthesis.motion import log_uniform, one_of
from frenet.synthesis.scene import saved_picture
from frenet.synthesis.tone import Tone
from frenet.views.grey import exposed, luminance, resized

Kind = Literal["bayer", "linear", "srgb"]

TONED = -1.0
"""The `style` of a scene that went through a tone curve before its blur, as in some benchmarks."""


@cache
def shipped_estimator(device: torch.device) -> Estimator:
    return weights.load_part(Estimator(), "estimator").to(device)


def styled(scene: Tensor, toned: float, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """A scene's style, which is its peak or, with the chance `toned`, `TONED`; and its light."""
    if rng.random() >= toned:
        return scene.amax().clamp(min=0), scene
    return torch.tensor(TONED), Tone.draw(rng)(scene) * one_of(rng, [1, 1, rng.uniform(1, 2)])


def turned(rng: np.random.Generator, *parts: Tensor) -> list[Tensor]:
    """Squares, all mirrored and transposed in one random way. A kernel needs an odd side."""
    axes, transposed = [axis for axis in (-1, -2) if rng.random() < 0.5], rng.random() < 0.5
    return [(part.mT if transposed else part).flip(axes).contiguous() for part in parts]


def with_side(kernels: Tensor, side: int) -> Tensor:
    """Padded or cut about their centres."""
    before, after = side // 2 - kernels.shape[-1] // 2, (side - 1) // 2 - (kernels.shape[-1] - 1) // 2
    return functional.pad(kernels, (before, after) * 2)


def is_featureless(view: Tensor) -> bool:
    """Whether it has so little detail that a photo's windows would be chosen elsewhere."""
    small = functional.avg_pool2d(view[None], 4)[0]
    return float(small.diff(dim=0, n=2)[:, 1:-1].add(small.diff(dim=1, n=2)[1:-1]).std()) < 0.04


@dataclass(frozen=True, eq=False)
class Rig:
    """Light is B×3×S×S, where S is a multiple of 16."""

    kind: Kind
    camera: Camera
    finish: Finish
    zoom: float
    """How much larger the file was before someone reduced it."""

    @classmethod
    def draw(cls, rng: np.random.Generator, kind: Kind, style: Tensor, reduced: float) -> Self:
        """With the chance `reduced`, its photos are scaled down, which also averages their noise away."""
        camera, finish, zoom = Camera.draw(rng, kind != "srgb"), Finish.draw(rng), 1.0
        if rng.random() < reduced:
            quiet, zoom = (
                log_uniform(rng, 0.1, 1),
                one_of(rng, [1, 1.5, 2], (0.1, 0.1, 0.8) if kind == "linear" else (0.4, 0.4, 0.2)),
            )
            camera = replace(camera, gain=camera.gain * quiet, read=camera.read * quiet**0.5)
        if style[0] == TONED:
            kind, finish = "srgb", replace(finish, tone=Tone(gamma=1), sharpening=0, smoothing=0)
            camera = replace(camera, read=log_uniform(rng, 0.001, 0.02))
        return cls(kind, camera, finish, zoom)

    @property
    def gains(self) -> tuple[float, ...]:
        return {"bayer": self.camera.gains, "linear": self.camera.balance, "srgb": (1.0,) * 3}[self.kind]

    @property
    def gamma(self) -> float:
        """The exponent that roughly turns its `view` into light."""
        return (self.kind == "srgb" and self.finish.tone.gamma) or 2.2

    def planes(self, light: Tensor, rng: np.random.Generator | None) -> Tensor:
        """What its file holds. With no `rng` there is no noise and no compression."""
        side, large = light.shape[-1], 16 * round(self.zoom * light.shape[-1] / 16)
        if large != side:
            light = functional.interpolate(light.clamp(min=0).sqrt(), large, mode="bicubic").clamp(min=0) ** 2
        if self.kind != "srgb":
            signal = sample_bayer(light) if self.kind == "bayer" else light
            if self.kind == "linear" and large == 2 * side:  # A mosaic that is solved at half size.
                signal = merged(sample_bayer(light))
            signal = signal / light.new_tensor(self.gains)[:, None, None]
            noisy = self.camera.add_noise(signal, torch_generator(rng, light.device)) if rng else signal
            return resized(noisy.clamp(max=1), (side // (1 + (self.kind == "bayer")),) * 2).clamp(max=1)
        picture = saved_picture(light, self.camera, self.finish, rng) if rng else self.finish.render(light)
        picture = resized(picture, (side, side)).clamp(0, 1)
        return Finish.draw(rng).compress(picture) if rng and large != side and rng.random() < 0.4 else picture

    def view(self, planes: Tensor) -> Tensor:
        """B×1×S×S, as `grey_view` gives it."""
        grey = luminance(planes, Encoding(self.kind, self.gains))[:, None]
        return grey if self.kind == "srgb" else exposed(grey)

    def decoded(self, values: Tensor, known: bool) -> Tensor:
        """A picture's light, through sRGB's curve or, if `known`, the nearest of those that frenet tries."""
        if known and self.gamma < 1.7:
            return values.clamp(min=0) ** (1.0 if self.gamma < 1.25 else 1.5)
        return decode_srgb(values)
