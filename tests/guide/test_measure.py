import gc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import CENTRE, degrees_apart, light, line, picture, raw

import frenet
from frenet.blur.shake import Shake
from frenet.estimate.polish.band import band_of
from frenet.estimate.polish.likelihood import _newton
from frenet.guide.search import likeness
from frenet.synthesis.camera import soften
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake


@pytest.mark.parametrize(
    ("record", "length", "degrees"), [(raw, 6, 120), (picture, 18, 35), (raw, 40, 90), (raw, 13, 0)]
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
    """By misfit alone, these come out at 20 to 26 px."""
    blur = frenet.measure_blur(record(expose(light("chelsea")[:, :, :450], line(length, degrees))))
    assert blur.shaken
    assert 0.7 * length < blur.length < 2 * length
    assert degrees_apart(blur.direction, degrees) < 10


def test_a_roll_is_found_across_the_frame():
    path = draw_shake(np.random.default_rng(8), 14)
    shake = Shake(path.poses + path.poses[:, :1] * torch.tensor([0, 0, 0.8]), path.weights)
    blur, places = frenet.measure_blur(raw(expose(light(), shake))), torch.tensor([[0.4, 0.4], [-0.4, -0.4]])
    assert 1 - likeness(shake, blur.shake, places) < (1 - likeness(shake, path, places)) / 2


def test_a_hooked_path_is_found():
    shake = draw_shake(np.random.default_rng(8), 17)
    blur = frenet.measure_blur(raw(expose(light("coffee"), shake), "GBRG"))
    assert likeness(blur.shake, shake, CENTRE) > 0.9


@pytest.mark.parametrize("softness", [0, 1.2])
def test_a_sharp_or_merely_soft_photo_is_left_alone(softness):
    assert not frenet.measure_blur(raw(soften(light("coffee"), softness))).shaken


def test_a_sharp_subject_before_a_defocused_background_is_left_alone():
    scene = soften(light(), 4)
    scene[:, 60:300, 130:330] = light()[:, 60:300, 130:330]
    assert not frenet.measure_blur(picture(scene)).shaken


@pytest.mark.parametrize(("record", "length"), [(picture, 20), (raw, 30)])
def test_a_sharp_subject_in_a_panned_shot_is_left_alone(record, length):
    scene = expose(light(), line(length, 0))
    scene[:, 60:300, 130:370] = light()[:, 60:300, 130:370]
    assert not frenet.measure_blur(record(scene)).shaken


def test_force_and_size_override_the_verdict():
    frame = raw(light()[:, :200, :200])
    assert frenet.measure_blur(frame, force=True).shaken
    assert frenet.measure_blur(frame, blur_size=8).shaken
    with pytest.raises(frenet.FrenetError, match="blur size"):
        frenet.measure_blur(frame, blur_size=5000)


@settings(max_examples=12)
@given(
    st.integers(2, 110),
    st.integers(2, 110),
    st.sampled_from(["black", "white", "grey", "noise"]),
    st.booleans(),
)
def test_featureless_frames_of_any_size_are_not_shaken(height, width, kind, bayer):
    level = {"black": 0, "white": 3, "grey": 0.3, "noise": 0.3}[kind]
    scene = torch.full((3, height, width), float(level))
    if kind == "noise":
        scene = torch.rand(scene.shape, generator=torch.Generator().manual_seed(height))
    blur = frenet.measure_blur(raw(scene, noise=0, read=0) if bayer else picture(scene))
    assert not blur.shaken
    assert np.isfinite([blur.length, blur.direction, blur.confidence]).all()


@pytest.mark.parametrize("name", ["nikon-d1.nef", "canon-d30.crw", "canon-550d-chart.dng", "gopro-hero6.dng"])
def test_steady_camera_files_are_left_alone(shared, name):
    assert not frenet.measure_blur(frenet.read(shared / "data/raw" / name)).shaken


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
