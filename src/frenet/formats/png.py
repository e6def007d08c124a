"""PNG. Chunks that do not depend on how the pixels are stored are carried over as they came."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

import imagecodecs
import numpy as np

from frenet.formats.data import Data
from frenet.formats.faults import check_size, damaged, several
from frenet.formats.metadata import PictureMetadata
from frenet.formats.picture import Picture, orientation_in, to_frame
from frenet.formats.profiles import SRGB, is_hdr, profile_for, profile_of
from frenet.frame import Counts, RgbFrame
from frenet.parallel import in_parallel

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_XMP = b"XML:com.adobe.xmp\0"
_IMAGE = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_OF_OLD_SAMPLES = (b"bKGD", b"sBIT", b"hIST", b"sPLT")
_LONGEST_TEXT = 1 << 26
_STRIP_BYTES = 1 << 22


def _chunks(data: Data) -> Iterator[tuple[bytes, slice]]:
    """Each chunk's name, and where it lies with its length and checksum."""
    at, name = len(SIGNATURE), b""
    while name != b"IEND":
        name, end = data[at + 4 : at + 8], at + 12 + int.from_bytes(data[at : at + 4])
        if end > len(data):
            raise damaged()
        yield name, slice(at, end)
        at = end


def _pack(name: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + name + body + zlib.crc32(body, zlib.crc32(name)).to_bytes(4)


def _body(data: Data, name: bytes, prefix: bytes = b"") -> bytes:
    bodies = (data[where][8:-4] for found, where in _chunks(data) if found == name)
    return next((body[len(prefix) :] for body in bodies if body.startswith(prefix)), b"")


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _LONGEST_TEXT)


def read_xmp(data: Data) -> bytes:
    body = _body(data, b"iTXt", _XMP)
    packet = body[2:].split(b"\0", 2)[-1]
    return _inflate(packet) if body[:1] == b"\1" else packet


def picture_data(data: Data) -> Iterator[bytes]:
    yield orientation_in(_body(data, b"eXIf"))
    yield from (data[where.start + 8 : where.stop - 4] for name, where in _chunks(data) if name in _IMAGE)


def rechecked(chunk: bytes) -> bytes:
    """A changed chunk with its new checksum."""
    return _pack(chunk[4:8], chunk[8:-4])


def _profile(data: Data, cicp: tuple[int, int] | None) -> bytes:
    """From the first there is of cICP, iCCP, sRGB, and cHRM with gAMA (PNG, third edition, 4.3)."""
    grey = data[25:26] in (b"\0", b"\4")
    if cicp:
        return profile_of(cicp, grey=grey)
    if (embedded := _body(data, b"iCCP")) or _body(data, b"sRGB"):
        return _inflate(embedded.partition(b"\0")[2][1:])
    gamma, primaries = int.from_bytes(_body(data, b"gAMA")[:4]), _body(data, b"cHRM")
    curve = round(1e5 / gamma, 2) if 1e4 <= gamma <= 1e6 else None
    with suppress(struct.error, ArithmeticError, np.linalg.LinAlgError), np.errstate(all="raise"):
        return profile_for(tuple(value / 1e5 for value in struct.unpack(">8I", primaries)), curve, grey=grey)
    return profile_for(SRGB, curve, grey=grey)


def read(data: Data) -> RgbFrame:
    width, height = struct.unpack(">II", data[16:24])
    check_size(height, width)
    data = data[:]
    chunks = list(_chunks(data))
    if int.from_bytes(_body(data, b"acTL")[:4]) > 1:
        raise several("an animation")
    code = _body(data, b"cICP")
    cicp = (code[0], code[1]) if len(code) == 4 else None
    metadata = PictureMetadata(
        kind="PNG",
        exif=_body(data, b"eXIf").removeprefix(b"Exif\0\0"),
        xmp=read_xmp(data),
        icc=_profile(data, cicp),
        cicp=cicp,
        encoded=data,
    )
    # libpng warns about many a harmless profile and comment, so it is shown none of them.
    image = b"".join([SIGNATURE, *(data[where] for name, where in chunks if name in _IMAGE)])
    return to_frame(imagecodecs.png_decode(image), metadata)


def encode(picture: Picture) -> list[bytes]:
    original = picture.original
    added = [_pack(b"eXIf", picture.exif)] if picture.exif else []
    if picture.xmp:
        added.append(_pack(b"iTXt", _XMP + bytes(4) + picture.xmp))
    if picture.source.icc and not original:
        added.append(_pack(b"iCCP", b"ICC profile\0\0" + zlib.compress(picture.source.icc)))
    if (cicp := picture.source.cicp) and is_hdr(cicp) and not original:
        added.append(_pack(b"cICP", bytes([cicp[0] % 256, cicp[1], 0, 1])))
    kept = [
        (name, original[where])
        for name, where in (_chunks(original) if original else ())
        if name not in (b"eXIf", b"iDOT") and not original.startswith(b"iTXt" + _XMP, where.start + 4)
    ]
    trailer = original[list(_chunks(original))[-1][1].stop :] if picture.whole else b""
    if picture.untouched:
        return [SIGNATURE, kept[0][1], *added, *(chunk for _, chunk in kept[1:]), trailer]
    dropped = (*_IMAGE, *_OF_OLD_SAMPLES, b"acTL", b"fcTL", b"fdAT")
    samples = picture.samples()
    height, width, count = samples.shape
    header = struct.pack(">IIBBxxx", width, height, 8 * samples.itemsize, (0, 4, 2, 6)[count - 1])
    carried = [chunk for name, chunk in kept if name not in dropped]
    image = [*_compress(samples), _pack(b"IEND", b"")]
    return [SIGNATURE, _pack(b"IHDR", header), *added, *carried, *image, trailer]


def _compress(samples: Counts) -> list[bytes]:
    """IDAT chunks. Strips that end in a flush join into one stream, so each can have its own thread."""
    step = max(1, _STRIP_BYTES // samples[0].nbytes)

    def filtered(top: int) -> Counts:
        rows = samples[max(0, top - 1) : top + step].astype(samples.dtype.newbyteorder(">"))
        rows = rows.reshape(len(rows), -1).view(np.uint8)
        rows = np.vstack([np.zeros_like(rows[:1]), rows]) if top == 0 else rows
        pixel = samples[0, 0].nbytes
        left, above = np.pad(rows[1:, :-pixel], ((0, 0), (pixel, 0))), rows[:-1]
        # Filter 3: less the mean of the bytes to the left and above, rounded down without overflow.
        return np.pad(
            rows[1:] - ((left & above) + ((left ^ above) >> 1)), ((0, 0), (1, 0)), constant_values=3
        )

    def deflated(top: int) -> bytes:
        # On photographs, searching for repeats takes several times as long and saves nothing.
        stream = zlib.compressobj(wbits=-15, strategy=zlib.Z_RLE)
        return _pack(b"IDAT", stream.compress(filtered(top).data) + stream.flush(zlib.Z_SYNC_FLUSH))

    tops, adler = range(0, len(samples), step), 1
    for top in tops:
        adler = zlib.adler32(filtered(top).data, adler)
    last_block = b"\3\0"
    return [
        _pack(b"IDAT", b"\x78\x01"),
        *in_parallel(deflated, tops),
        _pack(b"IDAT", last_block + adler.to_bytes(4)),
    ]
