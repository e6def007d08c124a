"""JPEG. Every segment that is not image data is carried over as it came (ITU T.81, annex B)."""

import io
import struct
from collections.abc import Iterator

import imagecodecs
import numpy as np

from frenet.errors import FrenetError
from frenet.formats import exif, multi_picture, trailers
from frenet.formats.data import Data
from frenet.formats.developing import to_8_bits
from frenet.formats.faults import check_size, unsupported_colour
from frenet.formats.jpeg_scans import check_complete
from frenet.formats.jpeg_segments import (
    APP0,
    APP1,
    APP2,
    APP13,
    DQT,
    FRAME_HEADERS,
    SOS,
    Segment,
    segments_of,
)
from frenet.formats.metadata import PictureMetadata
from frenet.formats.picture import Picture, orientation_in, to_frame
from frenet.formats.provenance import find, stamp
from frenet.frame import RgbFrame

_EXIF, _XMP, _ICC = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
_PHOTOSHOP, _MPF = b"Photoshop 3.0\0", b"MPF\0"
_ROOM = 65533
_QUALITY = 95


def _first(segments: list[Segment], marker: int, signature: bytes) -> bytes:
    return next((s.payload[len(signature) :] for s in segments if s.holds(marker, signature)), b"")


def _image_data(data: Data, segments: list[Segment]) -> bytes:
    """What lies between the start marker and the end of the first image, less its metadata."""
    kept, at = [], 2
    for segment in segments:
        if segment.is_metadata:
            kept.append(data[at : segment.start])
            at = segment.end
    return b"".join([*kept, data[at : segments[-1].end]])


def read_xmp(data: Data) -> bytes:
    packets = []
    for segment in segments_of(data):
        if segment.marker == SOS:
            break
        if segment.holds(APP1, _XMP):
            packets.append(segment.payload)
    return b"".join(packets)


def picture_data(data: Data) -> Iterator[bytes]:
    segments = list(segments_of(data))
    yield orientation_in(_first(segments, APP1, _EXIF))
    yield _image_data(data, segments)


def read(data: Data) -> RgbFrame:
    header = next((s.payload for s in segments_of(data) if s.marker in FRAME_HEADERS), b"")
    bits, height, width, components = struct.unpack_from(">BHHB", header)
    check_size(height, width)
    if components == 4 or bits != 8:
        raise unsupported_colour("a CMYK JPEG" if components == 4 else f"a {bits}-bit JPEG")
    encoded = data[:]
    segments = list(segments_of(encoded))
    profile = sorted(s.payload[len(_ICC) :] for s in segments if s.holds(APP2, _ICC))
    metadata = PictureMetadata(
        kind="JPEG",
        exif=_first(segments, APP1, _EXIF),
        xmp=_first(segments, APP1, _XMP),
        icc=b"".join(part[2:] for part in profile),
        encoded=encoded,
    )
    pixels = imagecodecs.jpeg8_decode(encoded)
    check_complete(encoded, segments, pixels)
    return to_frame(pixels, metadata)


def encode(picture: Picture) -> list[bytes]:
    original = picture.original
    segments = list(segments_of(original)) if original else []
    image = _image_data(original, segments) if picture.untouched else _compress(picture, segments)
    head = [b"\xff\xd8", *_metadata(picture, segments)]
    if not picture.whole:
        return [*head, image]
    # After the image come gain maps, previews and the video of a motion photo.
    end = segments[-1].end
    rest = original[end:]
    if index := next((s for s in segments if s.holds(APP2, _MPF)), None):
        table, rest = multi_picture.relocate(
            index.payload[len(_MPF) :],
            rest,
            old_start=end - index.start - 8,
            new_start=len(index.payload) - len(_MPF) + len(image),
            first_size=sum(map(len, head)) + index.end - index.start + len(image),
            preview=None if picture.untouched else picture.preview,
        )
        head.append(_pack(APP2, _MPF + table))
    new_end = sum(map(len, head)) + len(image)
    if rest == original[end:]:
        _follow_previews(head, segments, rest, new_end)
    return [*head, image, trailers.shifted(rest, new_end + len(rest) - len(original))]


def _follow_previews(head: list[bytes], segments: list[Segment], rest: bytes, new_end: int) -> None:
    """Change the maker note in `head`, where it points to a preview in `rest`."""
    old = next((s for s in segments if s.holds(APP1, _EXIF)), None)
    at = next((n for n, piece in enumerate(head) if piece.startswith(_EXIF, 4)), None)
    if old is None or at is None:
        return
    block, skipped = bytearray(head[at]), 4 + len(_EXIF)
    old_start, new_start = segments[-1].end - old.start, new_end - sum(map(len, head[:at]))
    tags = exif.read_tags(head[at][skipped:])
    for place, order, value in trailers.preview_pointers(tags, rest, old_start - skipped):
        struct.pack_into(order + "I", block, skipped + place, value + new_start - old_start)
    head[at] = bytes(block)


def _pack(marker: int, payload: bytes) -> bytes:
    if len(payload) > _ROOM:
        raise FrenetError("its EXIF or XMP is too long for a JPEG; write a .tif or .png file instead")
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def _metadata(picture: Picture, segments: list[Segment]) -> list[bytes]:
    packed = [_pack(APP0, s.payload[:12] + bytes(2)) for s in segments if s.holds(APP0, b"JFIF\0")]
    if not segments and not picture.exif:
        packed.append(_pack(APP0, b"JFIF\0\1\1\0\0\1\0\1\0\0"))
    packets = [picture.xmp]
    if len(_XMP + picture.xmp) > _ROOM >= len(_XMP + picture.source.xmp) and picture.source.xmp:
        # The source's packet leaves no room for our record, which then gets a packet of its own.
        packets = [stamp(picture.source.xmp, None), stamp(b"", find(picture.xmp))]
    blocks = [(_EXIF, picture.exif), *((_XMP, packet) for packet in packets)]
    packed += [_pack(APP1, name + block) for name, block in blocks if block]
    if not segments:
        icc, step = picture.source.icc, _ROOM - len(_ICC) - 2
        parts = [icc[at : at + step] for at in range(0, len(icc), step)]
        return packed + [_pack(APP2, _ICC + bytes([n, len(parts)]) + part) for n, part in enumerate(parts, 1)]
    written = [next((s for s in segments if s.holds(APP1, name)), None) for name in (_EXIF, _XMP)]
    for segment in segments:
        replaced = segment in written or segment.holds(APP0, b"JF") or segment.holds(APP2, _MPF)
        if segment.is_metadata and not replaced and not (segment.holds(APP1, _XMP) and find(segment.payload)):
            payload = segment.payload
            if segment.holds(APP13, _PHOTOSHOP) and not picture.untouched:
                payload = _PHOTOSHOP + exif.without_photoshop_thumbnail(payload[len(_PHOTOSHOP) :])
            packed.append(_pack(segment.marker, payload))
    return packed


def _compress(picture: Picture, segments: list[Segment]) -> bytes:
    from PIL import Image

    alpha = picture.alpha
    if alpha is not None and alpha.min() < np.iinfo(alpha.dtype).max:
        raise FrenetError("a JPEG cannot hold this picture's transparency; write a .png or .tif file instead")
    if max(picture.frame.size) > 65500:
        raise FrenetError("a JPEG can be at most 65500 pixels long; write a .png or .tif file instead")
    pixels = to_8_bits(picture.frame.pixels)
    image, file = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels), io.BytesIO()
    # Full colour resolution: restored edges have colour detail that the source could do without.
    image.save(file, "JPEG", qtables=_tables(picture.original, segments)[: pixels.shape[2]], subsampling=0)
    data = file.getvalue()
    return data[4 + int.from_bytes(data[4:6]) :]  # without the start marker and Pillow's JFIF segment


def _tables(original: bytes, segments: list[Segment]) -> list[list[int]]:
    """Luma and chroma quantisation that is nowhere coarser than the source's, nor than quality 95."""
    from PIL.JpegImagePlugin import JpegImageFile

    files = [imagecodecs.jpeg8_encode(np.zeros((8, 8, 3), np.uint8), _QUALITY)]
    if original:
        wanted = {DQT, SOS, *FRAME_HEADERS}
        headers = sorted((s for s in segments if s.marker in wanted), key=lambda s: s.marker == SOS)
        files.append(b"\xff\xd8" + b"".join(_pack(s.marker, s.payload) for s in headers))
    luma, chroma = [], []
    for image in (JpegImageFile(io.BytesIO(file)) for file in files):
        used = [image.quantization.get(component[3], [1] * 64) for component in image.layer]
        luma.append(used[0])
        chroma += used[1:]
    return [np.min(tables, axis=0).clip(1).tolist() for tables in (luma, chroma)]
