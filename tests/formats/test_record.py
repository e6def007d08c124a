from dataclasses import replace
from pathlib import Path

import pytest
from format_samples import RECORD, XMP, encoded, exiftool, inverted, scene

from frenet.formats import (
    Provenance,
    fingerprint,
    fingerprint_of,
    is_unedited,
    read,
    read_provenance,
    recorded,
    write,
)
from frenet.frame import RawFrame, RgbFrame


@pytest.mark.parametrize(
    ("frame", "name"), [(RgbFrame(scene()), "a.jpg"), (RawFrame(scene(dtype="uint16")[..., 0]), "a.dng")]
)
def test_a_frame_with_no_metadata_can_carry_a_record(tmp_path, frame, name):
    write(recorded(frame, RECORD), tmp_path / name)
    assert (read_provenance(tmp_path / name), fingerprint_of(frame)) == (RECORD, "")


def test_a_frame_knows_its_file_and_keeps_its_record_through_changes(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(scene()))
    frame = inverted(recorded(read(tmp_path / "a.jpg"), RECORD)).crop(1, 2, 30, 30)
    write(frame, tmp_path / "b.png")
    assert read_provenance(tmp_path / "b.png") == RECORD
    assert fingerprint_of(frame) == fingerprint(tmp_path / "a.jpg") != fingerprint(tmp_path / "b.png")


FIXTURES = Path(__file__).with_name("fixtures")
SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".heic", ".dng"]


def result(folder, suffix):
    if suffix == ".heic":
        pytest.importorskip("pillow_heif")
    frame = RawFrame(scene(dtype="uint16")[..., 0]) if suffix == ".dng" else RgbFrame(scene())
    write(frame, folder / f"a{suffix}", provenance=RECORD)
    return folder / f"a{suffix}"


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "edit", [inverted, lambda frame: frame.crop(2, 2, 40, 40), lambda frame: replace(frame, orientation=6)]
)
def test_an_edit_that_keeps_the_record_is_noticed(tmp_path, suffix, edit):
    original, edited = result(tmp_path, suffix), tmp_path / f"b{suffix}"
    write(edit(read(original)), edited)
    assert read_provenance(edited).digest == read_provenance(original).digest
    assert (is_unedited(original), is_unedited(edited)) == (True, False)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_rating_is_no_edit_but_a_crop_in_lightroom_is(tmp_path, suffix):
    path = result(tmp_path, suffix)
    exiftool("-overwrite_original", "-XMP:Rating=5", "-EXIF:Artist=Zoe", path)
    assert is_unedited(path) and read_provenance(path) == RECORD
    exiftool("-overwrite_original", "-XMP-crs:CropLeft=0.25", path)
    assert not is_unedited(path)


def test_develop_settings_that_came_with_the_source_are_no_edit(tmp_path):
    settings = (
        b'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:Tint="+5" crs:Look="a &amp; b" xmp:'
    )
    (tmp_path / "a.jpg").write_bytes(encoded(scene(), xmp=XMP.replace(b" xmp:", b" " + settings)))
    write(read(tmp_path / "a.jpg"), tmp_path / "b.jpg", provenance=RECORD)
    exiftool("-overwrite_original", "-XMP:Rating=5", tmp_path / "b.jpg")
    assert is_unedited(tmp_path / "b.jpg")


@pytest.mark.parametrize("suffix", [".jpg", ".heic", ".dng"])
def test_a_record_of_version_1_is_read_whole_and_gives_way_to_a_new_one(tmp_path, suffix):
    old, new = FIXTURES / f"record-1{suffix}", tmp_path / f"a{suffix}"
    assert read_provenance(old) == Provenance("0.2.0", "raw", 0.5, "force=yes", "0123456789abcdef")
    assert not is_unedited(old)
    if suffix == ".heic":
        pytest.importorskip("pillow_heif")
    write(read(old), new, provenance=RECORD)
    assert (read_provenance(new), is_unedited(new), b"provenance:1" in new.read_bytes()) == (
        RECORD,
        True,
        False,
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_stored_result_of_version_2_still_matches_its_digest(suffix):
    assert is_unedited(FIXTURES / f"record-2{suffix}")
