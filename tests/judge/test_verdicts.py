import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from shaken_scenes import light, line, picture, raw

import frenet
from frenet.blur.kernels import disc
from frenet.blur.shake import Shake
from frenet.colour import decode_srgb
from frenet.judge.verdict import FINDINGS
from frenet.synthesis.camera import soften
from frenet.synthesis.exposure import convolve, expose
from frenet.synthesis.motion import draw_shake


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


@pytest.mark.parametrize(
    "name", ["val/fedora-3830b4", "train/cid22-004365", "train/cid22-cd0864", "train/cid22-dc1fc8"]
)
def test_the_straight_lines_of_buildings_are_no_blur(shared, name):
    assert not frenet.measure_blur(frenet.read(shared / f"data/photos/{name}.jpg")).shaken


@pytest.mark.parametrize(
    "name",
    [
        *("brushedmetal.jpg", "rain_bokeh3.jpg", "startrail_far.jpg", "up4linear_3.png", "up4nearest_5.png"),
        pytest.param(
            "waterfall85.jpg", marks=pytest.mark.xfail(reason="the judge misses its narrow sharp strip")
        ),
    ],
)
def test_rain_trails_metal_and_enlargements_are_left_alone(shared, name):
    assert not frenet.measure_blur(frenet.read(shared / "data/photos/streaked" / name)).shaken


@pytest.mark.parametrize("name", ["real/lai-night6.jpg", "real/street-cars.jpg", "real/lai-text4.jpg"])
def test_really_shaken_photos_are_corrected(shared, name):
    assert frenet.measure_blur(frenet.read(shared / "data/blurred" / name)).shaken


def test_a_fraction_of_a_long_blur_is_not_called_the_shake(shared):
    blur = frenet.measure_blur(frenet.read(shared / "data/blurred/real/honor-7x-110px.jpg"))
    assert blur.verdict == "doubtful" or blur.length == pytest.approx(110, rel=0.25)


def test_shaken_print_is_corrected_though_its_edges_are_steep():
    rng, page = np.random.default_rng(0), np.full((400, 500), 230, np.uint8)
    for row in range(30, 400, 40):
        cv2.putText(
            page, "".join(rng.choice(list("aeghkmorstw  "), 40)), (5, row), 0, 1.2, 20, 2, cv2.LINE_AA
        )
    scene = decode_srgb(torch.from_numpy(page) / 255).expand(3, -1, -1)
    assert frenet.measure_blur(picture(expose(scene, draw_shake(rng, 14)))).shaken


@pytest.mark.parametrize(("record", "radius"), [(picture, 5), (raw, 8)])
def test_a_frame_that_is_wholly_out_of_focus_is_named_and_left_alone(record, radius):
    frame = record(convolve(light(), disc(radius)))
    blur = frenet.measure_blur(frame)
    assert blur.verdict == "defocused" and "out of focus" in blur.summary()
    assert frenet.Deblurrer().restore(frame, blur) is frame


@given(st.sampled_from(list(FINDINGS)), st.booleans(), st.sampled_from([None, 10]))
def test_only_a_sharp_photo_is_said_to_have_no_blur(finding, forced, given):
    blur = frenet.Blur(finding, 10, 0, 0.4, Shake.still(), (99, 99), forced=forced, given_length=given)
    assert blur.shaken == (finding == "shaken" or (finding != "small" and (forced or given is not None)))
    assert ("no blur" in blur.summary()) == (blur.verdict == "sharp")
