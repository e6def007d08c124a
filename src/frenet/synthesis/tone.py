"""A camera's tone curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

from frenet.colour import encode_srgb
from frenet.synthesis.motion import one_of

_TOE = 0.002
"""Added before a power, whose slope at black would be infinite."""


@dataclass(frozen=True)
class Tone:
    """The defaults are sRGB's curve."""

    gamma: float = 0.0
    """A plain gamma in place of sRGB's curve, or 0."""
    contrast: float = 0.0
    """How much of an S-curve follows."""
    shoulder: float = 0.0
    """The order p of the roll-off x / (1 + xᵖ)^(1/p), which is softer when lower; or 0 for a hard clip."""
    lift: float = 1.0
    """A gain after the roll-off, with which it reaches white."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        chance = rng.random()
        if chance < 0.25:
            return cls()
        if chance < 0.37:  # Stored as linear light, or nearly.
            return cls(gamma=one_of(rng, [1, 1, rng.uniform(1, 1.6)]))
        shoulder = rng.uniform(1.5, 5) * (rng.random() < 0.7)
        gamma = one_of(rng, [0, rng.uniform(1.7, 2.5)])
        return cls(gamma, rng.uniform(-0.15, 0.9), shoulder, rng.uniform(1, 1.25) if shoulder else 1)

    def __call__(self, light: Tensor) -> Tensor:
        """Light as values from 0 to 1."""
        light = light.clamp(min=0)
        if self.shoulder:
            light = self.lift * light * (1 + light**self.shoulder) ** (-1 / self.shoulder)
        light = light.clamp(max=1)
        if self.gamma:
            black, white = _TOE ** (1 / self.gamma), (1 + _TOE) ** (1 / self.gamma)
            picture = ((light + _TOE) ** (1 / self.gamma) - black) / (white - black)
        else:
            picture = encode_srgb(light)
        return picture.lerp(picture.square() * (3 - 2 * picture), self.contrast) if self.contrast else picture
