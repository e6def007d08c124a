"""Colour that a file states without a profile looks the same in every format."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
from format_samples import png_with
from PIL import Image, ImageCms

from frenet.formats import develop, read, stated_curve, write

SUFFIXES = [".jpg", ".png", ".tif", ".webp"]


def patch(*signal):
    return np.full((32, 32, 3), np.rint(65535 * np.array(signal)), np.uint16)


def shown(path):
    """The middle pixel in sRGB, as a viewer that knows profiles has it."""
    image = Image.open(path)
    if profile := image.info.get("icc_profile"):
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    return np.asarray(image, int)[16, 16]


def put_heic(path, pixels, primaries, transfer):
    nclx = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 9}
    pytest.importorskip("pillow_heif").encode(
        "RGB;16", (32, 32), pixels.tobytes(), path, quality=95, nclx_profile=nclx | {"full_range_flag": 1}
    )
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("transfer", "signal", "level"), [(16, 0.58, 226), (16, 0.38, 100), (18, 0.75, 229), (18, 0.38, 100)]
)
def test_hdr_paper_white_is_bright_and_a_grey_card_is_grey(tmp_path, suffix, transfer, signal, level):
    """The signals are those of ITU-R BT.2408, table 1."""
    frame = read(put_heic(tmp_path / "a.hif", patch(signal), 9, transfer))
    write(frame, tmp_path / f"b{suffix}")
    assert shown(tmp_path / f"b{suffix}") == pytest.approx([level] * 3, abs=4)
    assert develop(frame)[16, 16].tolist() == pytest.approx([level] * 3, abs=4)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_deep_format_keeps_the_hdr_signal_and_says_what_it_is(tmp_path, suffix):
    frame = read(put_heic(tmp_path / "a.hif", patch(0.9, 0.5, 0.3), 9, 16))
    write(frame, tmp_path / f"b{suffix}")
    assert np.array_equal(imagecodecs.imread(tmp_path / f"b{suffix}"), frame.pixels)
    assert stated_curve(read(tmp_path / f"b{suffix}")) == "pq"
    assert (b"cICP\x09\x10\0\1" in (tmp_path / f"b{suffix}").read_bytes()) == (suffix == ".png")


@pytest.mark.parametrize("source", ["a.hif", "a.png"])
def test_a_heic_result_states_its_hdr_curve_as_cameras_do(tmp_path, source):
    put_heic(tmp_path / "a.hif", patch(0.6, 0.5, 0.3), 9, 18)
    (tmp_path / "a.png").write_bytes(png_with(patch(0.6, 0.5, 0.3), cICP=bytes([9, 18, 0, 1])))
    frame = read(tmp_path / source)
    write(frame.with_planes(frame.planes() / 2), tmp_path / "b.heic")
    result = pytest.importorskip("pillow_heif").open_heif(tmp_path / "b.heic", convert_hdr_to_8bit=False)
    assert [result.info["nclx_profile"][key] for key in ("color_primaries", "transfer_characteristics")] == [
        9,
        18,
    ]
    assert np.asarray(result)[16, 16] / 65535 == pytest.approx([0.3, 0.25, 0.15], abs=0.01)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_wide_primaries_keep_their_colours(tmp_path, suffix):
    """sRGB's red in Display P3."""
    write(read(put_heic(tmp_path / "a.heic", patch(0.9175, 0.2003, 0.1386), 12, 13)), tmp_path / f"b{suffix}")
    assert shown(tmp_path / f"b{suffix}") == pytest.approx([255, 0, 0], abs=10)


@pytest.mark.parametrize(
    "primaries", [struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000), bytes(32)]
)
def test_a_png_s_gamma_goes_with_it(tmp_path, primaries):
    (tmp_path / "a.png").write_bytes(png_with(patch(0.216), gAMA=(100000).to_bytes(4), cHRM=primaries))
    write(read(tmp_path / "a.png"), tmp_path / "b.jpg")
    assert shown(tmp_path / "b.jpg") == pytest.approx([128] * 3, abs=2)


def test_grey_hdr_is_converted_too(tmp_path):
    (tmp_path / "a.png").write_bytes(png_with(patch(0.58)[..., 0].copy(), cICP=bytes([9, 16, 0, 1])))
    write(read(tmp_path / "a.png"), tmp_path / "b.jpg")
    assert shown(tmp_path / "b.jpg") == pytest.approx([226] * 3, abs=4)
