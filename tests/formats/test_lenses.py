"""What a camera says of its lens, outside EXIF, reaches the result."""

import struct

import numpy as np
import pytest
from camera_samples import converted, native, nikon_note, noise, note, raf, rw2
from format_samples import adobe_reads, exif_facts, save_dng
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from frenet.formats import describe, opcodes, read

PENTAX = {0x3F: ("B", (8, 242, 0, 0)), 0x200: ("H", (11, 12, 13, 14))}
NIKON = {0x83: ("B", 6), 0x84: ("r", (18, 70, 3.5, 4.5)), 0x98: b"0100\0\0\x7f\x40\x2d\x5c\x2c\x34\x84"}
OLYMPUS = {0x2010: {0x201: ("B", (0, 0, 1, 0, 0, 0))}}
CANON = {1: ("H", [96] + [0] * 21 + [237, 105, 24, 1] + [0] * 22)}
NOTES = [
    ("PENTAX", lambda order: note(PENTAX, b"AOC\0II"), "16-50mm F2.8"),
    ("PENTAX", lambda order: note(PENTAX, b"PENTAX \0MM", ">", relative=True), "16-50mm F2.8"),
    ("NIKON CORPORATION", lambda order: nikon_note(NIKON, ">"), "18-70mm f/3.5-4.5G"),
    ("OLYMPUS", lambda order: note(OLYMPUS, b"OLYMPUS\0II\3\0", relative=True), "50mm F2.0 Macro"),
    ("OLYMPUS", lambda order: note(OLYMPUS, b"OLYMP\0\2\0", order), "50mm F2.0 Macro"),
    ("SONY", lambda order: note({0xB027: ("I", 45), 0x2000: bytes(20)}, order=order), "85mm F1.4 ZA"),
    ("Canon", lambda order: note(CANON, order=order), "24-105mm f/4L"),
]
RADII = np.linspace(0.1, 1, 10)


@pytest.mark.parametrize(("make", "made", "lens"), NOTES)
def test_a_lens_known_only_by_its_number_is_still_named(tmp_path, make, made, lens):
    order = ">" if "OLYMPUS" in make or "Canon" in make else "<"
    source = native(tmp_path / "a.raw", make, "Sample", noise(), made(order), order=order)
    result = converted(source)
    facts = exif_facts(result, "-LensID", "-BlackPoint", numbers=False)
    assert lens in facts["LensID"] and "BlackPoint" not in facts
    assert np.array_equal(adobe_reads(result), read(source).mosaic)
    assert lens in exif_facts(converted(result, ".jpg"), "-LensID", numbers=False)["LensID"]


@pytest.mark.parametrize(("name", "lens"), [("nikon-d1.nef", "20mm f/2.8"), ("canon-d30.crw", "16-35mm")])
def test_the_lens_of_an_old_camera_is_described(shared, tmp_path, name, lens):
    (tmp_path / name).symlink_to(shared / "data/raw" / name)
    result = converted(tmp_path / name, change=lambda frame: frame.crop(0, 0, 64, 64))
    assert exif_facts(result)["LensModel"] == describe(read(result))["lens"] == lens


def test_a_lens_in_adobes_private_data_reaches_a_jpeg(tmp_path):
    body = b"II" + struct.pack(">I", 700) + note(PENTAX, b"AOC\0II")(700)
    private = b"Adobe\0MakN" + struct.pack(">I", len(body)) + body
    source = save_dng(tmp_path / "a.dng", noise(), tags=[(271, "s", "PENTAX"), (50740, "B", private)])
    assert "16-50mm" in exif_facts(converted(source, ".jpg"), "-LensID", numbers=False)["LensID"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(NOTES), st.lists(st.tuples(st.integers(0, 90), st.integers(0, 255)), max_size=6))
def test_a_spoilt_note_spoils_no_photo(tmp_path, sample, changes):
    body = sample[1]("<")
    body = bytearray(body(8) if callable(body) else body)
    for at, value in changes:
        body[at % len(body)] = value
    private = b"Adobe\0MakN" + struct.pack(">I2sI", len(body) + 6, b"II", 8) + body
    source = save_dng(tmp_path / "a.dng", noise(), tags=[(271, "s", sample[0]), (50740, "B", private)])
    assert np.array_equal(read(converted(source)).mosaic, noise())


def test_sonys_and_nikons_corrections_are_carried_until_a_crop(tmp_path):
    tables = {0x7032: ("h", [16, *range(0, 6400, 400)]), 0x7037: ("h", [16, *range(0, -800, -50)])}
    tables |= {0xC7D5: nikon_note({5: b"0100\3" + bytes(79)})}
    source = native(tmp_path / "a.arw", "SONY", "ILCE-6700", noise(), sensor=tables)
    before, after = exif_facts(source), exif_facts(converted(source))
    assert all(after[name] == before[name] for name in ("VignettingCorrParams", "DistortionCorrParams"))
    assert read(converted(source)).metadata.sensor.data(0xC7D5) == tables[0xC7D5]
    adobe_reads(converted(source))
    assert "DistortionCorrParams" not in exif_facts(converted(source, change=lambda f: f.crop(0, 0, 40, 40)))


def corrections(source):
    """The result's map from corrected radii to each colour's on the sensor, and its gain at sensor radii."""
    result = converted(source)
    adobe_reads(result)
    found = {each.kind: each.data[16:] for each in opcodes.split(read(result).metadata.sensor.data(51022))}
    warp = np.frombuffer(found[1], ">f8", 18, 4).reshape(3, 6)[:, :4]
    assert np.frombuffer(found[1][-16:], ">f8") == pytest.approx(0.5)
    gain = np.frombuffer(found.get(3, bytes(40)), ">f8", 5)
    return (
        lambda radii: warp @ radii ** np.c_[[1, 3, 5, 7]],
        lambda radii: 1 + gain @ radii ** np.c_[[2, 4, 6, 8, 10]],
    )


@pytest.mark.parametrize("knots", [np.linspace(0, 1, 11), np.sqrt(np.arange(1, 10) / 8)])
def test_fujis_tables_become_opcodes(tmp_path, knots):
    outer = knots[knots > 0]
    tables = {
        0xF00B: [400, *knots, *(-4 * knots**2)],
        0xF00F: [400, *outer, *(4e-4 * outer**2), *(-2e-4 * outer**2), *[400] * (len(knots) == 9)],
        0xF010: [400, *knots, *(100 - 40 * knots**2)],
    }
    source = raf(tmp_path / "a.raf", noise(), {code: ("s", values) for code, values in tables.items()})
    warp, gain = corrections(source)
    red, green, blue = warp(RADII / (1 - 0.04 * RADII**2))
    assert green == pytest.approx(RADII, abs=5e-4)
    assert np.r_[red - green, blue - green] == pytest.approx(
        np.r_[4e-4 * RADII**3, -2e-4 * RADII**3], abs=1e-5
    )
    assert gain(RADII) == pytest.approx(1 / (1 - 0.4 * RADII**2), rel=0.02)


def test_olympus_polynomials_become_an_opcode(tmp_path):
    processing = {0x2040: {0x150A: ("f", (-0.08, 0.02, 0, 0.99)), 0x150C: ("f", (3e-4, 0, 0, -2e-4, 0, 0))}}
    made = note(processing, b"OLYMPUS\0II\3\0", relative=True)
    warp, _ = corrections(native(tmp_path / "a.orf", "OLYMPUS", "Sample", noise(), made))
    scaled = 0.99 * RADII
    expected = scaled * (1 - 0.08 * scaled**2 + 0.02 * scaled**4) * np.c_[[1.0003, 1, 0.9998]]
    assert warp(RADII) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("cubic", [0.1, -0.03])
def test_panasonics_polynomial_becomes_an_opcode_that_stays_on_the_sensor(tmp_path, cubic):
    words = np.zeros(16, "<i2")
    words[[7, 8]] = 1, cubic * 32768
    warp, _ = corrections(rw2(tmp_path / "a.rw2", noise(), {0x119: words.tobytes()}))
    corrected = (RADII + cubic * RADII**3) / min(1, 1 + cubic)
    shown = corrected <= 1.001
    assert warp(corrected[shown])[1] == pytest.approx(RADII[shown], abs=2e-4)
