import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from shaken_scenes import light, line, picture

import frenet
from frenet.colour import decode_srgb
from frenet.encoding import Encoding
from frenet.estimate.polish.poses import Fit
from frenet.estimate.polish.regions import Pyramid
from frenet.guide.trial import trial
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake


def tried(scene, shake):
    frame = picture(scene)
    pyramid = Pyramid(torch.from_numpy(frame.planes()), Encoding.of(frame), torch.device("cpu"))
    return trial(Fit(*pyramid.regions(0, 192, 6), shake, rolls=False))


@settings(max_examples=8)
@given(st.integers(16, 36), st.integers(0, 179))
def test_undoing_a_blur_that_never_was_gives_impossible_edges(length, degrees):
    shake = line(length, degrees)
    assert tried(light(), shake).steepness > 0.35
    assert tried(expose(light(), shake), shake).steepness < 0.25


@pytest.mark.parametrize(
    "name", ["val/fedora-3830b4", "train/cid22-004365", "train/cid22-cd0864", "train/cid22-dc1fc8"]
)
def test_the_straight_lines_of_buildings_are_no_blur(shared, name):
    photo = np.array(Image.open(shared / f"data/photos/{name}.jpg").convert("RGB"))[:800, :1000]
    assert not frenet.measure_blur(
        picture(decode_srgb(torch.from_numpy(photo).permute(2, 0, 1) / 255))
    ).shaken


def test_shaken_print_is_corrected_though_its_edges_are_steep():
    rng, page = np.random.default_rng(0), np.full((400, 500), 230, np.uint8)
    for row in range(30, 400, 40):
        cv2.putText(
            page, "".join(rng.choice(list("aeghkmorstw  "), 40)), (5, row), 0, 1.2, 20, 2, cv2.LINE_AA
        )
    scene = decode_srgb(torch.from_numpy(page) / 255).expand(3, -1, -1)
    assert frenet.measure_blur(picture(expose(scene, draw_shake(rng, 14)))).shaken
