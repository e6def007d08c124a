"""Boxes of the ISO base media file format (ISO/IEC 14496-12), and changes to a file made of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from frenet.formats.data import Data
from frenet.formats.faults import damaged

_TO_SAMPLE_TABLES = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
_CHUNK_OFFSET_SIZES = {b"stco": 4, b"co64": 8}


@dataclass(frozen=True)
class Box:
    name: bytes
    start: int
    body: int
    stop: int


@dataclass(frozen=True)
class Edit:
    """New bytes in the place of a file's bytes from `start` to `stop`."""

    start: int
    stop: int
    data: bytes = b""

    @property
    def growth(self) -> int:
        return len(self.data) - (self.stop - self.start)


class Fields:
    """Reads a box's numbers in turn."""

    def __init__(self, data: bytes) -> None:
        self._data, self.at = data, 0

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self._data):
            raise damaged()
        return self._data[self.at - size : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def rest(self) -> bytes:
        return self.take(len(self._data) - self.at)


def boxes(data: Data, at: int = 0, stop: int | None = None) -> Iterator[Box]:
    stop = len(data) if stop is None else stop
    while at + 8 <= stop:
        head = data[at : at + 16]
        size, name, body = int.from_bytes(head[:4]), head[4:8], at + 8
        if size == 1:
            size, body = int.from_bytes(head[8:]), at + 16
        end = at + size if size else stop
        if not body <= end <= stop:
            if name in (b"mdat", b"meta"):
                raise damaged()
            return  # some phones append data that is not a box
        yield Box(name, at, body, end)
        at = end


def children(data: bytes, at: int = 0) -> list[tuple[bytes, bytes]]:
    """The name and the body of each box."""
    return [(box.name, data[box.body : box.stop]) for box in boxes(data, at)]


def pack(name: bytes, *parts: bytes) -> bytes:
    return b"".join([(8 + sum(map(len, parts))).to_bytes(4), name, *parts])


def resized(box: Box, growth: int) -> Edit:
    """The box's header, in the form that it had, for a body that grows by so much."""
    size, long = box.stop - box.start + growth, box.body - box.start > 8
    header = (1).to_bytes(4) + box.name + size.to_bytes(8) if long else size.to_bytes(4) + box.name
    return Edit(box.start, box.body, header)


def moved(offset: int, edits: list[Edit]) -> int:
    """Where a byte that no edit touches comes to lie."""
    return offset + sum(edit.growth for edit in edits if edit.stop <= offset)


def edited(data: bytes, edits: list[Edit]) -> list[bytes]:
    pieces, at = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.stop)):
        pieces += [data[at : edit.start], edit.data]
        at = edit.stop
    return [*pieces, data[at:]]


def track_offsets(data: bytes, at: int = 0, stop: int | None = None, depth: int = 0) -> Iterator[slice]:
    """Each number by which a track of the file itself, such as a burst, points to its samples (8.7.5)."""
    for box in boxes(data, at, stop):
        if depth < len(_TO_SAMPLE_TABLES) and box.name == _TO_SAMPLE_TABLES[depth]:
            yield from track_offsets(data, box.body, box.stop, depth + 1)
        elif depth and (size := _CHUNK_OFFSET_SIZES.get(box.name)):
            yield from (slice(at, at + size) for at in range(box.body + 8, box.stop - size + 1, size))
