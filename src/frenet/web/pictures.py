"""Pictures for the page. All are in stored geometry: the page turns them as it draws."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from frenet import formats
from frenet.frame import Frame
from frenet.judge.verdict import Blur
from frenet.web.photo import Look

OVERVIEW = 1600
"""The longer side of the whole frame's picture."""
_THUMBNAIL = 160
_OVERLAY = 960
_PATHS_ACROSS = 5
_PATH_COLOUR = (255, 196, 61)


def look_at(frame: Frame) -> Look:
    exposure = formats.auto_exposure(frame)
    pixels = formats.develop(frame, exposure=exposure, longest=OVERVIEW, upright=False)
    thumbnail = Image.fromarray(pixels)
    thumbnail.thumbnail((_THUMBNAIL, _THUMBNAIL))
    facts = formats.describe(frame)
    return Look(frame.size, frame.orientation, exposure, facts, _jpeg(pixels), _jpeg(np.asarray(thumbnail)))


def developed(frame: Frame, look: Look, longest: int) -> bytes:
    shrunk = longest if longest < max(frame.size) else None
    return _jpeg(formats.develop(frame, exposure=look.exposure, longest=shrunk, upright=False))


def blur_overlay(blur: Blur, size: tuple[int, int]) -> bytes:
    """A transparent PNG in the frame's shape: the blur at each point of a grid, all enlarged alike."""
    rows, columns = (max(1, round(_PATHS_ACROSS * side / max(size))) for side in size)
    height, width = (max(1, round(_OVERLAY * side / max(size))) for side in size)
    places = [((row + 0.5) / rows, (column + 0.5) / columns) for row, column in np.ndindex(rows, columns)]
    kernels = [blur.kernel_at(y * size[0], x * size[1]) for y, x in places]
    # A floor on the reach, so that a sharp photo shows dots and not huge blobs.
    reach = max(8, *map(_reach, kernels))
    zoom = 0.3 * min(height / rows, width / columns) / reach
    opacity = Image.new("L", (width, height))
    for (y, x), kernel in zip(places, kernels, strict=True):
        # The root keeps the faint, fast parts of the path visible beside the places where it dwelt.
        path = Image.fromarray(np.uint8(255 * np.sqrt(kernel.clip(0) / kernel.max())))
        path = path.resize([max(1, round(side * zoom)) for side in path.size], Image.Resampling.BICUBIC)
        opacity.paste(255, (round(x * width - path.width / 2), round(y * height - path.height / 2)), path)
    overlay = Image.new("RGB", opacity.size, _PATH_COLOUR)
    overlay.putalpha(opacity.point(lambda value: min(255, value * 3 // 2)))
    overlay.save(encoded := io.BytesIO(), "PNG", compress_level=1)
    return encoded.getvalue()


def _reach(kernel: NDArray[np.float32]) -> float:
    """How far the visible part of a kernel lies from its centre."""
    visible = np.argwhere(kernel > 0.02 * kernel.max())
    return float(np.abs(visible - (np.array(kernel.shape) - 1) / 2).max())


def _jpeg(pixels: NDArray[np.uint8]) -> bytes:
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    return encoded.getvalue()
