"""A random camera: its colours, exposure and noise, and the processing that turns its data into a JPEG."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.colour import decode_srgb
from frenet.synthesis.motion import log_uniform, one_of


@dataclass(frozen=True, eq=False)
class Camera:
    mixing: Tensor
    """Linear sRGB to white-balanced sensor colours. Rows sum to one, so grey stays grey."""
    balance: tuple[float, float, float]
    exposure: float
    contrast: float
    """How much of an S-curve the photo is taken to have had."""
    lights: float
    """How far above white the photo's white parts really were."""
    gain: float
    """Shot noise: a signal x has variance gain·x + read²."""
    read: float

    @classmethod
    def draw(cls, rng: np.random.Generator, raw: bool) -> Self:
        """A camera whose light is in sensor colours if `raw`, and otherwise in those of sRGB."""
        # Sensor colours are paler than sRGB: each filter passes some of its neighbours' light.
        leak = np.array([[0, 0.33, 0.05], [0.08, 0, 0.2], [0.03, 0.28, 0]]) * rng.uniform(0.5, 1.3, (3, 3))
        leak *= one_of(rng, [0, rng.random(), 1]) * raw
        mixing = leak + np.diag(1 - leak.sum(1))
        if rng.random() < 0.05:
            mixing[:] = (0.3, 0.6, 0.1)
        gain = log_uniform(rng, 1e-5, 3e-4) if rng.random() < 0.8 else log_uniform(rng, 3e-4, 3e-3)
        return cls(
            mixing=torch.tensor(mixing, dtype=torch.float32),
            balance=(rng.uniform(1.1, 2.6), 1.0, rng.uniform(1.2, 2.6)),
            exposure=log_uniform(rng, 0.5, 1.5) if rng.random() < 0.8 else log_uniform(rng, 0.08, 0.5),
            contrast=one_of(rng, [0, rng.random()]),
            lights=log_uniform(rng, 1, 12) if rng.random() < 0.25 else 1.0,
            gain=gain,
            read=gain * log_uniform(rng, 1, 8),
        )

    @property
    def gains(self) -> tuple[float, ...]:
        """The white balance of RGGB planes."""
        return self.balance[0], 1, 1, self.balance[2]

    def light(self, photo: Tensor) -> Tensor:
        """Undo a 3×H×W sRGB photo's processing: the white-balanced light that reached this sensor."""
        flat = (
            photo.lerp(0.5 - (torch.asin(1 - 2 * photo) / 3).sin(), self.contrast) if self.contrast else photo
        )
        light = decode_srgb(flat)
        if self.lights > 1:
            light = light * (1 + (self.lights - 1) * ((photo.amin(0) - 0.9) * 10).clamp(0, 1) ** 2)
        return torch.einsum("ij,jhw->ihw", self.mixing.to(photo.device) * self.exposure, light)

    def add_noise(self, signal: Tensor, generator: torch.Generator) -> Tensor:
        noise = torch.randn(signal.shape, generator=generator, device=signal.device)
        return signal + noise * (self.gain * signal.clamp(min=0) + self.read**2).sqrt()


def soften(planes: Tensor, sigma: float) -> Tensor:
    """A lens's softness, as a Gaussian over ...×H×W planes."""
    if sigma < 0.25:
        return planes
    radius = int(3 * sigma + 0.5)
    taps = torch.exp(-0.5 * (torch.arange(-radius, radius + 1, device=planes.device) / sigma) ** 2)
    padded = functional.pad(planes.reshape(1, -1, *planes.shape[-2:]), (radius,) * 4, "replicate")
    taps = (taps / taps.sum()).expand(count := padded.shape[1], 1, 1, -1)
    rows = functional.conv2d(padded, taps, groups=count)
    return functional.conv2d(rows, taps.mT, groups=count).reshape(planes.shape)


def torch_generator(rng: np.random.Generator, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))
