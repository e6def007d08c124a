"""The segments of a JPEG (ITU T.81, annex B)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from frenet.formats.data import Data
from frenet.formats.faults import damaged

EOI, SOS, DQT, DHT, DRI = 0xD9, 0xDA, 0xDB, 0xC4, 0xDD
APP0, APP1, APP2, APP13, APP14, COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE
FRAME_HEADERS = set(range(0xC0, 0xD0)) - {DHT, 0xC8, 0xCC}
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")
_WINDOW = 1 << 14


@dataclass(frozen=True)
class Segment:
    marker: int
    start: int
    end: int
    payload: bytes

    @property
    def is_metadata(self) -> bool:
        # Adobe's segment says how colour is coded, so it belongs to the image data.
        adobe = self.marker == APP14 and self.payload.startswith(b"Adobe")
        return (APP0 <= self.marker <= 0xEF or self.marker == COMMENT) and not adobe

    def holds(self, marker: int, signature: bytes) -> bool:
        return self.marker == marker and self.payload.startswith(signature)


def segments_of(data: Data) -> Iterator[Segment]:
    """Each segment of the first image, to its end marker."""
    at = 2
    while at < len(data):
        found = _MARKER.search(data[at : at + _WINDOW + 1])
        if found is None:
            at += _WINDOW
            continue
        marker, start, body = found[1][0], at + found.start(), at + found.end()
        if marker == EOI:
            yield Segment(marker, start, body, b"")
            return
        at = body + max(2, int.from_bytes(data[body : body + 2]))
        yield Segment(marker, start, at, data[body + 2 : at])
    raise damaged()
