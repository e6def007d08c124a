"""What cameras and phones append to a picture, and the numbers and claims that point to it."""

import re
import struct
from collections.abc import Iterator
from itertools import islice

from frenet.formats.names import T
from frenet.formats.tags import Directory

_SAMSUNG_POINTER = re.compile(rb"MotionPhoto_Datampv2(....)", re.DOTALL)
CLAIMS = rb"G?Container:Directory|G?Camera:(?:MotionPhoto|MicroVideo)\w*|hdrgm:\w+"
"""The XMP properties that promise a video or a gain map elsewhere in the file."""


def video_pointers(data: bytes) -> Iterator[slice]:
    """Where Samsung's trailer gives the video's place, counted from the start of the file, big-endian."""
    return (slice(*found.span(1)) for found in _SAMSUNG_POINTER.finditer(data))


def shifted(trailer: bytes, distance: int) -> bytes:
    """The trailer, for a place that much further into its file."""
    result = bytearray(trailer)
    for at in video_pointers(trailer):
        result[at] = ((int.from_bytes(trailer[at]) + distance) % 2**32).to_bytes(4)
    return bytes(result)


def preview_pointers(tags: Directory, trailer: bytes, start: int) -> Iterator[tuple[int, str, int]]:
    """The place, byte order and value of each offset in an EXIF block's maker note that leads to the trailer.

    `start` is the trailer's offset from the block. Each maker has its own tag for a preview there,
    so this looks for any entry that holds such an offset, counted from the block or from the note.
    """
    note = tags.child(T.Exif).tags.get(T.MakerNote)
    if note is None or not trailer:
        return
    places = {0, *(found.start() for found in islice(re.finditer(b"\xff\xd8\xff", trailer), 8))}
    for value in {start + place - base for place in places for base in (0, note.at)}:
        for order in "<>":
            one_long, opaque = (re.escape(struct.pack(order + "H", kind)) for kind in (4, 7))
            entry = one_long + re.escape(struct.pack(order + "I", 1)) + b"|" + opaque + b"...."
            pattern = b"(?:%s)%s" % (entry, re.escape(struct.pack(order + "I", value % 2**32)))
            for found in re.finditer(pattern, note.data, re.DOTALL):
                yield note.at + found.end() - 4, order, value
