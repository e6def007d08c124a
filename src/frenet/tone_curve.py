"""A picture's tone curve where it is not sRGB's, both ways, as tables."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_KNOTS = 4096


def _looked_up(table: Tensor, places: Tensor) -> Tensor:
    """By linear interpolation, at places from 0 to 1."""
    table, places = table.to(places.device), places.nan_to_num().clamp_(0, 1).mul_(_KNOTS - 1)
    below = places.long().clamp_(max=_KNOTS - 2)
    return table.take(below).addcmul_(table.diff().take(below), places.sub_(below))


class ToneCurve:
    def __init__(self, light: Callable[[NDArray[np.float64]], NDArray[np.float64]]) -> None:
        """`light` rises with a value from 0 to 1, and is 1 for a white surface."""
        knots, values = np.linspace(0, 1, _KNOTS), np.linspace(0, 1, 16 * _KNOTS)
        self.peak = float(light(knots)[-1])
        """The light of the greatest value."""
        self._light = torch.tensor(light(knots), dtype=torch.float32)
        # Evenly spaced in the fourth root of light, since curves are steep near black.
        self._values = torch.tensor(
            np.interp(self.peak * knots**4, light(values), values), dtype=torch.float32
        )

    def decode(self, values: Tensor) -> Tensor:
        return _looked_up(self._light, values)

    def encode(self, light: Tensor) -> Tensor:
        return _looked_up(self._values, (light / self.peak).clamp_(min=0).sqrt_().sqrt_())
