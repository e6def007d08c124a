import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import light, line, picture, raw

from frenet.blur.shake import Shake
from frenet.encoding import Encoding
from frenet.estimate.polish.regions import Pyramid
from frenet.guide.subject import sharp_share
from frenet.synthesis.exposure import expose


def share(frame, shake, length, degrees):
    pyramid = Pyramid(torch.from_numpy(frame.planes()), Encoding.of(frame), torch.device("cpu"))
    return sharp_share(pyramid, shake, length, degrees)


@settings(max_examples=10)
@given(st.integers(14, 31), st.integers(0, 179), st.sampled_from([raw, picture]))
def test_a_subject_is_found_whatever_the_pan(length, degrees, record):
    pan = line(length, degrees)
    scene = expose(light(), pan)
    assert share(record(scene), pan, length, degrees) < 0.015
    scene[:, 240:480, 80:320] = light()[:, 240:480, 80:320]
    assert share(record(scene), pan, length, degrees) > 0.04


@pytest.mark.parametrize("length", [12, 24])
def test_the_sharp_centre_of_a_roll_is_no_subject(length):
    roll = Shake(
        torch.linspace(-length, length, 128)[:, None] * torch.tensor([0, 0, 1]), torch.ones(128) / 128
    )
    assert share(picture(expose(light(), roll)), roll, length, 0) < 0.015


def test_noise_is_no_subject():
    pan = line(20, 0)
    assert share(raw(expose(light(), pan), noise=1e-2), pan, 20, 0) < 0.015


def test_a_blur_longer_than_the_frame_can_show_finds_none():
    assert share(picture(light()[:, :100, :100]), line(60, 0), 60, 0) == 0
