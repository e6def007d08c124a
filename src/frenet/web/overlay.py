"""The path of the blur, drawn over the map of the frame."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from frenet.judge.verdict import Blur

_LONGEST = 960
_PATHS_ACROSS = 5
_COLOUR = (255, 196, 61)
_PEN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
"""The map shows the overlay at about a quarter of its size, where this leaves a line of two pixels."""
_DRAWN = 0.95
"""The share of a kernel's light that is drawn. By brightness, a place where it dwelt would hide the rest."""
_FAINTEST = 0.7
_LEAST_REACH = 8
"""In sensor pixels, so that a sharp photo shows dots and not huge blobs."""


def blur_overlay(blurs: Sequence[Blur], size: tuple[int, int]) -> bytes:
    """A transparent PNG in the frame's shape: a frame's blur on a grid, or each region's at its middle."""
    scale = _LONGEST / max(size)
    opacity = Image.new("L", [max(1, round(scale * side)) for side in size[::-1]])
    for blur in blurs:
        places = _places(blur)
        kernels = [blur.kernel_at(y, x) for y, x in places]
        zoom = 0.3 * _LONGEST / _PATHS_ACROSS / max(_LEAST_REACH, *map(_reach, kernels))
        for (y, x), kernel in zip(places, kernels, strict=True):
            path = _path(kernel, zoom)
            opacity.paste(255, (round(scale * x - path.width / 2), round(scale * y - path.height / 2)), path)
    overlay = Image.new("RGB", opacity.size, _COLOUR)
    overlay.putalpha(opacity)
    overlay.save(encoded := io.BytesIO(), "PNG", compress_level=1)
    return encoded.getvalue()


def _places(blur: Blur) -> list[tuple[float, float]]:
    top, left, height, width = blur.window
    across = 1 if blur.region else _PATHS_ACROSS
    rows, columns = (max(1, round(across * side / max(height, width))) for side in (height, width))
    return [
        (top + height * (row + 0.5) / rows, left + width * (column + 0.5) / columns)
        for row, column in np.ndindex(rows, columns)
    ]


def _is_drawn(kernel: NDArray[np.float32]) -> NDArray[np.bool_]:
    values = np.sort(kernel[kernel > 0])[::-1]
    return np.asarray(kernel >= values[np.searchsorted(values.cumsum(), _DRAWN * values.sum())])


def _reach(kernel: NDArray[np.float32]) -> float:
    """How far the drawn part of a kernel lies from its centre."""
    return float(np.abs(np.argwhere(_is_drawn(kernel)) - (np.array(kernel.shape) - 1) / 2).max())


def _path(kernel: NDArray[np.float32], zoom: float) -> Image.Image:
    side = max(1, round(zoom * len(kernel)))
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    light = np.pad(cv2.resize(kernel, (side, side), interpolation=method), len(_PEN)).clip(0)
    opacity = _is_drawn(light) * (_FAINTEST + (1 - _FAINTEST) * np.sqrt(light / light.max()))
    # An enlarged pixel is a broad enough pen.
    return Image.fromarray(np.uint8(255 * (opacity if zoom > len(_PEN) else cv2.dilate(opacity, _PEN))))
