import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from shaken_scenes import light, picture, raw

from frenet.encoding import Encoding
from frenet.frame import BAYER_ORDERS, RgbFrame
from frenet.views.grey import TOE, grey_view
from frenet.views.pyramid import Pyramid

CPU = torch.device("cpu")


def pyramid(frame):
    return Pyramid(frame, Encoding.of(frame), CPU)


def view(frame):
    return grey_view(torch.from_numpy(frame.planes()), Encoding.of(frame))


@pytest.mark.parametrize("stops", [0, 4])
def test_a_mosaics_view_is_the_root_of_its_light_at_any_exposure(stops):
    ramp = torch.linspace(0.05, 0.9, 600)[:, None].expand(3, -1, 64)
    seen = (view(raw(ramp / 2**stops, noise=0, read=0)) + TOE).square() - TOE**2
    assert torch.allclose(seen / (1 + 2 * TOE), ramp[0] / 0.9, atol=0.01)


@given(st.integers(96, 500), st.integers(96, 500), st.floats(0.4, 1), st.integers(1, 9))
def test_windows_fit_any_frame_at_any_scale(height, width, scale, count):
    values, places = pyramid(picture(light()[:, :height, :width])).windows(scale, 160, count)
    assert 1 <= len(values) == len(places) <= count
    assert all(
        side % 8 == 0 and min(160, scale * whole) - 9 < side <= 160
        for side, whole in zip(values.shape[2:], (height, width), strict=True)
    )
    assert places.norm(dim=1).max() < 1


@given(st.integers(0, 900), st.integers(0, 1300))
def test_the_first_window_holds_the_only_detail(top, left):
    grey = torch.full((1000, 1400), 0.5)
    grey[top : top + 100, left : left + 100] = light()[1, 100:200, 150:250]
    first = pyramid(RgbFrame(grey[..., None].numpy())).windows(1, 160, 3).values[0]
    assert (first != 0.5).sum() > 0.6 * 100**2


@given(st.sampled_from([*BAYER_ORDERS, "picture"]), st.integers(200, 203), st.sampled_from([204, 2051]))
def test_every_level_shows_the_same_view(kind, height, width):
    scene = torch.linspace(0.1, 0.8, height)[:, None].expand(3, -1, width)
    levels = pyramid(picture(scene) if kind == "picture" else raw(scene, kind, noise=0, read=0))
    full, half = (levels.windows(scale, round(208 * scale), 1).values[0, 0].mean(1) for scale in (1, 0.5))
    assert (full.quantile(shares := torch.tensor([0.1, 0.5, 0.9])) - half.quantile(shares)).abs().max() < 0.02
