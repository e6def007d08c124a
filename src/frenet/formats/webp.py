"""WebP, whose metadata lies in chunks of a RIFF container around the image."""

from collections.abc import Iterator

import imagecodecs
import numpy as np

from frenet.errors import FrenetError
from frenet.formats.data import Data
from frenet.formats.developing import to_8_bits
from frenet.formats.faults import check_size, damaged, several
from frenet.formats.metadata import PictureMetadata
from frenet.formats.picture import Picture, orientation_in, to_frame
from frenet.frame import RgbFrame

_IMAGE = (b"ALPH", b"VP8 ", b"VP8L")
_LONGEST = 16383
_QUALITY = 98  # a WebP does not say what quality it was saved at


def _end(data: Data) -> int:
    return 8 + int.from_bytes(data[4:8], "little")


def _chunks(data: Data) -> Iterator[tuple[bytes, slice]]:
    at, total = 12, _end(data)
    while at < total:
        end = at + 8 + int.from_bytes(data[at + 4 : at + 8], "little")
        if end > len(data):
            raise damaged()
        yield data[at : at + 4], slice(at + 8, end)
        at = end + end % 2


def read_xmp(data: Data) -> bytes:
    return data[dict(_chunks(data)).get(b"XMP ", slice(0))]


def picture_data(data: Data) -> Iterator[bytes]:
    yield orientation_in(data[dict(_chunks(data)).get(b"EXIF", slice(0))])
    yield from (data[where] for name, where in _chunks(data) if name in _IMAGE)


def read(data: Data) -> RgbFrame:
    if data[12:16] == b"VP8X":
        check_size(*(int.from_bytes(data[at : at + 3], "little") + 1 for at in (27, 24)))
    chunks = {name: data[where] for name, where in _chunks(data)}
    if b"ANIM" in chunks:
        raise several("an animation")
    metadata = PictureMetadata(
        kind="WebP",
        exif=chunks.get(b"EXIF", b"").removeprefix(b"Exif\0\0"),
        xmp=chunks.get(b"XMP ", b""),
        icc=chunks.get(b"ICCP", b""),
        encoded=data[:],
    )
    return to_frame(imagecodecs.webp_decode(metadata.encoded), metadata)


def encode(picture: Picture) -> list[bytes]:
    old = [(name, picture.original[where]) for name, where in _chunks(picture.original)]
    encoded = picture.original if picture.untouched else _compress(picture, lossless=b"VP8L" in dict(old))
    # A grey profile would not fit: WebP stores everything as RGB.
    icc = picture.source.icc if picture.frame.pixels.shape[2] == 3 else b""
    flags = (
        0x20 * bool(icc) | 0x10 * (picture.alpha is not None) | 8 * bool(picture.exif) | 4 * bool(picture.xmp)
    )
    canvas = b"".join((side - 1).to_bytes(3, "little") for side in picture.frame.size[::-1])
    chunks = {b"VP8X": flags.to_bytes(4, "little") + canvas, b"ICCP": icc}
    chunks |= {name: encoded[where] for name, where in _chunks(encoded) if name in _IMAGE}
    chunks |= {b"EXIF": picture.exif, b"XMP ": picture.xmp}
    others = [(name, body) for name, body in old if name not in (*chunks, *_IMAGE)]
    packed = [
        name + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)
        for name, body in (*chunks.items(), *others)
        if body
    ]
    trailer = picture.original[_end(picture.original) :] if picture.whole else b""
    return [b"RIFF", (4 + sum(map(len, packed))).to_bytes(4, "little"), b"WEBP", *packed, trailer]


def _compress(picture: Picture, lossless: bool) -> bytes:
    if max(picture.frame.size) > _LONGEST:
        raise FrenetError(f"a WebP can be at most {_LONGEST} pixels long; write a .png or .tif file instead")
    samples = to_8_bits(picture.samples())
    if samples.shape[2] < 3:
        samples = np.dstack([samples[..., 0], samples[..., 0], samples])
    # For lossless coding the level is only effort.
    return bytes(imagecodecs.webp_encode(samples, 25 if lossless else _QUALITY, lossless=lossless, method=2))
