"""Whether a JPEG's scans are all there. Where they run out, libjpeg makes up grey and reports nothing."""

import re
import struct
from collections.abc import Iterator
from itertools import pairwise

import imagecodecs
import numpy as np

from frenet.formats.faults import damaged
from frenet.formats.jpeg_segments import DHT, DRI, FRAME_HEADERS, SOS, Segment
from frenet.frame import Counts

_HUFFMAN_DCT, _PROGRESSIVE = (0xC0, 0xC1, 0xC2), 0xC2
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_FILLER = bytes(range(1, 255, 3)) * 8
_LOST_SECTOR = bytes(512)

Sampling = dict[int, tuple[int, int]]
"""The horizontal and vertical factors of each component."""


def check_complete(data: bytes, segments: list[Segment], pixels: Counts) -> None:
    """Refuse a file that ends as a whole one does, though scans or parts of them are missing."""
    header = next(segment for segment in segments if segment.marker in FRAME_HEADERS)
    if header.marker not in _HUFFMAN_DCT:
        return
    sampling = {
        name: divmod(factors, 16) for name, factors, _ in struct.iter_unpack("BBB", header.payload[6:])
    }
    missing = {(name, index) for name in sampling for index in range(64)}
    ends, interval, zeroed = [], 0, False
    for segment, following in pairwise(segments):
        if segment.marker == DRI:
            interval = int.from_bytes(segment.payload)
        if segment.marker != SOS:
            continue
        names, (first, last, bits) = segment.payload[1:-3:2], segment.payload[-3:]
        if header.marker != _PROGRESSIVE:
            first, last, bits = 0, 63, 0
        if bits % 16 == 0:  # the scan that gives these coefficients their last bit (G.1.1.1)
            missing -= {(name, index) for name in names for index in range(first, last + 1)}
        scan = data[segment.end : following.start].rstrip(b"\xff")
        if interval and (len(_RESTART.findall(scan)) + 1) * interval < _units(pixels, sampling, names):
            raise damaged()
        if header.marker != _PROGRESSIVE and _LOST_SECTOR in scan and not _zeros_are_flat(segments):
            scan, zeroed = scan[: scan.index(_LOST_SECTOR) + 8], True
        ends.append(segment.end + len(scan))
    if missing or ((zeroed or len(ends) > 1 or _ends_in_grey(pixels)) and _reads_past(data, ends, pixels)):
        raise damaged()


def _units(pixels: Counts, sampling: Sampling, names: bytes) -> int:
    """The minimum coded units in a scan of these components (A.2)."""
    largest = np.max(list(sampling.values()), axis=0)
    factors = np.array(sampling.get(names[0], (1, 1)) if len(names) == 1 else (1, 1))
    return int(np.ceil(factors * pixels.shape[1::-1] / (8 * largest)).prod())


def _zeros_are_flat(segments: list[Segment]) -> bool:
    """Whether zero bits can spell a plain area: only if each AC table's first code ends the block."""
    return all(
        first == 0 for segment in segments if segment.marker == DHT for first in _first_ac(segment.payload)
    )


def _first_ac(tables: bytes) -> Iterator[int]:
    while len(tables) > 17:
        if tables[0] >> 4:
            yield tables[17]
        tables = tables[17 + sum(tables[1:17]) :]


def _ends_in_grey(pixels: Counts) -> bool:
    """Luma alone, since chroma is interpolated from the blocks before."""
    corner = np.resize(pixels[-1, -1], 3)
    return bool(abs(corner @ (0.299, 0.587, 0.114) - 128) < 2)


def _reads_past(data: bytes, ends: list[int], pixels: Counts) -> bool:
    """A decoder skips bytes that follow a whole scan, so they change the picture only after a short one."""
    parts = [data[start:stop] for start, stop in pairwise([0, *ends, len(data)])]
    return not np.array_equal(imagecodecs.jpeg8_decode(_FILLER.join(parts)), pixels)
