"""A HEIF file with changed items. All else stays, byte for byte, and whatever points to it is moved along."""

import struct
from collections.abc import Iterator
from itertools import accumulate

from frenet.formats import trailers
from frenet.formats.boxes import Box, Edit, edited, moved, pack, resized, track_offsets
from frenet.formats.heif_items import Heif, Item, Location, Property


def serialise(file: Heif, without: list[Box]) -> list[bytes]:
    """New content goes to the end of the first `mdat` box, and so stays before a motion photo's video."""
    data, meta = file.data[:], file.meta
    fresh = {number: item.content for number, item in file.items.items() if isinstance(item.content, bytes)}
    added, stores = b"".join(fresh.values()), [box for box in file.boxes if box.name == b"mdat"]
    tracks = list(track_offsets(data))
    # A track may show the old picture's bytes as one of its frames.
    cuts = [] if tracks else list(_freed(file, stores))
    edits = [*cuts, *(Edit(box.start, box.stop) for box in without)]
    for box in stores:
        freed = sum(cut.growth for cut in cuts if box.body <= cut.start < box.stop)
        edits.append(resized(box, freed + len(added) * (box is stores[0])))
    end = (stores[0] if stores else meta).stop
    edits.append(Edit(end, end, added if stores else pack(b"mdat", added)))

    def new_meta(edits: list[Edit]) -> Edit:
        first = moved(end, edits) - len(added)
        starts = dict(zip(fresh, accumulate(map(len, fresh.values()), initial=first), strict=False))
        return Edit(meta.start, meta.stop, _meta(file, starts, edits))

    edits.append(new_meta([*edits, new_meta(edits)]))  # its size does not depend on the offsets in it
    pointers = [
        Edit(at.start, at.stop, moved(int.from_bytes(data[at]), edits).to_bytes(at.stop - at.start))
        for at in (*tracks, *trailers.video_pointers(data))
        if not any(edit.start < at.stop and at.start < edit.stop for edit in edits)
    ]
    return edited(data, edits + pointers)


def _freed(file: Heif, stores: list[Box]) -> Iterator[Edit]:
    """The bytes of dropped items that no other item shares."""
    used = [span for item in file.items.values() for span in _spans(item.content)]
    for start, stop in sorted(span for location in file.dropped for span in _spans(location)):
        shared = any(start < other_stop and other_start < stop for other_start, other_stop in used)
        if start < stop and not shared and any(box.body <= start and stop <= box.stop for box in stores):
            used.append((start, stop))
            yield Edit(start, stop)


def _spans(content: Location | bytes | None) -> list[tuple[int, int]]:
    if not isinstance(content, Location) or content.method or content.file:
        return []
    return [(at, at + length) for _, at, length in content.extents]


def _meta(file: Heif, starts: dict[int, int], edits: list[Edit]) -> bytes:
    size = 4 if max([*file.items, *file.group_properties]) > 0xFFFF else 2
    version = bytes([size // 4, 0, 0, 0])
    links = [
        pack(
            link.kind,
            link.source.to_bytes(size),
            len(link.targets).to_bytes(2),
            *(n.to_bytes(size) for n in link.targets),
        )
        for link in file.references
    ]
    described = {number: item.properties for number, item in file.items.items() if item.properties}
    new = {
        b"iinf": [
            version,
            len(file.items).to_bytes(size),
            *(_infe(*entry, size) for entry in file.items.items()),
        ],
        b"iloc": _iloc(file, starts, edits, size),
        b"iref": [version, *links],
        b"iprp": _iprp(described | file.group_properties, size),
    }
    groups = {b"grpl": [pack(*group) for group in file.groups]}
    parts = [pack(name, *(new | groups).get(name, [body])) for name, body in file.parts]
    parts += [pack(name, *body) for name, body in new.items() if name not in dict(file.parts)]
    return pack(b"meta", bytes(4), *parts)


def _infe(number: int, item: Item, size: int) -> bytes:
    head = bytes([2 + size // 4]) + item.flags.to_bytes(3) + number.to_bytes(size)
    return pack(b"infe", head, item.protection.to_bytes(2), item.kind, item.details)


def _iloc(file: Heif, starts: dict[int, int], edits: list[Edit], size: int) -> list[bytes]:
    locations = {}
    for number, item in file.items.items():
        if isinstance(item.content, bytes):
            locations[number] = Location(0, 0, [(0, starts[number], len(item.content))])
        elif spans := _spans(item.content):
            locations[number] = Location(0, 0, [(0, moved(at, edits), stop - at) for at, stop in spans])
        elif item.content:
            locations[number] = item.content
    indexed = any(location.method == 2 for location in locations.values())
    parts = [bytes([1 + size // 4, 0, 0, 0, 0x44, 4 * indexed]), len(locations).to_bytes(size)]
    for number, location in locations.items():
        parts += [
            number.to_bytes(size),
            struct.pack(">HHH", location.method, location.file, len(location.extents)),
        ]
        parts += [value.to_bytes(4) for extent in location.extents for value in extent[not indexed :]]
    return parts


def _iprp(properties: dict[int, list[Property]], size: int) -> list[bytes]:
    listed = dict.fromkeys(found for of_item in properties.values() for found in of_item)
    places, width = {found: at for at, found in enumerate(listed, 1)}, 1 if len(listed) < 128 else 2
    entries = [bytes([size // 4, 0, 0, width - 1]), len(properties).to_bytes(4)]
    for number, of_item in sorted(properties.items()):
        entries += [number.to_bytes(size), bytes([len(of_item)])]
        entries += [(found.essential << 8 * width - 1 | places[found]).to_bytes(width) for found in of_item]
    return [pack(b"ipco", *(pack(found.name, found.body) for found in listed)), pack(b"ipma", *entries)]
