"""Each RAW file is read by a decoder that reads it rightly, and refused only if none does."""

import base64

import flashraw
import imagecodecs
import numpy as np
import pytest
from camera_samples import converted, image, native, noise, tiff
from format_samples import save_dng, scene
from hypothesis import given
from hypothesis import strategies as st

from frenet import FrenetError
from frenet.formats import describe, dng_samples, read

# 64×64 counts of 2000 from libjxl 0.11: linear, distance 0.5, intensity target 1000.
BRIGHT_TARGET = base64.b64decode(
    "/wpPBPwkRQv0GAAAAAACABMIAPQAdz/IAQBQoTLKuMHLuZ4vP3RYTNu4ztBW2xaWMDbbC4OEALhcjHfxYozxmsDCAABYBTSBMf4qpyEAcqCSBA=="
)


def jpeg_xl_dng(path, stream, size, bits=16, entries=()):
    tags = image(np.zeros(size, np.uint16), bits=bits) | {
        259: ("H", 52546),
        273: [stream],
        279: ("I", len(stream)),
    }
    tags |= {33421: ("H", (2, 2)), 33422: ("B", (0, 1, 1, 2)), 50706: ("B", (1, 7, 0, 0)), 50708: "Sample"}
    tags |= {50707: ("B", (1, 7, 0, 0)), 274: ("H", 1), 50721: ("s", np.eye(3)), 50778: ("H", 21)}
    path.write_bytes(tiff(tags | dict(entries)))
    return path


def test_a_lossy_jpeg_xl_dng_keeps_its_counts(tmp_path):
    frame = read(jpeg_xl_dng(tmp_path / "a.dng", BRIGHT_TARGET, (64, 64)))
    assert frame.mosaic.mean() == pytest.approx(2000, rel=0.01)


@pytest.mark.parametrize(("white", "scale"), [(1023, 1), (65535, 65535 / 1023)])
def test_ten_bits_of_jpeg_xl_are_on_the_scale_of_the_white_level(tmp_path, white, scale):
    mosaic = noise(level=600)
    stream = imagecodecs.jpegxl_encode(mosaic, lossless=True, bitspersample=10, effort=1)
    frame = read(jpeg_xl_dng(tmp_path / "a.dng", stream, mosaic.shape, 10, {50717: ("I", white)}))
    assert np.abs(frame.mosaic - mosaic * scale).max() < 0.51


def test_interleaved_jpeg_xl_with_a_table_reads(tmp_path):
    mosaic = noise(47, 64)
    rows = np.vstack([mosaic[0::2], mosaic[1::2]])
    stream = imagecodecs.jpegxl_encode(np.hstack([rows[:, 0::2], rows[:, 1::2]]), lossless=True, effort=1)
    entries = {50975: ("H", 2), 52547: ("H", 2), 50712: ("H", np.arange(4096) * 3)}
    entries |= dict.fromkeys((50706, 50707), ("B", (1, 7, 1, 0)))
    source = jpeg_xl_dng(tmp_path / "a.dng", stream, mosaic.shape, entries=entries)
    assert np.array_equal(read(source).mosaic, mosaic * 3)


@given(st.integers(1, 600), st.integers(1, 40), st.integers(2, 16), st.booleans())
def test_the_depth_of_a_jpeg_xl_stream_is_found(height, width, bits, boxed):
    samples = np.zeros((height, width), np.uint16 if bits > 8 else np.uint8)
    stream = imagecodecs.jpegxl_encode(
        samples, lossless=True, bitspersample=bits, usecontainer=boxed, effort=1
    )
    assert dng_samples._stream_bits(bytes(stream)) == bits


@pytest.mark.parametrize("error", [flashraw.CorruptFileError, flashraw.InternalError, KeyError])
def test_no_failure_of_flashraw_refuses_a_file(tmp_path, monkeypatch, error):
    def fail(*_, **__):
        raise error("no")

    monkeypatch.setattr(flashraw, "open", fail)
    frame = read(native(tmp_path / "a.nef", "NIKON", "NIKON D9", noise()))
    assert np.array_equal(frame.mosaic, noise())
    assert (describe(frame)["camera"], describe(frame)["shutter"]) == ("NIKON D9", "1/100 s")
    assert np.array_equal(read(save_dng(tmp_path / "a.dng", noise())).mosaic, noise())
    floats = (scene(48, 64, 3) / 100).astype(np.float32)
    assert np.array_equal(read(converted(save_dng(tmp_path / "b.dng", floats, None))).pixels, floats)


def test_an_overstated_length_is_no_damage_but_a_cut_is(tmp_path, capfd):
    mosaic = noise(192, 288)
    sensor = {279: ("I", mosaic.nbytes + 5000), 0x7000: ("H", 0)}
    source = native(tmp_path / "a.pef", "PENTAX", "PENTAX K-3", mosaic, sensor=sensor)
    assert np.array_equal(read(source).mosaic, mosaic)
    source.write_bytes(source.read_bytes()[:-3000])
    with pytest.raises(FrenetError, match="cut off"):
        read(source)
    assert capfd.readouterr().err == ""
