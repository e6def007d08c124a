"""The items of a HEIF file: its pictures, their tiles, maps and metadata (ISO/IEC 23008-12)."""

from dataclasses import dataclass, field, replace

from frenet.formats.boxes import Box, Fields, boxes, children
from frenet.formats.data import Data
from frenet.formats.faults import damaged

_ALPHA = (b"urn:mpeg:hevc:2015:auxid:1\0", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0")
XMP_TYPE = b"application/rdf+xml\0"


@dataclass(frozen=True)
class Property:
    name: bytes
    body: bytes
    essential: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Location:
    method: int
    """What the extents lie in: 0 for the file, 1 for its `idat` box, 2 for other items."""
    file: int
    """0 for this file."""
    extents: list[tuple[int, int, int]]
    """An index, an offset and a length each."""


@dataclass
class Item:
    kind: bytes
    details: bytes = b"\0"
    """Its name and, for MIME content, its type."""
    flags: int = 0
    protection: int = 0
    properties: list[Property] = field(default_factory=list)
    content: Location | bytes | None = None
    """Where it lies in the file that was read, or its new bytes."""

    def bodies(self, name: bytes) -> list[bytes]:
        return [found.body for found in self.properties if found.name == name]


@dataclass(frozen=True)
class Reference:
    kind: bytes
    source: int
    targets: tuple[int, ...]


class Heif:
    """A file's `meta` box, to be changed. `heif_layout` writes it back."""

    def __init__(self, data: Data) -> None:
        self.data, self.boxes = data, list(boxes(data))
        meta = next((box for box in self.boxes if box.name == b"meta"), None)
        if meta is None:
            raise damaged()
        self.meta: Box = meta
        self.parts = children(data[meta.body : meta.stop], 4)
        part = dict(self.parts)
        self.primary, self.idat = int.from_bytes(part[b"pitm"][4:]), part.get(b"idat", b"")
        self.items = _items(part[b"iinf"])
        for number, location in _locations(part[b"iloc"], len(data), len(self.idat)).items():
            self.items.get(number, Item(b"")).content = location
        self.references = _references(part.get(b"iref", bytes(4)))
        self.groups = children(part.get(b"grpl", b""))
        self.group_properties: dict[int, list[Property]] = {}
        for number, found in _properties(part.get(b"iprp", b"")).items():
            if number in self.items:
                self.items[number].properties = found
            else:
                self.group_properties[number] = found
        self.dropped: list[Location] = []
        """Where the content of deleted and replaced items lay."""

    def content(self, number: int) -> bytes:
        content = self.items[number].content
        if not isinstance(content, Location):
            return content or b""
        source = self.idat if content.method else self.data
        return b"".join(source[at : at + length] for _, at, length in content.extents)

    def referring(self, kind: bytes, target: int) -> list[int]:
        found = (link.source for link in self.references if link.kind == kind and target in link.targets)
        return [number for number in found if number in self.items]

    def made_of(self, *numbers: int) -> list[int]:
        """The items, and those that they are derived from, such as a grid's tiles."""
        found = dict.fromkeys(numbers)
        while True:
            links = (link for link in self.references if link.kind == b"dimg" and link.source in found)
            more = [target for link in links for target in link.targets if target not in found]
            if not more:
                return [number for number in found if number in self.items]
            found |= dict.fromkeys(more)

    def renderings(self) -> list[int]:
        """The items that show the main picture: itself, its thumbnails, their alpha and their tiles."""
        pictures = self.made_of(self.primary, *self.referring(b"thmb", self.primary))
        maps = [number for picture in pictures for number in self.referring(b"auxl", picture)]
        alpha = [
            n for n in maps if any(body[4:].startswith(_ALPHA) for body in self.items[n].bodies(b"auxC"))
        ]
        return self.made_of(*pictures, *alpha)

    def metadata(self, kind: bytes) -> int | None:
        """The main picture's `Exif` item, or its `mime` item of plain XMP."""
        for number in self.referring(b"cdsc", self.primary):
            item = self.items[number]
            plain_xmp = item.details.partition(b"\0")[2].rstrip(b"\0") + b"\0" == XMP_TYPE
            if item.kind == kind and (kind != b"mime" or plain_xmp):
                return number
        return None

    def unused_number(self) -> int:
        groups = (int.from_bytes(body[4:8]) for _, body in self.groups)  # they share the items' numbers
        taken = {*self.items, *groups}
        return next(number for number in range(1, len(taken) + 2) if number not in taken)

    def put(self, number: int, item: Item) -> None:
        self._release(number)
        self.items[number] = item

    def unlink(self, kinds: set[bytes], sources: set[int]) -> None:
        self.references = [
            link for link in self.references if not (link.kind in kinds and link.source in sources)
        ]

    def delete(self, numbers: set[int]) -> None:
        for number in numbers:
            self._release(number)
            del self.items[number]
        links = (
            replace(link, targets=tuple(target for target in link.targets if target not in numbers))
            for link in self.references
        )
        self.references = [link for link in links if link.targets and link.source not in numbers]
        self.groups = [(name, body) for name, body in self.groups if numbers.isdisjoint(_members(body))]

    def _release(self, number: int) -> None:
        if number in self.items and isinstance(content := self.items[number].content, Location):
            self.dropped.append(content)


def _members(group: bytes) -> list[int]:
    fields = Fields(group[8:])
    return [fields.number(4) for _ in range(fields.number(4))]


def _items(iinf: bytes) -> dict[int, Item]:
    items = {}
    for _, body in children(iinf, 8 if iinf[0] else 6):
        fields = Fields(body)
        version, flags = fields.number(1), fields.number(3)
        number, protection = fields.number(4 if version > 2 else 2), fields.number(2)
        items[number] = Item(fields.take(4), fields.rest(), flags, protection)
    return items


def _locations(iloc: bytes, *sizes: int) -> dict[int, Location]:
    """14496-12, 8.11.3. `sizes` are those of the file and of its `idat` box."""
    fields, locations = Fields(iloc), {}
    version, (offset_size, length_size) = fields.take(4)[0], divmod(fields.number(1), 16)
    base_size, index_size = divmod(fields.number(1), 16)
    number_size, index_size = 4 if version > 1 else 2, index_size if version else 0
    for _ in range(fields.number(number_size)):
        number, method = fields.number(number_size), fields.number(2) & 15 if version else 0
        file, base, count, extents = fields.number(2), fields.number(base_size), fields.number(2), []
        for _ in range(count if offset_size or length_size else min(count, 1)):
            index, offset = fields.number(index_size), base + fields.number(offset_size)
            to_the_end = max(0, sizes[method] - offset) if method < 2 and not file else 0
            extents.append((index, offset, fields.number(length_size) or to_the_end))
        locations[number] = Location(method, file, extents)
    return locations


def _references(iref: bytes) -> list[Reference]:
    size, links = 4 if iref[0] else 2, []
    for kind, body in children(iref, 4):
        fields = Fields(body)
        source, count = fields.number(size), fields.number(2)
        links.append(Reference(kind, source, tuple(fields.number(size) for _ in range(count))))
    return links


def _properties(iprp: bytes) -> dict[int, list[Property]]:
    parts, found = children(iprp), {}
    listed = children(dict(parts).get(b"ipco", b""))
    for fields in (Fields(body) for name, body in parts if name == b"ipma"):
        version, size = fields.number(1), 1 + fields.number(3) % 2
        for _ in range(fields.number(4)):
            number = fields.number(4 if version else 2)
            entries = [divmod(fields.number(size), 1 << 8 * size - 1) for _ in range(fields.number(1))]
            found[number] = [Property(*listed[at - 1], bool(essential)) for essential, at in entries if at]
    return found
