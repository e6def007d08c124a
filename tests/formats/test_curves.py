import struct

import numpy as np
import pytest
from format_samples import ICC, encoded, png_with, scene
from hypothesis import given
from hypothesis import strategies as st

from frenet.formats import read, stated_curve
from frenet.formats.curves import hlg_light, pq_light
from frenet.formats.icc import parametric, sampled
from frenet.formats.metadata import PictureMetadata
from frenet.frame import RgbFrame

RAMP = np.linspace(0, 1, 1024)


def profile(**tags):
    table, at = b"", 132 + 12 * len(tags)
    for name, body in tags.items():
        table += struct.pack(">4sII", name.encode(), at, len(body))
        at += len(body)
    return bytes(128) + len(tags).to_bytes(4) + table + b"".join(tags.values())


def curve_of(icc):
    return stated_curve(RgbFrame(scene(), metadata=PictureMetadata(icc=icc)))


def test_the_hdr_curves_put_paper_white_where_the_standard_does():
    assert pq_light(np.array([0.5807, 1])) == pytest.approx([203, 10000], rel=0.01)
    assert 1000 * hlg_light(np.array([0.75, 1])) ** 1.2 == pytest.approx([203, 1000], rel=0.01)


@given(st.floats(1, 3), st.sampled_from(["gTRC", "kTRC"]))
def test_a_plain_gamma_is_found_however_it_is_written(gamma, name):
    number = b"curv" + struct.pack(">IIH", 0, 1, round(256 * gamma))
    for curve in (number, sampled(RAMP**gamma), parametric(gamma), parametric(gamma, 1, 0, 0, 0)):
        assert curve_of(profile(**{name: curve})) == pytest.approx(gamma, abs=0.011)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"gTRC": b"curv" + bytes(8)}, 1),
        ({"gTRC": parametric(1.8, 1, 0, 1 / 16, 1 / 32)}, 1.8),  # ProPhoto RGB
        ({"gTRC": parametric(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)}, None),  # sRGB
        ({"gTRC": parametric(1 / 0.45, 1 / 1.099, 0.099 / 1.099, 1 / 4.5, 0.081)}, None),  # BT.709
        ({"gTRC": parametric(3, 1 / 1.16, 0.16 / 1.16, 0.1107, 0.08)}, None),  # L*
        ({"gTRC": sampled(pq_light(RAMP) / 10000)}, "pq"),
        ({"gTRC": sampled((pq_light(RAMP) / 203).clip(0, 1))}, "pq"),
        ({"gTRC": sampled(hlg_light(RAMP).clip(0, 1))}, "hlg"),
        ({"gTRC": parametric(2.2), "cicp": b"cicp" + bytes([0, 0, 0, 0, 9, 16, 0, 1])}, "pq"),
        ({"desc": b"mluc" + bytes(24) + "ITU-R BT.2100 HLG".encode("utf-16-be")}, "hlg"),
        ({}, None),
    ],
)
def test_the_curves_of_common_profiles(tags, expected):
    assert curve_of(profile(**tags)) == expected


@given(st.sampled_from([b"", b"curv\0\0\0\0\0\0\0", b"para\0\0\0\0\0"]), st.binary(max_size=40))
def test_a_damaged_profile_is_no_error(start, rest):
    for icc in (profile(gTRC=start + rest), ICC[: 128 + len(rest)]):
        curve = curve_of(icc)
        assert curve in (None, "pq", "hlg") or curve > 0


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ({}, None),
        ({"gAMA": (100000).to_bytes(4)}, 1),
        ({"gAMA": (55556).to_bytes(4)}, 1.8),
        ({"gAMA": (45455).to_bytes(4), "sRGB": b"\0"}, None),
        ({"gAMA": (45455).to_bytes(4), "cICP": bytes([9, 18, 0, 1])}, "hlg"),
        ({"gAMA": (45455).to_bytes(4), "cICP": bytes([1, 13, 0, 1])}, None),
    ],
)
def test_a_png_states_its_curve_in_chunks(tmp_path, chunks, expected):
    (tmp_path / "a.png").write_bytes(png_with(scene(), **chunks))
    assert stated_curve(read(tmp_path / "a.png").crop(3, 5, 20, 20)) == expected


def test_srgb_and_no_profile_state_nothing(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(scene(), icc_profile=ICC))
    assert stated_curve(read(tmp_path / "a.jpg")) is None
    assert stated_curve(RgbFrame(scene())) is None


@pytest.mark.parametrize(("code", "expected"), [(16, "pq"), (18, "hlg"), (8, 1), (1, None), (13, None)])
def test_a_heic_states_its_curve_as_a_code(tmp_path, code, expected):
    nclx = {"color_primaries": 9, "transfer_characteristics": code, "matrix_coefficients": 9}
    pytest.importorskip("pillow_heif").encode(
        "RGB", (64, 48), scene().tobytes(), tmp_path / "a.heic", nclx_profile=nclx | {"full_range_flag": 1}
    )
    assert stated_curve(read(tmp_path / "a.heic")) == expected
