"""What was found out about a photo's blur."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray

from frenet.blur.shake import Shake, places_in

Verdict = Literal["shaken", "sharp", "doubtful"]


@dataclass(frozen=True, eq=False)
class Blur:
    verdict: Verdict
    length: float
    """The blur's greatest width in sensor pixels: the median over the regions that were measured."""
    direction: float
    """Of that width, in degrees anticlockwise from the rows of the stored pixels, from 0 to 180."""
    confidence: float
    """From 0 to 1: the strength of the evidence for a shake. From 0.5 the photo is corrected."""
    shake: Shake
    size: tuple[int, int]
    """Of the frame, in sensor pixels."""
    trust: float = 1.0
    """The share of the correction to apply. It fades to 0 as the estimate becomes doubtful."""

    @property
    def shaken(self) -> bool:
        """Whether the photo will be corrected."""
        return self.verdict == "shaken"

    def kernel_at(self, y: float, x: float) -> NDArray[np.float32]:
        """The smear that a point of light leaves at this sensor pixel: a square that sums to one."""
        return self.shake.kernels(places_in(self.size, torch.tensor([[float(y), float(x)]])))[0].numpy()

    def summary(self) -> str:
        if self.verdict == "sharp":
            return "no blur found"
        found = f"{self.length:.0f} px at {self.direction:.0f}°, confidence {self.confidence:.0%}"
        return found if self.shaken else f"doubtful: {found}"

    def as_dict(self) -> dict[str, str | float]:
        return {
            "verdict": self.verdict,
            "length": round(self.length, 1),
            "direction": round(self.direction, 1),
            "confidence": round(self.confidence, 3),
        }
