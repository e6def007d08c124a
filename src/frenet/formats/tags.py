"""TIFF directories: the structure that DNG, TIFF and EXIF share (TIFF 6.0, section 2).

Values stay as bytes, so that a tag which we do not understand is carried over exactly.
"""

import struct
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frenet.errors import FrenetError
from frenet.formats.data import Data
from frenet.formats.faults import damaged
from frenet.formats.names import CFA, LINEAR_RAW, T

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, SRATIONAL = 1, 2, 3, 4, 5, 7, 10
_IFD = 13
_DTYPES = {1: "u1", 2: "u1", 3: "u2", 4: "u4", 5: "u4", 6: "i1", 7: "u1", 8: "i2", 9: "i4", 10: "i4"}
_DTYPES |= {11: "f4", 12: "f8", 13: "u4", 16: "u8", 17: "i8", 18: "u8"}
_SIZES = {
    kind: int(dtype[1]) * (2 if kind in (RATIONAL, SRATIONAL) else 1) for kind, dtype in _DTYPES.items()
}
_POINTERS = (T.SubIFDs, T.Exif, T.GPS, T.Interoperability)
_MOST_DIRECTORIES = 64


@dataclass(frozen=True)
class Tag:
    kind: int
    data: bytes
    order: str = "<"
    at: int = field(default=0, compare=False)
    """Where the value lay in the bytes that it was read from."""
    placed: Callable[[int, str], bytes] | None = field(default=None, compare=False)
    """For a value that holds offsets: its bytes, given its own offset and the file's byte order."""

    def array(self) -> NDArray:
        return np.frombuffer(self.data, self.order + _DTYPES[self.kind])


def tag(kind: int, values: ArrayLike) -> Tag:
    """A tag of numbers."""
    numbers = np.ravel(values)
    if kind in (RATIONAL, SRATIONAL):
        ratios = [Fraction(float(x)).limit_denominator(int(min(1e6, 2e9 / (abs(x) + 1)))) for x in numbers]
        numbers = np.ravel([(ratio.numerator, ratio.denominator) for ratio in ratios])
    return Tag(kind, numbers.astype("<" + _DTYPES[kind]).tobytes())


def text(value: str) -> Tag:
    return Tag(ASCII, value.encode(errors="replace") + b"\0")


@dataclass
class Directory:
    tags: dict[int, Tag] = field(default_factory=dict)
    children: dict[int, list["Directory"]] = field(default_factory=dict)
    blocks: list[bytes] = field(default_factory=list)
    """The tiles or strips to be written."""
    order: str = "<"
    following: int = 0
    """The offset of the next directory in the source, or 0."""
    whole: bool = True
    """False if some value lay beyond the end of the source."""

    @property
    def holds_sensor_data(self) -> bool:
        return self.integer(T.Photometric) in (CFA, LINEAR_RAW)

    def numbers(self, code: int, default: ArrayLike = ()) -> NDArray[np.float64]:
        """A tag's values, with 0 for those that are undefined."""
        found = self.tags.get(code)
        if found is None or not found.data:
            return np.ravel(default).astype(np.float64)
        with np.errstate(all="ignore"):
            values = found.array().astype(np.float64)
            if found.kind in (RATIONAL, SRATIONAL):
                values = values[::2] / values[1::2]
        return np.nan_to_num(values, posinf=0, neginf=0)

    def integer(self, code: int, default: int = 0) -> int:
        return int(self.numbers(code, default)[0])

    def data(self, code: int) -> bytes:
        return self.tags[code].data if code in self.tags else b""

    def text(self, code: int) -> str:
        return self.data(code).split(b"\0")[0].decode(errors="replace").strip()

    def child(self, code: int) -> "Directory":
        return (self.children.get(code) or [Directory()])[0]

    def without(self, codes: Collection[int]) -> "Directory":
        """A copy that lacks these tags at every depth."""
        return Directory(
            {code: value for code, value in self.tags.items() if code not in codes},
            {
                code: [c.without(codes) for c in found]
                for code, found in self.children.items()
                if code not in codes
            },
            self.blocks,
            self.order,
        )

    def extents(self) -> list[slice]:
        """Where this image's tiles or strips lie in the source."""
        offsets, lengths = (self.numbers(code) for code in self._block_tags())
        return [slice(int(at), int(at + length)) for at, length in zip(offsets, lengths, strict=False)]

    def _block_tags(self) -> tuple[int, int]:
        tiled = T.TileWidth in self.tags and T.StripOffsets not in self.tags
        return (T.TileOffsets, T.TileByteCounts) if tiled else (T.StripOffsets, T.StripByteCounts)


def parse(
    data: Data, offset: int | None = None, *, order: str = "", pointers: Collection[int] = _POINTERS
) -> Directory:
    """The first directory of a TIFF structure, or the one at `offset`, with those that it points to.

    With an `order`, the data need not begin with a TIFF header.
    """
    big = False
    if not order:
        if len(data) < 16 or data[:2] not in (b"II", b"MM"):
            raise damaged()
        order = "<" if data[:2] == b"II" else ">"
        big = struct.unpack(order + "H", data[2:4])[0] == 43
    counter, word = (struct.Struct(order + code) for code in ("QQ" if big else "HI"))
    entry = struct.Struct(order + ("HHQQ" if big else "HHII"))
    visited: set[int] = set()
    budget = 2 * len(data)  # values that overlap must not multiply the memory needed

    def fields(layout: struct.Struct, at: int) -> tuple[int, ...]:
        return layout.unpack(data[at : at + layout.size])

    def directory(start: int) -> Directory:
        nonlocal budget
        if (
            start in visited
            or len(visited) >= _MOST_DIRECTORIES
            or not 8 <= start <= len(data) - counter.size
        ):
            return Directory(order=order, whole=False)
        visited.add(start)
        first = start + counter.size
        end = first + fields(counter, start)[0] * entry.size
        found = Directory(order=order, whole=end <= len(data))
        for at in range(first, min(end, len(data) - entry.size + 1), entry.size):
            code, kind, count, pointer = fields(entry, at)
            size = count * _SIZES.get(kind, 0)
            where = pointer if size > word.size else at + entry.size - word.size
            if where + size > len(data) or size > budget:
                found.whole = False
            elif size:
                budget -= size
                found.tags[code] = Tag(kind, data[where : where + size], order, where)
        for code in found.tags.keys() & pointers:
            # Old maker notes hold the directory itself in place of a pointer to it.
            inline = found.tags[code].kind == UNDEFINED and len(found.data(code)) > word.size
            starts = [found.tags[code].at] if inline else found.numbers(code)[:_MOST_DIRECTORIES].tolist()
            found.children[code] = [directory(int(at)) for at in starts]
        # Any other pointer, and BigTIFF's own types, would be wrong in the file that we write.
        found.tags = {c: t for c, t in found.tags.items() if c not in pointers and _portable(c, t)}
        if end + word.size <= len(data):
            found.following = fields(word, end)[0]
        return found

    return directory(fields(word, word.size)[0] if offset is None else offset)


def _portable(code: int, value: Tag) -> bool:
    return value.kind < 13 or (value.kind == 16 and code <= T.TileByteCounts)


def pages(data: Data) -> list[Directory]:
    """The chain of top-level directories."""
    found = [parse(data)]
    while found[-1].following and len(found) < _MOST_DIRECTORIES:
        found.append(parse(data, found[-1].following))
    return found


def images(data: Data) -> list[Directory]:
    """Every page, each followed by the images below it."""
    return [image for page in pages(data) for image in (page, *page.children.get(T.SubIFDs, ()))]


def serialise(root: Directory) -> list[bytes]:
    """The pieces of a TIFF file, in the root's byte order, on which some opaque values depend."""
    mark = b"II" if root.order == "<" else b"MM"
    return [mark + struct.pack(root.order + "HI", 42, 8), *lay_out(root, 8)]


def lay_out(root: Directory, position: int) -> list[bytes]:
    """A directory, followed by all that it points to, for the offset `position`."""
    order, pieces = root.order, list[bytes]()

    def place(data: bytes) -> int:
        nonlocal position
        start, position = position, position + len(data) + len(data) % 2
        if position >= 1 << 32:
            raise FrenetError("the result would pass the 4 GB that its format can hold; crop the photo first")
        pieces.extend((data, b"\0") if len(data) % 2 else (data,))
        return start

    def directory(source: Directory) -> int:
        tags = dict(source.tags)
        below = {code: [child for child in found if child.tags] for code, found in source.children.items()}
        below = {code: children for code, children in below.items() if children}
        count = len({*tags, *below, *(source._block_tags() if source.blocks else ())})
        index, start = len(pieces), place(bytes(6 + 12 * count))
        for code, children in below.items():
            tags[code] = tag(LONG if code in _POINTERS else _IFD, [directory(child) for child in children])
        if source.blocks:
            offsets_code, lengths_code = source._block_tags()
            tags[offsets_code] = tag(LONG, [place(block) for block in source.blocks])
            tags[lengths_code] = tag(LONG, [len(block) for block in source.blocks])
        entries = []
        for code, value in sorted(tags.items()):
            data = value.data if value.order == order else value.array().byteswap().tobytes()
            data = value.placed(position, order) if value.placed else data
            inline = data.ljust(4, b"\0") if len(data) <= 4 else struct.pack(order + "I", place(data))
            entries.append(
                struct.pack(order + "HHI", code, value.kind, len(data) // _SIZES[value.kind]) + inline
            )
        pieces[index] = struct.pack(order + "H", count) + b"".join(entries) + bytes(4)
        return start

    directory(root)
    return pieces


def image_tags(shape: Iterable[int], bits: int, photometric: int, compression: int) -> dict[int, Tag]:
    """The tags that every image of height × width × samples needs."""
    height, width, samples = shape
    return {
        T.NewSubfileType: tag(LONG, 0),
        T.ImageWidth: tag(LONG, width),
        T.ImageLength: tag(LONG, height),
        T.BitsPerSample: tag(SHORT, [bits] * samples),
        T.Compression: tag(SHORT, compression),
        T.Photometric: tag(SHORT, photometric),
        T.SamplesPerPixel: tag(SHORT, samples),
        T.PlanarConfiguration: tag(SHORT, 1),
    }
