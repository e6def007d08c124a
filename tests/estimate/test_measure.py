import gc

import numpy as np
import pytest
import torch
from shaken_scenes import degrees_apart, distance_between, light, line, picture, raw

import frenet
from frenet.blur.operator import PLACES
from frenet.blur.shake import Shake
from frenet.encoding import Encoding
from frenet.estimate.polish import polished
from frenet.estimate.polish.band import band_of
from frenet.estimate.polish.likelihood import _newton
from frenet.estimate.polish.regions import Luminance
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake


@pytest.mark.parametrize(
    ("record", "length", "degrees"),
    [
        pytest.param(
            raw, 6, 120, marks=pytest.mark.xfail(reason="found, but the judge is only about half sure")
        ),
        (picture, 18, 35),
        (raw, 40, 90),
        (raw, 13, 0),
    ],
)
def test_length_and_direction_are_found(record, length, degrees):
    blur = frenet.measure_blur(record(expose(light(), line(length, degrees))))
    assert blur.shaken
    assert blur.length == pytest.approx(length, rel=0.2, abs=1.2)
    assert degrees_apart(blur.direction, degrees) < 10
    assert blur.kernel_at(10, 10).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("record", "length", "degrees"), [(raw, 7, 120), (raw, 8, 120), (picture, 6, 120), (picture, 7, 110)]
)
def test_fur_adds_no_long_tail_to_a_short_blur(record, length, degrees):
    blur = frenet.measure_blur(record(expose(light("chelsea")[:, :, :450], line(length, degrees))))
    assert blur.shaken
    assert 0.7 * length < blur.length < 2 * length
    assert degrees_apart(blur.direction, degrees) < 10


def test_a_roll_is_found_across_the_frame():
    path = draw_shake(np.random.default_rng(8), 14)
    shake = Shake(path.poses + path.poses[:, :1] * torch.tensor([0, 0, 0.8]), path.weights)
    blur, places = frenet.measure_blur(raw(expose(light(), shake))), torch.tensor([[0.4, 0.4], [-0.4, -0.4]])
    assert distance_between(shake, blur.operator, places) < distance_between(shake, path, places) / 2


def test_a_hooked_path_is_found():
    shake = draw_shake(np.random.default_rng(8), 17)
    blur = frenet.measure_blur(raw(expose(light("coffee"), shake), "GBRG"))
    assert distance_between(blur.operator, shake) < distance_between(Shake.still(), shake) / 10


@pytest.mark.parametrize("record", [raw, picture])
def test_the_trails_of_clipped_lamps_do_not_hide_the_shake(record):
    rng = np.random.default_rng(3)
    scene, shake = 0.1 * light("coffee"), line(24, 40)
    for y, x in rng.integers(20, 380, (40, 2)):
        scene[:, y : y + 3, x : x + 3] = 60
    blur = frenet.measure_blur(record(expose(scene, shake)))
    assert blur.length == pytest.approx(24, rel=0.25)
    assert degrees_apart(blur.direction, 40) < 10


def test_a_blur_of_150_pixels_is_found():
    scene = torch.cat(
        [torch.cat([light(), light().flip(1)], 2), torch.cat([light().mT, light().flip(2)], 2)], 1
    )
    blur = frenet.measure_blur(picture(expose(scene, line(150, 60))))
    assert blur.shaken
    assert blur.length == pytest.approx(150, rel=0.2)
    assert degrees_apart(blur.direction, 60) < 5


def test_turning_mirroring_and_cropping_keep_the_length():
    scene = expose(light(), draw_shake(np.random.default_rng(4), 20))
    views = scene, scene.rot90(1, (1, 2)), scene.flip(2), scene[:, 1:, 1:]
    lengths = [frenet.measure_blur(picture(view)).length for view in views]
    assert lengths[1:] == pytest.approx(lengths[:1] * 3, rel=0.1)


def test_a_given_length_is_obeyed_or_the_result_says_otherwise():
    frame = picture(expose(light(), line(20, 30)))
    right, wrong = (frenet.measure_blur(frame, blur_size=size) for size in (22, 90))
    assert right.length == pytest.approx(20, rel=0.15) and "asked for" not in right.reason
    assert wrong.shaken and (wrong.length > 60 or "not the 90 px asked for" in wrong.reason)


def test_measuring_leaves_no_tensors_for_the_cycle_collector():
    frame = raw(expose(light()[:, :200, :200], line(9, 30)))
    frenet.measure_blur(frame)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        frenet.measure_blur(frame)
        band_of.cache_clear()
        _newton.cache_clear()
        gc.collect()
        assert not [thing for thing in gc.garbage if isinstance(thing, torch.Tensor)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def test_near_things_get_a_longer_kernel_than_far_ones():
    scene, shake = (
        torch.cat([light()[:, :400], light("coffee")[:, :, :512]], 1),
        draw_shake(np.random.default_rng(8), 13),
    )
    near = expose(scene, shake.scaled(1.5)).where(torch.arange(800)[:, None] >= 400, expose(scene, shake))
    blur = frenet.measure_blur(picture(near))
    above, below = blur.operator.extents(torch.tensor([[-0.45, 0], [0.45, 0]]))[0]
    assert blur.shaken and below > 1.1 * above


def test_a_quick_measurement_has_the_same_verdict_and_figures():
    frame = raw(expose(light()[:, :320, :320], line(16, 30)))
    quick, exact = (frenet.measure_blur(frame, exact=exact) for exact in (False, True))
    assert quick.shaken and quick.as_dict() == exact.as_dict()


def test_the_polish_does_not_shrink_a_real_path_to_its_brightest_spot(shared):
    """The trails of the dark letters are over 40 px long."""
    blur = frenet.measure_blur(frenet.read(shared / "data/blurred/real/lai-text2.jpg"))
    assert blur.operator.spread(PLACES) > 9


@pytest.mark.parametrize("side", [1, -1])
def test_a_path_that_is_back_to_front_loses_to_its_rival(side):
    along = torch.linspace(-1, 1, 128)
    shake = Shake(torch.stack([9 * along**2, 9 * along, 0 * along], 1), (1.5 + along) / 192).centred()
    planes = torch.from_numpy((frame := raw(expose(light(), shake.scaled(side)))).planes())
    evidence = Luminance(planes, Encoding.of(frame), torch.device("cpu"))
    found = polished(evidence, shake.scaled(-side), 19, [shake.scaled(1.1 * side)])
    assert distance_between(found, shake.scaled(side)) < 0.03
