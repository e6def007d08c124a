"""Pictures for the page. All are in stored geometry: the page turns them as it draws."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from frenet import formats
from frenet.frame import Frame, RgbFrame
from frenet.web.photo import Look

OVERVIEW = 1600
"""The longer side of the whole frame's picture."""
_THUMBNAIL = 160


def look_at(frame: Frame) -> tuple[Look, bytes]:
    """With the picture of the whole frame."""
    exposure = formats.auto_exposure(frame)
    pixels = formats.develop(frame, exposure=exposure, longest=OVERVIEW, upright=False)
    thumbnail = _jpeg(formats.develop(RgbFrame(pixels), longest=_THUMBNAIL))
    facts, fingerprint = formats.describe(frame), formats.fingerprint_of(frame)
    return Look(frame.size, frame.orientation, exposure, facts, fingerprint, thumbnail), _jpeg(pixels)


def developed(frame: Frame, look: Look, longest: int) -> bytes:
    shrunk = longest if longest < max(frame.size) else None
    return _jpeg(formats.develop(frame, exposure=look.exposure, longest=shrunk, upright=False))


def _jpeg(pixels: NDArray[np.uint8]) -> bytes:
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    return encoded.getvalue()
