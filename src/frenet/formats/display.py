"""Boxes on a picture as it is displayed, and the windows of stored pixels that they stand for."""

from typing import NamedTuple

from frenet.errors import FrenetError
from frenet.formats.developing import default_crop, default_scale
from frenet.frame import Frame, Window, overlap

_MIRRORED_ACROSS, _MIRRORED_DOWN = (2, 3, 6, 7), (3, 4, 7, 8)
"""The orientations that reverse each displayed axis, after those above 4 have swapped the two."""


class Box(NamedTuple):
    """In pixels of the picture as displayed: cropped, with square pixels, and upright."""

    left: int
    top: int
    width: int
    height: int

    def __str__(self) -> str:
        return ",".join(map(str, self))


def _shown(frame: Frame) -> tuple[Window, tuple[float, float], tuple[int, int]]:
    """The stored window that is shown, its magnification, and its height and width before it is turned."""
    crop, (across, down) = default_crop(frame), default_scale(frame)
    window = crop.corner[0] - frame.corner[0], crop.corner[1] - frame.corner[1], *crop.size
    return window, (down, across), (round(crop.size[0] * down), round(crop.size[1] * across))


def _swapped(window: Window, orientation: int) -> Window:
    top, left, height, width = window
    return (left, top, width, height) if orientation > 4 else window


def _mirrored(window: Window, whole: Window, orientation: int) -> Window:
    top, left, height, width = window
    top = whole[2] - top - height if orientation in _MIRRORED_DOWN else top
    left = whole[3] - left - width if orientation in _MIRRORED_ACROSS else left
    return top, left, height, width


def stored_window(frame: Frame, box: Box) -> Window:
    """The part of the frame that `box` shows. What overhangs the picture is dropped."""
    shown, (down, across), size = _shown(frame)
    whole = _swapped((0, 0, *size), frame.orientation)
    if not (inside := overlap((box.top, box.left, box.height, box.width), whole)):
        raise FrenetError(f"the region {box} lies outside the picture, which is {whole[3]}×{whole[2]}")
    top, left, height, width = _swapped(_mirrored(inside, whole, frame.orientation), frame.orientation)
    return shown[0] + int(top / down), shown[1] + int(left / across), int(height / down), int(width / across)


def displayed_box(frame: Frame, window: Window) -> Box:
    """The inverse of `stored_window`."""
    shown, (down, across), size = _shown(frame)
    top, left = round((window[0] - shown[0]) * down), round((window[1] - shown[1]) * across)
    scaled = top, left, round(window[2] * down), round(window[3] * across)
    whole = _swapped((0, 0, *size), frame.orientation)
    top, left, height, width = _mirrored(_swapped(scaled, frame.orientation), whole, frame.orientation)
    return Box(left, top, width, height)
