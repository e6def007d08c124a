"""HEIC, through the optional pillow-heif."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from frenet.errors import FrenetError
from frenet.formats.data import Data
from frenet.formats.developing import turn
from frenet.formats.faults import check_size, damaged, several
from frenet.formats.metadata import PictureMetadata
from frenet.formats.picture import Picture, to_frame
from frenet.frame import RgbFrame

_XMP_BOX = b"uuid" + bytes.fromhex("be7acfcb97a942e89c71999491e3afac")  # XMP part 3, for ISO base media files
_QUALITY = 90
_UNDONE_BY = {6: 8, 8: 6}  # every other orientation undoes itself
# What describes the colour and light of the picture, as against the layout of the old file.
_CARRIED = ("nclx_profile", "icc_profile_type", "bit_depth", "chroma", "metadata", "pixel_aspect_ratio")
_CARRIED_FOR_HDR = ("content_light_level", "mastering_display_colour_volume", "ambient_viewing_environment")


def _library() -> Any:
    try:
        import pillow_heif
    except ImportError:
        raise FrenetError('HEIC needs an extra; install it with: pip install "frenet-deblur[heic]"') from None
    return pillow_heif


def _boxes(data: Data) -> Iterator[slice]:
    at = 0
    while at + 8 <= len(data):
        size = int.from_bytes(data[at : at + 4])
        size = int.from_bytes(data[at + 8 : at + 16]) if size == 1 else size or len(data) - at
        if size < 8 or at + size > len(data):
            if data[at + 4 : at + 8] in (b"mdat", b"meta"):
                raise damaged()
            return  # some phones append data that is not a box
        yield slice(at, at + size)
        at += size


def _is_xmp(data: Data, box: slice) -> bool:
    return data[box.start + 4 : box.start + 24] == _XMP_BOX


def read_xmp(data: Data) -> bytes:
    appended = [data[box][24:] for box in _boxes(data) if _is_xmp(data, box)]
    return appended[-1] if appended else _library().open_heif(data[:]).info.get("xmp") or b""


def read(data: Data) -> RgbFrame:
    library, encoded = _library(), data[:]
    if len(list(_boxes(encoded))) < 2:
        raise damaged()
    file = library.open_heif(encoded, convert_hdr_to_8bit=False)
    check_size(*file.size[::-1])
    if len(file) > 1:
        raise several("a sequence")
    samples, info = np.atleast_3d(np.asarray(file)), file.info
    # libheif turns the pixels upright. Turned back, they match the EXIF, as in every other format.
    orientation = library.set_orientation(dict(info)) or 1
    nclx = info.get("nclx_profile")
    metadata = PictureMetadata(
        kind="HEIC",
        exif=(info.get("exif") or b"").removeprefix(b"Exif\0\0"),
        xmp=info.get("xmp") or b"",
        icc=info.get("icc_profile") or b"",
        cicp=(nclx["color_primaries"], nclx["transfer_characteristics"]) if nclx else None,
        encoded=encoded,
    )
    frame = to_frame(turn(samples, _UNDONE_BY.get(orientation, orientation)).copy(), metadata)
    return replace(frame, orientation=orientation)


def encode(picture: Picture) -> list[bytes]:
    original = picture.original
    if picture.untouched and picture.exif == picture.source.exif:
        return _with_xmp_box(original, picture.xmp)
    library, samples, file = _library(), picture.samples(), io.BytesIO()
    old = library.open_heif(original, convert_hdr_to_8bit=False) if original else None
    options = {key: old.info[key] for key in _CARRIED + _CARRIED_FOR_HDR if key in old.info} if old else {}
    mode = ("L", "LA", "RGB", "RGBa" if old and old.premultiplied_alpha else "RGBA")[samples.shape[2] - 1]
    library.encode(
        mode + (";16" if samples.itemsize == 2 else ""),
        picture.frame.size[::-1],
        samples.tobytes(),
        file,
        quality=_QUALITY,
        exif=b"Exif\0\0" + picture.exif if picture.exif else None,
        xmp=picture.xmp or None,
        icc_profile=picture.source.icc or None,
        enc_params={"preset": "fast"},
        **options,
    )
    return [file.getvalue()]


def _with_xmp_box(original: bytes, xmp: bytes) -> list[bytes]:
    """The file with a box after its last: nothing moves, so gain maps and depth maps stay valid."""
    last = list(_boxes(original))[-1]
    head = original[: last.start] if _is_xmp(original, last) else original[: last.stop]
    if original[last.start : last.start + 4] == bytes(4):  # a box that ran to the end must now state its size
        head = head[: last.start] + (last.stop - last.start).to_bytes(4) + head[last.start + 4 :]
    box = (4 + len(_XMP_BOX) + len(xmp)).to_bytes(4) + _XMP_BOX + xmp if xmp else b""
    return [head, box, original[last.stop :]]
