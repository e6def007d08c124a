"""A picture is deblurred through its own tone curve."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from shaken_scenes import known, light, picture

import frenet
from frenet.colour import encode_srgb
from frenet.deblurrer.curves import with_gamma
from frenet.encoding import Encoding
from frenet.formats.curves import hlg_light, pq_light
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import draw_shake

SHAKE, SIGNAL = draw_shake(np.random.default_rng(2), 16), np.linspace(0, 1, 4096)
LIGHT = {1.0: SIGNAL, 1.8: SIGNAL**1.8, "pq": pq_light(SIGNAL) / 203, "hlg": hlg_light(SIGNAL) / 0.265}


def saved(scene, curve):
    values = np.interp(scene.permute(1, 2, 0).numpy(), LIGHT[curve], SIGNAL)
    return frenet.RgbFrame(np.rint(65535 * values).astype(np.uint16))


def gain(before, after, scene, curve):
    """On the sRGB values of the light, so that every curve is scored alike."""
    lights = (np.interp(frame.planes(), SIGNAL, LIGHT[curve]) if curve else None for frame in (before, after))
    shown = [
        encode_srgb(torch.tensor(each).float()) if curve else torch.from_numpy(frame.planes())
        for each, frame in zip(lights, (before, after), strict=True)
    ]
    was, now = ((each - encode_srgb(scene))[:, 16:-16, 16:-16].square().mean() for each in shown)
    return 10 * float((was / now).log10())


@given(st.one_of(st.floats(1.05, 3), st.sampled_from(["pq", "hlg"])))
def test_a_curve_and_its_inverse_agree(curve):
    tables, values = with_gamma(Encoding("srgb"), curve).curve, torch.linspace(0.01, 1, 999)
    assert torch.allclose(tables.encode(tables.decode(values)), values, atol=1e-4)


@pytest.mark.parametrize("curve", LIGHT)
def test_a_stated_curve_gains_as_much_as_srgb(curve, monkeypatch):
    scene, deblur = light()[:, 20:276, 100:356], frenet.Deblurrer()
    twin, frame = picture(expose(scene, SHAKE), bits=16), saved(expose(scene, SHAKE), curve)
    usual = gain(twin, deblur.restore(twin, known(SHAKE, twin)), scene, None)
    monkeypatch.setattr("frenet.deblurrer.curves.stated_curve", lambda _: curve)
    assert gain(frame, deblur.restore(frame, known(SHAKE, frame)), scene, curve) > usual - 0.3 > 6


def test_linear_light_with_no_profile_is_recognised_and_srgb_is_kept():
    blurred = expose(light(), SHAKE)
    assert frenet.measure_blur(saved(blurred, 1.0)).gamma == 1
    assert frenet.measure_blur(picture(blurred)).gamma is None
