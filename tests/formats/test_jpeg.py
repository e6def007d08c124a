import io
import struct
from dataclasses import replace

import numpy as np
import pytest
from format_samples import RECORD, XMP, encoded, inverted, scene, segment
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, JpegImagePlugin

from frenet import FrenetError
from frenet.formats import read, read_provenance, write


def through(tmp_path, data, change=inverted):
    (tmp_path / "a.JPG").write_bytes(data)
    write(change(read(tmp_path / "a.JPG")), tmp_path / "b.JPG", provenance=RECORD)
    return (tmp_path / "b.JPG").read_bytes()


def with_segments(*segments):
    data = encoded(scene())
    return data[:2] + b"".join(segments) + data[2:]


def shows_the_result(image):
    return np.abs(np.asarray(image.resize((64, 48)), int) - ~scene()).mean() < 4


@pytest.mark.parametrize(
    "options", [{"quality": 40}, {"quality": 99}, {"qtables": "maximum"}, {"keep_rgb": True}]
)
def test_quality_is_nowhere_lower_than_the_source(tmp_path, options):
    source = encoded(scene(), **options)
    before, after = (Image.open(io.BytesIO(data)) for data in (source, through(tmp_path, source)))
    for old, new in zip(before.layer, after.layer, strict=True):
        assert np.less_equal(after.quantization[new[3]], before.quantization[old[3]]).all()
    assert JpegImagePlugin.get_sampling(after) == 0 and shows_the_result(after)


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"keep_rgb": True}]
)
def test_an_unchanged_jpeg_keeps_its_coded_data(tmp_path, options):
    source = encoded(scene(), **options)
    assert through(tmp_path, source, lambda frame: frame).endswith(source[source.index(b"\xff\xdb") :])


def test_pixels_changed_in_place_are_saved(tmp_path):
    def invert_in_place(frame):
        np.invert(frame.pixels, out=frame.pixels)
        return frame

    assert shows_the_result(Image.open(io.BytesIO(through(tmp_path, encoded(scene()), invert_in_place))))


def test_grey_stays_grey(tmp_path):
    assert Image.open(io.BytesIO(through(tmp_path, encoded(scene()[..., 0])))).mode == "L"


@pytest.mark.parametrize("tail", [b"", b"maker data"])
def test_the_thumbnail_shows_the_result_and_the_maker_note_does_not_move(tmp_path, tail):
    old, note = encoded(scene(12, 16)), b"offsets inside"
    first = struct.pack(">HHHIII", 1, 37500, 7, len(note), 56, 26)
    second = struct.pack(">HHHIIHHIII", 2, 513, 4, 1, 56 + len(note), 514, 4, 1, len(old), 0)
    block = b"MM\0*\0\0\0\x08" + first + second + note + old + tail
    data = through(tmp_path, with_segments(segment(0xE1, b"Exif\0\0" + block)))
    result = Image.open(io.BytesIO(data)).info["exif"][6:]
    start, length = (struct.unpack_from(">I", result, at)[0] for at in (36, 48))
    assert shows_the_result(Image.open(io.BytesIO(result[start : start + length])))
    assert old not in data and result.index(note) == 56 and result.find(tail) == block.find(tail)


def test_captions_survive_and_other_thumbnails_do_not(tmp_path):
    def resource(number, body):
        return b"8BIM" + struct.pack(">HHI", number, 0, len(body)) + body

    xmp = XMP.replace(b"/>", b"><xmp:Thumbnails>old view</xmp:Thumbnails></rdf:Description>")
    source = with_segments(
        segment(0xED, b"Photoshop 3.0\0" + resource(1036, b"old view") + resource(1028, b"captions")),
        segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + xmp),
        segment(0xE0, b"JFXX\0old view"),
        segment(0xFE, b"a comment"),
        segment(0xE5, b"maker's segment \xff\xd9"),
    )
    data = through(tmp_path, source)
    assert b"old view" not in data
    assert all(
        part in data
        for part in (resource(1028, b"captions"), b"a comment", b"maker's segment", b'Rating="4"')
    )


@pytest.mark.parametrize("change", [inverted, lambda frame: frame])
def test_a_gain_map_and_a_motion_video_stay_where_readers_find_them(tmp_path, change):
    gain_map, video = Image.fromarray(scene(12, 16, 1)[..., 0]), b"\0\0\0\x18ftypmp42 video"
    source = encoded(scene(), "MPO", save_all=True, append_images=[gain_map]) + video
    data = through(tmp_path, source, change)
    before, after = Image.open(io.BytesIO(source)), Image.open(io.BytesIO(data))
    before.seek(1)
    after.seek(1)
    assert np.array_equal(before, after) and data.endswith(video)
    assert sum(entry["Size"] for entry in after.mpinfo[0xB002]) == len(data) - len(video)


def test_a_large_preview_shows_the_result(tmp_path):
    source = bytearray(encoded(scene(), "MPO", save_all=True, append_images=[Image.fromarray(scene(24, 32))]))
    struct.pack_into(
        "<I", source, source.index(struct.pack("<I", 0x030000), source.index(b"MPF\0") + 54) + 16, 0x010001
    )
    result = Image.open(io.BytesIO(through(tmp_path, source)))
    result.seek(1)
    assert shows_the_result(result)


def test_damaged_exif_is_carried_and_refuses_nothing(tmp_path):
    damaged = segment(0xE1, b"Exif\0\0II*\0\xff\xff\xff\x7f" + bytes(20))
    assert damaged in through(tmp_path, with_segments(damaged))


def test_xmp_that_fills_its_segment_is_kept_beside_the_record(tmp_path):
    xmp = XMP.replace(b'"4"', b'"4" xmp:Label="%s"' % (b"x" * (65490 - len(XMP))))
    data = through(tmp_path, with_segments(segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + xmp)))
    assert xmp in data and read_provenance(tmp_path / "b.JPG") == RECORD


def test_a_new_orientation_is_written(tmp_path):
    data = through(tmp_path, encoded(scene()), lambda frame: replace(frame, orientation=8))
    assert Image.open(io.BytesIO(data)).getexif()[274] == 8


LAYOUTS = [
    {},
    {"optimize": True, "subsampling": 0},
    {"progressive": True},
    {"restart_marker_blocks": 3},
    {"progressive": True, "restart_marker_rows": 1},
]


def textured(height=97, width=120):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("options", LAYOUTS)
@given(share=st.floats(0.05, 0.95), lost=st.sampled_from(["end", "middle", "erased"]))
def test_a_jpeg_that_lacks_data_is_refused_despite_its_end_marker(tmp_path_factory, options, share, lost):
    data, path = encoded(textured(), **options), tmp_path_factory.getbasetemp() / "short.jpg"
    start = data.index(b"\xff\xda") + 14
    cut = start + int(share * (len(data) - start))
    if lost == "middle":
        cut = start + (cut - start) // 3
    rest = {"end": b"", "middle": data[cut + len(data) // 2 : -2], "erased": b"\xff" * (len(data) - cut)}[
        lost
    ]
    path.write_bytes(data[:cut] + rest + b"\xff\xd9")
    with pytest.raises(FrenetError, match="cut off or damaged"):
        read(path)


def test_a_jpeg_whose_second_half_is_zeros_is_refused(tmp_path):
    data = encoded(textured(), quality=50)
    (tmp_path / "a.jpg").write_bytes(data[: len(data) // 2] + bytes(4 * len(data)) + b"\xff\xd9")
    with pytest.raises(FrenetError, match="cut off or damaged"):
        read(tmp_path / "a.jpg")


@pytest.mark.parametrize("options", LAYOUTS)
@pytest.mark.parametrize("padding", [b"", bytes(2000), b"\xff" * 9, b"junk"])
@pytest.mark.parametrize("colours", [3, 1])
def test_a_whole_jpeg_that_ends_in_grey_or_padding_is_read(tmp_path, options, padding, colours):
    pixels = np.pad(textured(20, 403), ((0, 400), (0, 0), (0, 0)), constant_values=128)
    data = encoded(np.squeeze(pixels[..., :colours]), **options)
    (tmp_path / "a.jpg").write_bytes(data[:-2] + padding + data[-2:])
    assert read(tmp_path / "a.jpg").size == (420, 403)
