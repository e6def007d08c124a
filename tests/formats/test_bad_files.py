"""Whatever is wrong with a file, the user gets one line and nothing else."""

import errno
import os
import re
import struct
import zlib
from contextlib import suppress

import flashraw
import numpy as np
import pytest
import tifffile
from format_samples import ICC, RECORD, XMP, camera_exif, encoded, gain_map, opcode_list, save_dng, scene
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from frenet import FrenetError
from frenet.formats import describe, develop, read, read_provenance, reading, result_suffix, write
from frenet.formats.data import joined
from frenet.frame import RgbFrame

NAMES = ["a.dng", "tiles.dng", "a.jpg", "a.png", "a.tif", "a.webp", "a.heic"]
repeated = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    maps = opcode_list(gain_map(0, 0, (24, 32), [[1, 2], [1, 2]]))
    tags = [(50713, "H", (2, 2)), (50714, "I", (1, 2, 3, 4)), (50829, "I", (1, 1, 24, 32)), (51009, 7, maps)]
    save_dng(folder / "a.dng", scene(24, 32, 1, np.uint16)[..., 0], tags=tags)
    write(read(folder / "a.dng"), folder / "tiles.dng", provenance=RECORD)
    (folder / "a.jpg").write_bytes(
        encoded(scene(24, 32), exif=camera_exif().tobytes(), icc_profile=ICC, xmp=XMP)
    )
    for name in NAMES[3:-1]:
        write(read(folder / "a.jpg"), folder / name, provenance=RECORD)

    def contents(name):
        if not (folder / name).exists():
            pytest.importorskip("pillow_heif")
            write(read(folder / "a.jpg"), folder / name)
        return (folder / name).read_bytes()

    return contents


def refusal(path, data):
    path.write_bytes(data)
    with pytest.raises(FrenetError) as caught:
        read(path)
    message = str(caught.value)
    assert message.startswith(f"{path}: ") and "; " in message and "\n" not in message
    return message


@pytest.mark.parametrize("name", NAMES)
@repeated
@given(share=st.floats(0, 0.98))
def test_a_file_cut_off_anywhere_is_refused(good, tmp_path, capfd, name, share):
    data = good(name)
    message = refusal(tmp_path / name, data[: int(len(data) * share)])
    assert "copy it" in message
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", NAMES[:-1])
@repeated
@given(changes=st.lists(st.tuples(st.integers(-450, 700), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_file_with_spoilt_tags_either_works_or_is_refused(good, tmp_path, capfd, name, changes):
    data = bytearray(good(name))
    for at, value in changes:
        data[at % len(data)] = value
    (tmp_path / name).write_bytes(data)
    assert getattr(read_provenance(tmp_path / name), "strength", 0) >= 0
    try:
        frame = read(tmp_path / name)
        assert np.isfinite(frame.planes()).all() and describe(frame) and develop(frame).size
        write(
            frame.with_planes(frame.planes() / 2), tmp_path / f"b-{name}", provenance=RECORD, overwrite=True
        )
    except FrenetError as error:
        assert "; " in str(error) and "\n" not in str(error)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["a.NEF", "a.cr3", *NAMES])
def test_empty_files_and_text_are_named_as_such(tmp_path, capfd, name):
    assert "empty" in refusal(tmp_path / name, b"")
    assert "this is not a" in refusal(tmp_path / name, b"<html>Not found</html>" * 200)
    assert read_provenance(tmp_path / name) is None
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("real", "name", "advice"),
    [
        ("a.jpg", "a.NEF", ".jpg"),
        ("a.dng", "a.tif", ".dng"),
        ("a.tif", "a.dng", ".tif"),
    ],
)
def test_a_mislabelled_file_is_told_its_name(good, tmp_path, real, name, advice):
    assert refusal(tmp_path / name, good(real)).endswith(f"rename it to end in {advice}")


@pytest.mark.parametrize("name", ["a.dng", "a.jpg", "a.png", "a.tif", "a.webp"])
def test_a_size_past_the_limit_is_refused_from_the_header(good, tmp_path, name):
    data, path = bytearray(good(name)), tmp_path / name
    if name == "a.jpg":
        struct.pack_into(">HH", data, data.rindex(b"\xff\xc0") + 5, 25000, 25000)
    elif name == "a.png":
        struct.pack_into(">II", data, 16, 25000, 25000)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif name == "a.webp":
        data[24:30] = (24999).to_bytes(3, "little") * 2
    else:
        path.write_bytes(data)
        with tifffile.TiffFile(path) as file:
            for code in (256, 257):
                struct.pack_into(file.byteorder + "I", data, file.pages.first.tags[code].valueoffset, 25000)
    assert "25000×25000 pixels is past the limit of 500 megapixels" in refusal(path, data)


@pytest.mark.parametrize("real", NAMES[2:])
@pytest.mark.parametrize("name", ["b.JPG", "b.png"])
def test_a_picture_under_another_picture_s_ending_is_read_by_its_content(good, tmp_path, real, name):
    for path in (real, name):
        (tmp_path / path).write_bytes(good(real))
    frame, target = read(tmp_path / name), tmp_path / f"c{result_suffix(name)}"
    assert np.array_equal(frame.pixels, read(tmp_path / real).pixels)
    write(frame, target)
    assert describe(read(target))["format"] == ("JPEG" if name == "b.JPG" else "PNG")


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_shrinks_while_it_is_read_is_refused(good, tmp_path, monkeypatch, name):
    path, detect = tmp_path / name, reading.kind_by_signature
    monkeypatch.setattr(reading, "kind_by_signature", lambda head: os.truncate(path, 20) or detect(head))
    assert re.search("changed while|cut off", refusal(path, good(name) + bytes(20000)))


def test_no_decoder_is_given_a_path_to_map(good, tmp_path, monkeypatch):
    """Reading a map of a file that has shrunk raises SIGBUS, which ends the process."""
    given, real = [], flashraw.open
    monkeypatch.setattr(
        flashraw, "open", lambda source, **limits: given.append(source) or real(source, **limits)
    )
    (tmp_path / "a.dng").write_bytes(good("a.dng"))
    (tmp_path / "a.NEF").write_bytes(
        good("a.dng").replace(struct.pack("<HH", 50706, 1), struct.pack("<HH", 50705, 1))
    )
    for name in ("a.dng", "a.NEF"):
        with suppress(FrenetError):
            read(tmp_path / name)
    assert given and not any(isinstance(source, str | os.PathLike) for source in given)


@given(st.lists(st.binary(max_size=5), max_size=6), st.integers(-9, 30), st.integers(-9, 30))
def test_pieces_slice_as_if_they_were_joined(pieces, start, stop):
    assert joined(pieces)[start:stop] == b"".join(pieces)[start:stop]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FrenetError, match=r"gone\.jpg: cannot be read"):
        read(tmp_path / "gone.jpg")


@pytest.mark.parametrize("name", NAMES)
def test_odd_names_and_capitals_work(good, tmp_path, name):
    source = tmp_path / f"我的 photo [1] (2) {name.upper()}"
    source.write_bytes(good(name))
    target = tmp_path / "新 folder" / f"[b]{result_suffix(source)}"
    write(read(str(source)), str(target))
    assert np.array_equal(read(target).planes(), read(source).planes())


def test_only_photos_have_a_result():
    names = ["a.NEF", "a.JPG", "a.tiff", "a.NEF.xmp", "a.MP4", "._a.NEF", "NEF"]
    assert [result_suffix(name) for name in names] == [".dng", ".JPG", ".tiff", None, None, None, None]


def test_an_original_is_never_overwritten(good, tmp_path):
    (tmp_path / "a.jpg").write_bytes(good("a.jpg"))
    os.link(tmp_path / "a.jpg", tmp_path / "alias.jpg")
    frame = read(tmp_path / "a.jpg")
    for name in ("a.jpg", "alias.jpg", "new/../a.jpg"):
        with pytest.raises(FrenetError, match="original"):
            write(frame.with_planes(frame.planes() / 2), tmp_path / name, overwrite=True)
    assert (tmp_path / "a.jpg").read_bytes() == good("a.jpg")


def test_a_result_is_overwritten_only_on_request(tmp_path):
    (tmp_path / "a.png").write_bytes(b"earlier")
    with pytest.raises(FrenetError, match="exists"):
        write(RgbFrame(scene()), tmp_path / "a.png")
    write(RgbFrame(scene()), tmp_path / "a.png", overwrite=True)
    assert np.array_equal(read(tmp_path / "a.png").pixels, scene())


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FrenetError, match="no space left"):
        write(RgbFrame(scene()), tmp_path / "a.png")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "cause"), [("a.dng", "finished picture"), ("a.nef", "format"), ("a.bmp", "format")]
)
def test_a_format_that_cannot_hold_the_frame_is_refused(tmp_path, name, cause):
    with pytest.raises(FrenetError, match=cause):
        write(RgbFrame(scene()), tmp_path / name)
