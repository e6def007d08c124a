"""JPEG. Every segment that is not image data is carried over as it came (ITU T.81, annex B)."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import imagecodecs
import numpy as np

from frenet.errors import FrenetError
from frenet.formats import exif, multi_picture
from frenet.formats.data import Data
from frenet.formats.developing import to_8_bits
from frenet.formats.faults import check_size, damaged, unsupported_colour
from frenet.formats.metadata import PictureMetadata
from frenet.formats.picture import Picture, to_frame
from frenet.formats.provenance import find, stamp
from frenet.frame import RgbFrame

_EOI, _SOS, _DQT = 0xD9, 0xDA, 0xDB
_APP0, _APP1, _APP2, _APP13, _APP14, _COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")
_EXIF, _XMP, _ICC = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
_PHOTOSHOP, _MPF = b"Photoshop 3.0\0", b"MPF\0"
_ROOM = 65533
_WINDOW = 1 << 14
_QUALITY = 95


@dataclass(frozen=True)
class _Segment:
    marker: int
    start: int
    end: int
    payload: bytes

    @property
    def is_metadata(self) -> bool:
        # Adobe's segment says how colour is coded, so it belongs to the image data.
        adobe = self.marker == _APP14 and self.payload.startswith(b"Adobe")
        return (_APP0 <= self.marker <= 0xEF or self.marker == _COMMENT) and not adobe

    def holds(self, marker: int, signature: bytes) -> bool:
        return self.marker == marker and self.payload.startswith(signature)


def _segments(data: Data) -> Iterator[_Segment]:
    """Each segment of the first image, to its end marker."""
    at = 2
    while at < len(data):
        found = _MARKER.search(data[at : at + _WINDOW + 1])
        if found is None:
            at += _WINDOW
            continue
        marker, start, body = found[1][0], at + found.start(), at + found.end()
        if marker == _EOI:
            yield _Segment(marker, start, body, b"")
            return
        at = body + max(2, int.from_bytes(data[body : body + 2]))
        yield _Segment(marker, start, at, data[body + 2 : at])
    raise damaged()


def _first(segments: list[_Segment], marker: int, signature: bytes) -> bytes:
    return next((s.payload[len(signature) :] for s in segments if s.holds(marker, signature)), b"")


def _image_data(data: bytes, segments: list[_Segment]) -> bytes:
    """What lies between the start marker and the end of the first image, less its metadata."""
    kept, at = [], 2
    for segment in segments:
        if segment.is_metadata:
            kept.append(data[at : segment.start])
            at = segment.end
    return b"".join([*kept, data[at : segments[-1].end]])


def read_xmp(data: Data) -> bytes:
    packets = []
    for segment in _segments(data):
        if segment.marker == _SOS:
            break
        if segment.holds(_APP1, _XMP):
            packets.append(segment.payload)
    return b"".join(packets)


def read(data: Data) -> RgbFrame:
    header = next((s.payload for s in _segments(data) if s.marker in _FRAME_HEADERS), b"")
    bits, height, width, components = struct.unpack_from(">BHHB", header)
    check_size(height, width)
    if components == 4 or bits != 8:
        raise unsupported_colour("a CMYK JPEG" if components == 4 else f"a {bits}-bit JPEG")
    encoded = data[:]
    segments = list(_segments(encoded))
    profile = sorted(s.payload[len(_ICC) :] for s in segments if s.holds(_APP2, _ICC))
    metadata = PictureMetadata(
        kind="JPEG",
        exif=_first(segments, _APP1, _EXIF),
        xmp=_first(segments, _APP1, _XMP),
        icc=b"".join(part[2:] for part in profile),
        encoded=encoded,
    )
    return to_frame(imagecodecs.jpeg8_decode(encoded), metadata)


def encode(picture: Picture) -> list[bytes]:
    original = picture.original
    segments = list(_segments(original)) if original else []
    image = _image_data(original, segments) if picture.untouched else _compress(picture, segments)
    head = [b"\xff\xd8", *_metadata(picture, segments)]
    if not original or picture.frame.size != picture.source.size:
        return [*head, image]
    # After the image come gain maps, previews and the video of a motion photo.
    end = segments[-1].end
    index = next((s for s in segments if s.holds(_APP2, _MPF)), None)
    if index is None:
        return [*head, image, original[end:]]
    table, rest = multi_picture.relocate(
        index.payload[len(_MPF) :],
        original[end:],
        old_start=end - index.start - 8,
        new_start=len(index.payload) - len(_MPF) + len(image),
        first_size=sum(map(len, head)) + index.end - index.start + len(image),
        preview=None if picture.untouched else picture.preview,
    )
    return [*head, _pack(_APP2, _MPF + table), image, rest]


def _pack(marker: int, payload: bytes) -> bytes:
    if len(payload) > _ROOM:
        raise FrenetError("its EXIF or XMP is too long for a JPEG; write a .tif or .png file instead")
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def _metadata(picture: Picture, segments: list[_Segment]) -> list[bytes]:
    packed = [_pack(_APP0, s.payload[:12] + bytes(2)) for s in segments if s.holds(_APP0, b"JFIF\0")]
    if not segments and not picture.exif:
        packed.append(_pack(_APP0, b"JFIF\0\1\1\0\0\1\0\1\0\0"))
    packets = [picture.xmp]
    if len(_XMP + picture.xmp) > _ROOM >= len(_XMP + picture.source.xmp) and picture.source.xmp:
        # The source's packet leaves no room for our record, which then gets a packet of its own.
        packets = [stamp(picture.source.xmp, None), stamp(b"", find(picture.xmp))]
    blocks = [(_EXIF, picture.exif), *((_XMP, packet) for packet in packets)]
    packed += [_pack(_APP1, name + block) for name, block in blocks if block]
    if not segments:
        icc, step = picture.source.icc, _ROOM - len(_ICC) - 2
        parts = [icc[at : at + step] for at in range(0, len(icc), step)]
        return packed + [
            _pack(_APP2, _ICC + bytes([n, len(parts)]) + part) for n, part in enumerate(parts, 1)
        ]
    written = [next((s for s in segments if s.holds(_APP1, name)), None) for name in (_EXIF, _XMP)]
    for segment in segments:
        replaced = segment in written or segment.holds(_APP0, b"JF") or segment.holds(_APP2, _MPF)
        if (
            segment.is_metadata
            and not replaced
            and not (segment.holds(_APP1, _XMP) and find(segment.payload))
        ):
            payload = segment.payload
            if segment.holds(_APP13, _PHOTOSHOP) and not picture.untouched:
                payload = _PHOTOSHOP + exif.without_photoshop_thumbnail(payload[len(_PHOTOSHOP) :])
            packed.append(_pack(segment.marker, payload))
    return packed


def _compress(picture: Picture, segments: list[_Segment]) -> bytes:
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


def _tables(original: bytes, segments: list[_Segment]) -> list[list[int]]:
    """Luma and chroma quantisation that is nowhere coarser than the source's, nor than quality 95."""
    from PIL.JpegImagePlugin import JpegImageFile

    files = [imagecodecs.jpeg8_encode(np.zeros((8, 8, 3), np.uint8), _QUALITY)]
    if original:
        wanted = {_DQT, _SOS, *_FRAME_HEADERS}
        headers = sorted((s for s in segments if s.marker in wanted), key=lambda s: s.marker == _SOS)
        files.append(b"\xff\xd8" + b"".join(_pack(s.marker, s.payload) for s in headers))
    luma, chroma = [], []
    for image in (JpegImageFile(io.BytesIO(file)) for file in files):
        used = [image.quantization.get(component[3], [1] * 64) for component in image.layer]
        luma.append(used[0])
        chroma += used[1:]
    return [np.min(tables, axis=0).clip(1).tolist() for tables in (luma, chroma)]
