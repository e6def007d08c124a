"""The records of the two RAW containers that are not TIFF and hold what no decoder hands out."""

import struct

from frenet.formats.tags import SHORT, Directory, Tag, parse

_FUJI_SENSOR = 0xF000
_CIFF_HEAPS = (0x28, 0x30)
_CIFF_AS_MAKER_NOTE = {0x102D: 1, 0x1029: 2}  # the camera's settings, and the focal length
_MOST_RECORDS = 2000


def is_raf(data: bytes) -> bool:
    return data.startswith(b"FUJIFILM")


def raf_records(data: bytes) -> dict[int, bytes]:
    """The big-endian records that describe a RAF's sensor data."""
    found, at = {}, int.from_bytes(data[92:96]) + 4
    for _ in range(min(int.from_bytes(data[at - 4 : at]), _MOST_RECORDS)):
        code, end = int.from_bytes(data[at : at + 2]), at + 4 + int.from_bytes(data[at + 2 : at + 4])
        found[code], at = data[at + 4 : end], end
    return found


def raf_sensor(data: bytes) -> Directory:
    """The directory before a RAF's sensor data. The oldest cameras write none."""
    start = int.from_bytes(data[100:104])
    block = data[start : start + (1 << 20)]
    if not block.startswith((b"II*\0", b"MM\0*")) or len(block) < 16:
        return Directory()
    return parse(block, pointers=(_FUJI_SENSOR,)).child(_FUJI_SENSOR)


def raf_exif(data: bytes) -> bytes:
    """The EXIF block of the JPEG in a RAF."""
    start = int.from_bytes(data[84:88])
    return data[start + 12 : start + 65540] if data[start + 6 : start + 12] == b"Exif\0\0" else b""


def is_crw(data: bytes) -> bool:
    return data.startswith(b"II") and data[6:14] == b"HEAPCCDR"


def crw_maker_note(data: bytes) -> Directory:
    """The records of a CRW that Canon's later formats keep, unchanged, in their maker note."""
    note, heaps, budget = (
        Directory(),
        [memoryview(data)[int.from_bytes(data[2:6], "little") :]],
        _MOST_RECORDS,
    )
    while heaps and budget > 0:
        heap = heaps.pop()
        table = heap[int.from_bytes(heap[-4:], "little") :]
        count = min(int.from_bytes(table[:2], "little"), max(0, len(table) - 2) // 10)
        budget -= count + 1
        for code, size, at in struct.iter_unpack("<HII", table[2 : 2 + 10 * count]):
            record = heap[at : at + size]
            if code >> 8 in _CIFF_HEAPS:
                heaps.append(record)
            elif code in _CIFF_AS_MAKER_NOTE and len(record) > 1:
                note.tags[_CIFF_AS_MAKER_NOTE[code]] = Tag(SHORT, bytes(record[: len(record) // 2 * 2]))
    return note
