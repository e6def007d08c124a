"""EXIF blocks: what they say, and the few changes that a result needs."""

import struct
from collections.abc import Callable

from frenet.errors import FrenetError
from frenet.formats.names import STORAGE, T
from frenet.formats.tags import LONG, SHORT, UNDEFINED, Directory, Tag, parse, serialise, tag

JPEG_ROOM = 65527
"""The longest block that fits a JPEG segment."""

_DESCRIPTIVE = {T.ImageDescription, T.Make, T.Model, T.Software, T.DateTime, T.Artist, T.Copyright, T.Rating}
_DESCRIPTIVE |= {T.XResolution, T.YResolution, T.ResolutionUnit}
# TIFF/EP, and so DNG, allows these in the first directory. EXIF wants them in its own, some renumbered.
_OF_SHOT = {T.ExposureTime, T.FNumber, 34850, 34852, T.ISO, 34856, *range(34864, 34870), *range(36864, 37387)}
_OF_SHOT |= {37396, 37510, *range(37520, 37523), *range(41483, 41730), *range(41985, 42083)}
_EXIF_NUMBER = {code: code for code in _OF_SHOT} | {37390: 41486, 37391: 41487, 37392: 41488, 37397: 41493}
_EXIF_NUMBER |= {37399: 41495, 50735: T.BodySerialNumber, 50736: T.LensSpecification}


def read_tags(block: bytes) -> Directory:
    """Whatever can be read of a block. Damaged EXIF is no reason to refuse a photo."""
    try:
        return parse(block).without(STORAGE)
    except FrenetError:
        return Directory()


def orientation(tags: Directory) -> int:
    value = tags.integer(T.Orientation)
    return value if 1 <= value <= 8 else 1


def portable(tags: Directory) -> Directory:
    """The tags that hold in a file of any kind: the camera, the exposure, the place, the author."""
    found = tags.without({T.ExifCFAPattern, T.PixelXDimension, T.PixelYDimension, T.SubIFDs})
    details = found.child(T.Exif)
    # A maker note as it came holds offsets into its own file, and often a preview of the source.
    if T.MakerNote in details.tags and not details.tags[T.MakerNote].placed:
        del details.tags[T.MakerNote]
    if strays := {_EXIF_NUMBER[code]: value for code, value in found.tags.items() if code in _EXIF_NUMBER}:
        details.tags = {T.ExifVersion: Tag(UNDEFINED, b"0230"), **strays, **details.tags}
        found.children[T.Exif] = [details]
    found.tags = {code: value for code, value in found.tags.items() if code in _DESCRIPTIVE}
    return found


def build(tags: Directory, turned: int) -> bytes:
    """A block of the portable tags, or nothing if there is nothing to say."""
    root = portable(tags)
    if not (root.tags or root.children) and turned == 1:
        return b""
    root.tags[T.Orientation] = tag(SHORT, turned)
    return b"".join(serialise(root))


def with_orientation(block: bytes, turned: int) -> bytes:
    tags = read_tags(block)
    if orientation(tags) == turned:
        return block
    found = tags.tags.get(T.Orientation)
    if found is None or found.kind != SHORT:
        return build(tags, turned)
    return block[: found.at] + struct.pack(found.order + "H", turned) + block[found.at + 2 :]


def with_thumbnail(block: bytes, make: Callable[[int], bytes]) -> bytes:
    """The block with its thumbnail, if it has one, replaced by `make(quality)`. Nothing else moves."""
    try:
        following = parse(block).following
        second = parse(block, following)
    except FrenetError:
        return block
    result = bytearray(block)
    for strip in second.extents():  # old cameras store it uncompressed; that one is only erased
        result[strip] = bytes(len(result[strip]))
    pointers = [second.tags.get(code) for code in (T.ThumbnailOffset, T.ThumbnailLength)]
    start, length = second.integer(T.ThumbnailOffset), second.integer(T.ThumbnailLength)
    places = [found.at for found in pointers if found and found.kind == LONG]
    if len(places) < 2 or not max(places) + 4 <= start < len(block):
        return bytes(result)
    end = min(start + length, len(block))
    result[start:end] = bytes(end - start)
    last = not any(result[end:])
    room = max(end - start, JPEG_ROOM - (start if last else len(block)))
    thumbnail = next((jpeg for jpeg in map(make, (85, 50, 10)) if len(jpeg) <= room), b"")
    if last:
        del result[start:]
    elif len(thumbnail) > end - start:
        start = len(result)
    result[start : start + len(thumbnail)] = thumbnail
    for at, value in zip(places, (start, len(thumbnail)), strict=True):
        struct.pack_into(second.order + "I", result, at, value)
    return bytes(result)


def without_photoshop_thumbnail(resources: bytes) -> bytes:
    """Photoshop's image resources, which hold IPTC captions and paths, less resources 1033 and 1036."""
    kept, at = [], 0
    while resources[at : at + 4] == b"8BIM" and at + 12 <= len(resources):
        sized = at + 6 + (resources[at + 6] + 2) // 2 * 2
        size = int.from_bytes(resources[sized : sized + 4])
        end = sized + 4 + size + size % 2
        if int.from_bytes(resources[at + 4 : at + 6]) not in (1033, 1036) or end > len(resources) + 1:
            kept.append(resources[at:end])
        at = end
    return b"".join(kept) + resources[at:]
