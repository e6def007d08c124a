"""Whatever a file holds beside its main picture."""

import re
import struct
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from format_samples import RECORD, XMP, camera_exif, encoded, inverted, scene, segment
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from frenet.formats import read, read_provenance, write
from frenet.formats.boxes import Edit, edited, moved, pack
from frenet.formats.heif_items import Heif, Property, Reference
from frenet.formats.heif_layout import serialise

VIDEO = b"\0\0\0\x10ftypmp42\0\0\0\0" + bytes(range(250))
MOTION = XMP.replace(b" xmp:", b' xmlns:GCamera="urn:camera" GCamera:MotionPhoto="1" xmp:')
GAIN_MAP, DEPTH = "urn:com:apple:photo:2020:aux:hdrgainmap", "urn:mpeg:hevc:2015:auxid:2"
either_way = pytest.mark.parametrize("change", [inverted, lambda frame: frame])


def through(folder, suffix, data, change):
    (folder / f"a{suffix}").write_bytes(data)
    write(change(read(folder / f"a{suffix}")), folder / f"b{suffix}", provenance=RECORD)
    assert read_provenance(folder / f"b{suffix}") == RECORD
    return (folder / f"b{suffix}").read_bytes()


def samsung_index(video_start):
    return (
        b"\0\0\x30\x0a\x10\0\0\0MotionPhoto_Datampv2" + struct.pack(">II", video_start, len(VIDEO)) + b"SEFT"
    )


def samsung_video(data):
    start, length = struct.unpack_from(">II", data, data.index(b"mpv2") + 4)
    return data[start : start + length]


@pytest.fixture(scope="module")
def heif():
    return pytest.importorskip("pillow_heif")


@pytest.fixture(scope="module")
def phone_heic(heif, tmp_path_factory):
    """Turned and tiled, with a thumbnail, a gain map, a depth map and a second view."""
    file, path = (
        heif.from_bytes("RGB", (128, 96), scene(96, 128).tobytes()),
        tmp_path_factory.mktemp("heic") / "a",
    )
    file.info["thumbnails"] = [32]
    for shade in (60, 120, 180):
        file.add_frombytes("L", (32, 24), bytes([shade]) * 768)
    file.save(path, exif=camera_exif().tobytes(), xmp=MOTION, tile_size=64, quality=90)
    made = Heif(path.read_bytes())
    maps = [
        number
        for number, item in made.items.items()
        if item.kind == b"hvc1" and number not in made.renderings()
    ]
    for number, kind in zip(maps, (GAIN_MAP, DEPTH), strict=False):
        made.items[number].properties.append(Property(b"auxC", bytes(4) + kind.encode() + b"\0", True))
        made.references.append(Reference(b"auxl", number, (made.primary,)))
    return b"".join(serialise(made, without=[]))


@either_way
def test_a_heic_keeps_its_maps_and_views_and_its_thumbnail_shows_the_result(
    tmp_path, heif, phone_heic, change
):
    file = heif.open_heif(through(tmp_path, ".heic", phone_heic, change))
    main, second_view = file[file.primary_index], file[1 - file.primary_index]
    beside = main.get_aux_image(*main.info["aux"][GAIN_MAP]), *main.info["depth_images"], second_view
    assert [np.unique(image).tolist() for image in beside] == [[60], [120], [180]]
    shown = np.rot90(~scene(96, 128) if change is inverted else scene(96, 128), -1)
    assert np.abs(np.asarray(main, int) - shown).mean() < 2
    assert np.abs(np.asarray(main.get_thumbnail(0), int) - shown[2::4, 2::4]).mean() < 6
    assert b"frenet:Model" in main.info["xmp"] and b"Wide 24" in main.info["exif"]


@either_way
def test_a_heic_s_video_lies_where_google_and_samsung_look_for_it(tmp_path, phone_heic, change):
    source = phone_heic + pack(b"mpvd", VIDEO, pack(b"sefd", samsung_index(len(phone_heic) + 8)))
    data, tail = through(tmp_path, ".heic", source, change), len(source) - len(phone_heic)
    assert data[-tail:].startswith(source[-tail:][: 8 + len(VIDEO)])
    assert samsung_video(data) == VIDEO and b'MotionPhoto="1"' in data


def test_a_heic_s_own_track_still_finds_its_samples(phone_heic):
    track = pack(b"stco", struct.pack(">III", 0, 1, len(phone_heic) + 8))
    for name in (b"stbl", b"minf", b"mdia", b"trak", b"moov"):
        track = pack(name, track)
    file = Heif(phone_heic + pack(b"mdat", VIDEO) + track)
    file.put(file.metadata(b"mime"), replace(file.items[file.metadata(b"mime")], content=XMP * 3))
    data = b"".join(serialise(file, without=[]))
    assert data[int.from_bytes(data[-4:]) :].startswith(VIDEO)


def test_a_sharpened_heic_does_not_hold_the_old_picture_too(tmp_path, phone_heic):
    old, data = Heif(phone_heic), through(tmp_path, ".heic", phone_heic, inverted)
    assert not any(old.content(n) in data for n in old.renderings() if old.items[n].kind == b"hvc1")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_of_a_heic_is_libheif_s_too(tmp_path, heif, orientation):
    heif.encode(
        "RGB", (64, 48), scene().tobytes(), tmp_path / "a.heic", exif=camera_exif(orientation).tobytes()
    )
    frame = read(tmp_path / "a.heic")
    assert frame.orientation == orientation and np.abs(frame.pixels.astype(int) - scene()).mean() < 4
    write(inverted(frame), tmp_path / "b.heic")
    before, after = (np.asarray(heif.open_heif(tmp_path / name)) for name in ("a.heic", "b.heic"))
    assert np.abs(after.astype(int) - ~before).mean() < 2


@pytest.mark.parametrize(("name", "size"), [("b.jpg", (96, 128)), ("b.heic", (50, 50))])
def test_a_result_that_cannot_hold_the_video_does_not_claim_to(tmp_path, phone_heic, name, size):
    (tmp_path / "a.heic").write_bytes(phone_heic + pack(b"mpvd", VIDEO))
    write(read(tmp_path / "a.heic").crop(0, 0, *size), tmp_path / name)
    assert re.findall(rb"MotionPhoto|Rating", (tmp_path / name).read_bytes()) == [b"Rating"]


@either_way
def test_a_jpeg_s_video_and_its_maker_s_preview_are_still_pointed_to(tmp_path, change):
    def jpeg(preview_start):
        note = struct.pack(">HHHII", 1, 0x88, 4, 1, preview_start)
        first = struct.pack(">HHHIII", 1, 34665, 4, 1, 26, 0)
        details = struct.pack(">HHHIII", 1, 37500, 7, len(note), 44, 0)
        return b"\xff\xd8" + segment(0xE1, b"Exif\0\0MM\0*\0\0\0\x08" + first + details + note) + still[2:]

    still, preview = encoded(scene()), encoded(scene(12, 16))
    source = jpeg(len(jpeg(0)) - 12) + preview
    data = through(tmp_path, ".jpg", source + VIDEO + samsung_index(len(source)), change)
    block = data[data.index(b"MM\0*") :]
    assert block[int.from_bytes(block[54:58]) :].startswith(preview) and samsung_video(data) == VIDEO


@either_way
@pytest.mark.parametrize("kind", ["png", "webp"])
def test_what_follows_the_end_of_a_png_or_a_webp_stays(tmp_path, change, kind):
    assert through(tmp_path, f".{kind}", encoded(scene(), kind) + VIDEO, change).endswith(VIDEO)
    Image.open(tmp_path / f"b.{kind}").load()


@either_way
def test_a_tiff_keeps_its_mask_and_its_layers_unless_they_would_hide_the_result(tmp_path, change):
    depth = scene(12, 16, 1, np.uint16)[..., 0]
    with tifffile.TiffWriter(tmp_path / "made.tif", byteorder=">") as file:
        file.write(scene(), subifds=1, extratags=[(37724, 7, 6, b"layers", True)])
        file.write(depth)
    through(tmp_path, ".tif", (tmp_path / "made.tif").read_bytes(), change)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert np.array_equal(file.pages.first.pages[0].asarray(), depth)
        assert (37724 in file.pages.first.tags) == (change is not inverted)


@given(st.dictionaries(st.integers(0, 9), st.tuples(st.integers(0, 9), st.binary(max_size=20))))
def test_a_byte_between_edits_is_found_where_it_is_said_to_move(changes):
    edits = [Edit(10 * at, 10 * at + length, data) for at, (length, data) in changes.items()]
    result = b"".join(edited(bytes(range(100)), edits))
    assert [result[moved(at, edits)] for at in range(9, 100, 10)] == list(range(9, 100, 10))
