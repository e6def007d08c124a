import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import distance_between, light, picture, raw

import frenet
from frenet.blur.shake import Shake
from frenet.encoding import Encoding
from frenet.estimate.trails import commonest_trail
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake
from frenet.views.pyramid import Pyramid


def trail_of(frame):
    return commonest_trail(Pyramid(frame, Encoding.of(frame), torch.device("cpu")))


def night(places):
    scene = 0.02 * light("coffee")
    for y, x in places:
        scene[:, y : y + 2, x : x + 2] = 60
    return scene


LAMPS = [(y, x + y // 10) for y in (70, 200, 330) for x in (70, 220, 370, 500)]


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(25, 45), st.sampled_from([raw, picture]))
def test_a_trail_has_the_shape_of_the_shake_and_not_of_its_half_turn(seed, length, record):
    path = draw_shake(np.random.default_rng(seed), length)
    bend = torch.linspace(-1, 1, len(path.poses)).square()[:, None] * torch.tensor([10, 0, 0])
    shake = Shake(path.poses + bend, path.weights).centred()
    trail = trail_of(record(expose(night(LAMPS), shake)))
    assert distance_between(trail, shake) < 0.25
    assert distance_between(trail, shake) < distance_between(trail, shake.scaled(-1)) + 0.02


@pytest.mark.parametrize(("places", "length"), [(LAMPS, 0), (LAMPS[:1], 30), ([], 30)])
def test_still_lamps_or_a_shape_with_no_copy_give_no_trail(places, length):
    assert trail_of(picture(expose(night(places), draw_shake(np.random.default_rng(1), length)))) is None


@pytest.mark.parametrize(("name", "length"), [("lai-car2.jpg", 48), ("lai-car4.jpg", 95)])
def test_long_thin_trails_are_not_taken_for_a_short_blur(shared, name, length):
    blur = frenet.measure_blur(frenet.read(shared / "data/blurred/real" / name), exact=False)
    assert blur.shaken and blur.length == pytest.approx(length, rel=0.25)
