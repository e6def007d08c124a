"""Long blur in a large frame, which is solved at half size."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import error, known, light, line, picture, raw

import frenet
from frenet.deblurrer import model
from frenet.frame import BAYER_ORDERS
from frenet.synthesis.camera import soften
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake

SHAKE, DEBLUR = draw_shake(np.random.default_rng(2), 40), frenet.Deblurrer()
SCENE = soften(light()[:, 10:311, 90:423], 1.3)
RECORDS = {"colour": picture, "grey": lambda scene: picture(scene[1:2], bits=16)}
RECORDS |= {order: partial(raw, order=order) for order in BAYER_ORDERS}


def at_half_size(frame, shake, **options):
    with patch.object(model, "_LONG", (0, 0)):
        return DEBLUR.restore(frame, known(shake, frame), **options)


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_it_does_as_well_as_the_full_size_on_a_soft_lens(record):
    blurred, sharp = record(expose(SCENE, SHAKE)), record(SCENE)
    half, full = at_half_size(blurred, SHAKE), DEBLUR.restore(blurred, known(SHAKE, blurred))
    assert not np.array_equal(half.samples, full.samples)
    assert error(half, sharp) < min(error(full, sharp) + 1, error(blurred, sharp) - 7)


@settings(max_examples=6)
@given(st.sampled_from(list(RECORDS)), st.integers(0, 150), st.integers(0, 150))
def test_a_window_is_that_crop_of_the_whole_result(kind, top, left):
    frame, window = RECORDS[kind](expose(SCENE, SHAKE)), (top, left, 131, 150)
    whole, crop = at_half_size(frame, SHAKE).crop(*window), at_half_size(frame, SHAKE, window=window)
    assert crop.size == whole.size
    assert error(crop, whole, 1) < error(frame.crop(*window), whole, 1) - 12


def test_fine_lines_along_the_blur_are_kept():
    scene = (0.3 + 0.1 * (torch.arange(200) % 2))[:, None].expand(3, -1, 240)
    assert error(at_half_size(picture(scene), line(40, 0)), picture(scene)) < -40
