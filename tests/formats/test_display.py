from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import frenet
from frenet.formats import Box, displayed_box, stored_window
from frenet.formats.developing import default_crop, turn
from frenet.formats.metadata import raw_metadata
from frenet.formats.names import T
from frenet.formats.tags import LONG, tag

COUNTS = np.arange(60 * 80, dtype=np.uint16).reshape(60, 80)


def sensor(**tags):
    frame = frenet.RawFrame(COUNTS)
    metadata = replace(raw_metadata(frame), size=frame.size)
    metadata.sensor.tags.update({T[name]: tag(LONG, values) for name, values in tags.items()})
    return replace(frame, metadata=metadata)


@given(st.integers(1, 8), st.booleans(), st.builds(Box, *[st.integers(0, 40)] * 2, *[st.integers(1, 70)] * 2))
def test_a_box_stands_for_the_pixels_that_it_shows(orientation, cropped, box):
    frame = sensor(DefaultCropOrigin=(5, 2), DefaultCropSize=(70, 51)) if cropped else frenet.RawFrame(COUNTS)
    frame = replace(frame, orientation=orientation)
    shown = turn(default_crop(frame).mosaic[..., None], orientation)
    assert shown.size == (70 * 51 if cropped else COUNTS.size)
    seen, window = shown[box.top :, box.left :][: box.height, : box.width], stored_window(frame, box)
    assert np.array_equal(turn(frame.crop(*window).mosaic[..., None], orientation), seen)
    assert displayed_box(frame, window) == (box.left, box.top, seen.shape[1], seen.shape[0])


def test_pixels_that_are_not_square_are_displayed_square():
    frame = sensor(DefaultScale=(1, 2))
    assert stored_window(frame, Box(10, 80, 30, 40)) == (40, 10, 20, 30)
    assert displayed_box(frame, (40, 10, 20, 30)) == Box(10, 80, 30, 40)


def test_a_box_outside_the_picture_is_refused_with_the_pictures_size():
    with pytest.raises(frenet.FrenetError, match="70,0,9,9 lies outside the picture, which is 60×80"):
        stored_window(frenet.RawFrame(COUNTS, orientation=6), Box(70, 0, 9, 9))
