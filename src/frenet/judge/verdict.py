"""What was found out about a photo's blur."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray

from frenet.blur.operator import Operator, places_in
from frenet.frame import Window

Verdict = Literal["shaken", "doubtful", "defocused", "sharp"]

FINDINGS: dict[str, tuple[Verdict, str]] = {
    "shaken": ("shaken", "camera shake"),
    "unmeasured": ("doubtful", "it is blurred, but its shake could not be measured well enough to undo"),
    "enlarged": ("doubtful", "it is soft, as an enlargement is, and shows no shake"),
    "soft": ("doubtful", "it is soft, but shows neither motion nor a missed focus that can be measured"),
    "small": ("doubtful", "it is too small for its blur to be measured"),
    "streaked": (
        "doubtful",
        "it seems streaked only in part, as by a pan or a moving subject",
    ),
    "defocused": ("defocused", "it is out of focus"),
    "sharp": ("sharp", "no blur found"),
}
"""Each one's verdict, and its words for a user."""

_NEAR = 1.4
"""A length within this factor of the one that the user gave bears it out."""


def bears_out(length: float, given: float | None) -> bool:
    return given is None or given / _NEAR - 1 <= length <= given * _NEAR + 1


@dataclass(frozen=True, eq=False)
class Blur:
    finding: str
    """One of `FINDINGS`."""
    length: float
    """The blur's greatest width in sensor pixels: the median over the frame."""
    direction: float
    """Its main axis, in degrees anticlockwise from the rows of the stored pixels, from 0 to 180."""
    confidence: float
    """The probability that the whole frame is shaken, and that undoing `operator` makes it sharper.
    In a region, it is the probability of the second alone."""
    operator: Operator
    size: tuple[int, int]
    """Of the frame that was measured, in sensor pixels."""
    corner: tuple[int, int] = (0, 0)
    """Where that frame lay, if it was a crop."""
    gamma: float | None = None
    """The exponent that decodes a picture, if its blur shows that its curve is not sRGB's."""
    forced: bool = False
    given_length: float | None = None
    """The `blur_size` that it was measured with."""
    region: Window | None = None
    """The box of the frame in which it was measured, and to which alone it applies."""
    lamps: bool = False
    """Whether lights far above the clip level are all over the frame."""

    @property
    def window(self) -> Window:
        """Where it applies."""
        return self.region or (0, 0, *self.size)

    @property
    def verdict(self) -> Verdict:
        pointed_at = self.region is not None and self.finding == "defocused"
        ordered = self.forced or self.given_length is not None or pointed_at
        return "shaken" if ordered and self.finding != "small" else FINDINGS[self.finding][0]

    @property
    def shaken(self) -> bool:
        """Whether the photo, or its `region`, will be corrected."""
        return self.verdict == "shaken"

    @property
    def reason(self) -> str:
        """Why the photo is corrected, or is not."""
        if not self.shaken:
            return FINDINGS[self.finding][1]
        found = f"{self.length:.0f} px of {'missed focus' if self.finding == 'defocused' else 'blur'}"
        if bears_out(self.length, self.given_length):
            return found
        return f"{found}, by the evidence, and not the {self.given_length:g} px asked for"

    def within(self, corner: tuple[int, int]) -> tuple[int, int]:
        """A crop's `corner`, from that of the frame that was measured."""
        return corner[0] - self.corner[0], corner[1] - self.corner[1]

    def window_in(self, corner: tuple[int, int]) -> Window:
        """Its `window`, in the pixels of a crop at `corner`."""
        (top, left, height, width), (down, across) = self.window, self.within(corner)
        return top - down, left - across, height, width

    def kernel_at(self, y: float, x: float) -> NDArray[np.float32]:
        """The smear that a point of light leaves at this sensor pixel: a square that sums to one."""
        return self.operator.kernels(places_in(self.size, torch.tensor([[float(y), float(x)]])))[0].numpy()

    def summary(self) -> str:
        if not self.length:
            return self.reason
        if self.finding == "defocused":  # It has no direction, and the confidence is in a shake.
            return self.reason if self.shaken else f"{self.reason} ({self.length:.0f} px)"
        figures = f"at {self.direction:.0f}°, confidence {self.confidence:.0%}"
        return (
            f"{self.reason}, {figures}" if self.shaken else f"{self.reason} ({self.length:.0f} px {figures})"
        )

    def as_dict(self) -> dict[str, str | float]:
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "length": round(self.length, 1),
            "direction": round(self.direction, 1),
            "confidence": round(self.confidence, 3),
        }
