"""Maker notes: reading them, and writing one anew that holds only what identifies the lens.

Most makers name a lens by a number, which each editor looks up in tables of its own. A whole note cannot be
carried: it holds offsets into its file, a preview of the source, and levels that developers would apply.
"""

import struct
from dataclasses import dataclass, field, replace
from functools import partial

from frenet.formats.names import T
from frenet.formats.tags import UNDEFINED, Directory, Tag, lay_out, parse

OLYMPUS_EQUIPMENT, OLYMPUS_PROCESSING = 0x2010, 0x2040


@dataclass(frozen=True)
class _Layout:
    maker: str
    header: bytes = b""
    """What precedes the directory, with `??` for the mark of the byte order."""
    base: int | None = None
    """The place in the note that its offsets count from, or None for the start of the TIFF structure."""


_HEADED = {
    b"Nikon\0\2": _Layout("nikon", b"Nikon\0\2\x10\0\0??" + bytes(6), 10),
    b"AOC\0": _Layout("pentax", b"AOC\0??"),
    b"PENTAX \0": _Layout("pentax", b"PENTAX \0??", 0),
    b"OLYMPUS\0": _Layout("olympus", b"OLYMPUS\0??\3\0", 0),
    b"OM SYSTEM\0": _Layout("olympus", b"OM SYSTEM\0\0\0??\4\0", 0),
    b"OLYMP\0": _Layout("olympus", b"OLYMP\0\2\0"),
    b"FUJIFILM": _Layout("fuji", b"FUJIFILM\x0c\0\0\0", 0),
    b"SONY DSC ": _Layout("sony", b"SONY DSC \0\0\0"),
    b"SONY CAM ": _Layout("sony", b"SONY CAM \0\0\0"),
    b"Panasonic\0": _Layout("panasonic", b"Panasonic\0\0\0"),
}
_BARE = ("canon", "nikon", "sony", "minolta", "samsung")
# For each maker: the tags that identify a lens, and those that describe it or are needed to read the first.
_LENS_TAGS: dict[str, tuple[set[int], set[int]]] = {
    "canon": ({0x95}, {0x1, 0x2}),
    "nikon": ({0x98}, {0x1, 0x1D, 0x83, 0x84, 0x8B, 0xA7}),  # 0x1D and 0xA7 are the key to 0x98
    "pentax": ({0x3F, 0x207}, {0x0, 0x5}),
    "olympus": ({OLYMPUS_EQUIPMENT}, set()),
    "fuji": (set(), {0x0, *range(0x1404, 0x1408)}),
    "sony": ({0xB027}, {0xB02A}),
    "minolta": ({0x10C}, {0x0}),
    "samsung": ({0xA003}, {0x1}),
    "panasonic": ({0x51}, {0x52, 0x53}),
}


@dataclass(frozen=True)
class MakerNote:
    tags: Directory = field(default_factory=Directory)
    layout: _Layout = _Layout("")

    @property
    def maker(self) -> str:
        return self.layout.maker

    @property
    def identifies_lens(self) -> bool:
        return bool(self.maker and _LENS_TAGS[self.maker][0] & {*self.tags.tags, *self.tags.children})

    def lens_specification(self) -> list[float]:
        """The shortest and the longest focal length, and the widest aperture at each. 0 is not known."""
        if self.maker == "nikon":
            return self.tags.numbers(0x84).tolist()
        if self.maker == "fuji":
            return [float(self.tags.numbers(code, 0)[0]) for code in range(0x1404, 0x1408)]
        if self.maker == "canon" and len(settings := self.tags.numbers(0x1)) > 25:
            longest, shortest, units = settings[23:26].tolist()
            return [shortest / (units or 1), longest / (units or 1), 0, 0]
        return []

    def of_lens(self) -> Tag | None:
        """A MakerNote tag that holds the lens's part of this note."""
        if not self.maker:
            return None
        wanted = set.union(*_LENS_TAGS[self.maker])
        kept = Directory(
            {code: value for code, value in self.tags.tags.items() if code in wanted},
            {
                code: found[:1]
                for code, found in self.tags.children.items()
                if code in wanted and found[0].tags
            },
            order=self.tags.order,
        )
        if not (kept.tags or kept.children):
            return None
        write = partial(_write, kept, self.layout)
        return Tag(UNDEFINED, write(0, kept.order), placed=write)


def canon(tags: Directory) -> MakerNote:
    return MakerNote(tags, _Layout("canon"))


def read(block: bytes, root: Directory) -> MakerNote:
    """The note of the TIFF structure `block`, whose first directory is `root`. Empty if not understood."""
    found, make = root.child(T.Exif).tags.get(T.MakerNote), root.text(T.Make).lower()
    if found is not None:
        return _parse(block, found.at, found.order, make)
    private = root.data(T.DNGPrivateData)
    if private.startswith(b"Adobe\0MakN"):  # its length, its byte order and its offset in the original follow
        at = int.from_bytes(private[16:20])
        order = "<" if private[14:16] == b"II" else ">"
        return _parse(bytes(at) + private[20:], at, order, make) if at < 1 << 26 else MakerNote()
    return _parse(private, 0, root.order, "")


def _parse(block: bytes, at: int, order: str, make: str) -> MakerNote:
    bare = next((_Layout(maker) for maker in _BARE if maker in make), None)
    layout = next((each for start, each in _HEADED.items() if block.startswith(start, at)), bare)
    if layout is None or len(block) < at + len(layout.header) + 16:
        return MakerNote()
    start = at + len(layout.header)
    if (mark := layout.header.find(b"??")) >= 0:
        order = {b"II": "<", b"MM": ">"}.get(block[at + mark : at + mark + 2], order)
    elif layout.maker == "fuji":
        order = "<"
    if layout.base is not None:
        block, start = block[at + layout.base : at + (1 << 22)], len(layout.header) - layout.base
    pointers = (OLYMPUS_EQUIPMENT, OLYMPUS_PROCESSING) if layout.maker == "olympus" else ()
    tags = parse(block, start, order=order, pointers=pointers)
    # A short note of Sony's that has no header is taken for its oldest kind.
    return MakerNote(tags, _HEADED[b"SONY DSC "] if layout.maker == "sony" else layout)


def _write(tags: Directory, layout: _Layout, at: int, order: str) -> bytes:
    """The note as it must be at the offset `at` of a file with this byte order."""
    if layout.maker in ("nikon", "fuji") and layout.header:  # Exiv2 heeds no other maker's mark of the order
        order = tags.order
    header = layout.header.replace(b"??", b"II" if order == "<" else b"MM")
    if layout.base:  # Nikon's ends in a TIFF header of its own
        header = header[:-6] + struct.pack(order + "HI", 42, 8)
    start = len(header) + (at if layout.base is None else -layout.base)
    return header + b"".join(lay_out(replace(tags, order=order), start))
