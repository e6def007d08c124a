"""HEIC. The optional pillow-heif codes the main picture, and everything beside it stays in its file."""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from frenet.errors import FrenetError
from frenet.formats import heif_layout, provenance
from frenet.formats.boxes import Box
from frenet.formats.data import Data
from frenet.formats.developing import turn
from frenet.formats.faults import check_size
from frenet.formats.heif_items import XMP_TYPE, Heif, Item, Property, Reference
from frenet.formats.metadata import PictureMetadata
from frenet.formats.picture import Picture, to_frame
from frenet.formats.profiles import is_hdr, profile_of
from frenet.frame import RgbFrame

_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")  # XMP part 3, for ISO base media files
_QUALITY = 90
_UNDONE_BY = {6: 8, 8: 6}  # every other orientation undoes itself
_TURNS = (b"irot", b"imir")
_OF_CODING = (
    b"hvcC",
    b"lhvC",
    b"avcC",
    b"av1C",
    b"oinf",
    b"tols",
    b"lsel",
    b"ispe",
    b"pixi",
    b"clap",
    b"colr",
)
_NCLX = ("color_primaries", "transfer_characteristics", "matrix_coefficients", "full_range_flag")
_UNSPECIFIED, _BT_601, _BT_2020 = 2, 6, 9  # ITU-T H.273


def _library() -> Any:
    try:
        import pillow_heif
    except ImportError:
        raise FrenetError('HEIC needs an extra; install it with: pip install "frenet-deblur[heic]"') from None
    return pillow_heif


def read_xmp(data: Data) -> bytes:
    file = Heif(data)
    appended = [data[box.body + len(_XMP_BOX) : box.stop] for box in _appended_records(file)]
    return appended[-1] if appended else _item_xmp(file)


def picture_data(data: Data) -> Iterator[bytes]:
    file = Heif(data)
    yield bytes([_orientation(file.items[file.primary].properties)])
    yield from file.items[file.primary].bodies(b"clap")
    yield from map(file.content, file.made_of(file.primary))


def read(data: Data) -> RgbFrame:
    file = Heif(encoded := data[:])
    decoded = _library().open_heif(encoded, convert_hdr_to_8bit=False)
    check_size(*decoded.size[::-1])
    icc, nclx = _colour(file)
    cicp = (nclx[0], nclx[1]) if nclx else None
    samples = np.atleast_3d(np.asarray(decoded))
    if cicp and (not icc or is_hdr(cicp)):
        icc = profile_of(cicp, grey=samples.shape[2] < 3)
    exif = (decoded.info.get("exif") or b"").removeprefix(b"Exif\0\0")
    metadata = PictureMetadata(
        kind="HEIC", exif=exif, xmp=_item_xmp(file), icc=icc, cicp=cicp, encoded=encoded
    )
    # libheif turns the pixels upright. Turned back, they lie as the gain map and the depth map do.
    orientation = _orientation(file.items[file.primary].properties)
    frame = to_frame(turn(samples, _UNDONE_BY.get(orientation, orientation)).copy(), metadata)
    return replace(frame, orientation=orientation)


def encode(picture: Picture) -> list[bytes]:
    if picture.whole:
        file = Heif(picture.original)
        if not picture.untouched:
            _graft(Heif(_compress(picture)), file)
    else:
        file = Heif(_compress(picture))
        if picture.original:
            source = Heif(picture.original)
            file.items[file.primary].properties[:0] = _descriptions(source.items[source.primary])
    turned = _orientation(file.items[file.primary].properties) != picture.frame.orientation
    if turned:
        beside = (*file.referring(b"auxl", file.primary), *file.referring(b"thmb", file.primary))
        _set_orientation(
            [file.items[number] for number in (file.primary, *beside)], picture.frame.orientation
        )
    if picture.exif and (turned or not picture.untouched):
        _describe(file, Item(b"Exif", flags=1, content=(6).to_bytes(4) + b"Exif\0\0" + picture.exif))
    if picture.xmp:
        _describe(file, Item(b"mime", b"\0" + XMP_TYPE, flags=1, content=picture.xmp))
    return heif_layout.serialise(file, without=_appended_records(file))


def _item_xmp(file: Heif) -> bytes:
    number = file.metadata(b"mime")
    return b"" if number is None else file.content(number)


def _appended_records(file: Heif) -> list[Box]:
    """Version 1 of the record has a box of its own in a file whose pixels did not change."""
    named = (box for box in file.boxes if file.data[box.start + 4 : box.body + 16] == b"uuid" + _XMP_BOX)
    return [box for box in named if provenance.find(file.data[box.body : box.stop])]


def _colour(file: Heif) -> tuple[bytes, tuple[int, ...] | None]:
    """The main picture's profile and its `_NCLX` values. A grid may leave them to its tiles."""
    bodies = [body for number in file.made_of(file.primary) for body in file.items[number].bodies(b"colr")]
    icc = next((body[4:] for body in bodies if body.startswith((b"prof", b"rICC"))), b"")
    coded = next((struct.unpack_from(">HHHB", body, 4) for body in bodies if body.startswith(b"nclx")), None)
    return icc, coded and (*coded[:3], coded[3] >> 7)


def _orientation(properties: list[Property]) -> int:
    """What the turns and mirrorings of an item come to, as EXIF numbers it (6.5.10, 6.5.12)."""
    shown = stored = np.arange(6, dtype=np.uint8).reshape(2, 3, 1)
    for found in properties:
        if found.name in _TURNS:
            shown = (
                np.rot90(shown, found.body[0]) if found.name == b"irot" else np.flip(shown, found.body[0] % 2)
            )
    return next(number for number in range(1, 9) if np.array_equal(turn(stored, number), shown))


def _set_orientation(items: list[Item], orientation: int) -> None:
    mirrorings: list[list[Property]] = [[], [Property(b"imir", b"\1", essential=True)]]
    rotations = [[Property(b"irot", bytes([angle]), essential=True)] for angle in range(4)]
    choices = (rotation + mirroring for mirroring, rotation in product(mirrorings, rotations))
    turns = next(choice for choice in choices if _orientation(choice) == orientation)
    for item in items:
        item.properties = [found for found in item.properties if found.name not in _TURNS] + turns


def _describe(file: Heif, item: Item) -> None:
    number = file.metadata(item.kind)
    if number is None:
        number = file.unused_number()
        file.references.append(Reference(b"cdsc", number, (file.primary,)))
    file.put(number, item)


def _compress(picture: Picture) -> bytes:
    """A file of the pixels alone, unturned, and coded as the source's were."""
    library, samples, file = _library(), picture.samples(), io.BytesIO()
    icc, cicp, options, premultiplied = picture.source.icc, picture.source.cicp, {}, False
    nclx: tuple[int, ...] | None = None
    if picture.original:
        old = library.open_heif(picture.original, convert_hdr_to_8bit=False)
        carried = ("icc_profile_type", "bit_depth", "chroma", "tiling", *["thumbnails"] * picture.whole)
        options = {key: old.info[key] for key in carried if key in old.info}
        (icc, nclx), premultiplied = _colour(Heif(picture.original)), old.premultiplied_alpha
    elif cicp and is_hdr(cicp):
        icc, nclx = b"", (*cicp, _BT_2020, 1)
    if icc and not nclx:  # the encoder would otherwise state sRGB beside the profile
        nclx = (_UNSPECIFIED, _UNSPECIFIED, _BT_601, 1)
    mode = ("L", "LA", "RGB", "RGBa" if premultiplied else "RGBA")[samples.shape[2] - 1]
    library.encode(
        mode + (";16" if samples.itemsize == 2 else ""),
        picture.frame.size[::-1],
        samples.tobytes(),
        file,
        quality=_QUALITY,
        icc_profile=icc or None,
        nclx_profile=nclx and dict(zip(_NCLX, nclx, strict=True)),
        enc_params={"preset": "fast"},
        **options,
    )
    return file.getvalue()


def _descriptions(item: Item) -> list[Property]:
    """The properties that hold however the picture is coded, such as its light levels."""
    return [found for found in item.properties if found.name not in (*_OF_CODING, *_TURNS)]


def _graft(new: Heif, file: Heif) -> None:
    """Put the picture of `new` and its thumbnails under the old ones' numbers, so that references hold."""
    old = file.items[file.primary]
    if old.kind == b"iovl":  # an overlay's layers are pictures in their own right
        file.unlink({b"dimg"}, {file.primary})
    thumbnails = (found.referring(b"thmb", found.primary) for found in (new, file))
    numbers = dict(zip(*thumbnails, strict=False)) | {new.primary: file.primary}
    stale, replaced = set(file.renderings()), set(numbers.values())
    file.unlink({b"dimg", b"thmb"}, replaced)
    shared = file.made_of(*(file.items.keys() - stale))  # a tile may also be a part of another picture
    file.delete(stale.difference(replaced, shared))
    for number, item in new.items.items():
        numbers[number] = numbers.get(number) or file.unused_number()
        file.put(numbers[number], replace(item, content=new.content(number)))
    file.references += [
        Reference(link.kind, numbers[link.source], tuple(map(numbers.__getitem__, link.targets)))
        for link in new.references
    ]
    main = file.items[file.primary]
    main.properties[:0] = _descriptions(old)
    shown = [numbers[n] for kind in (b"auxl", b"thmb") for n in new.referring(kind, new.primary)]
    _set_orientation([main, *(file.items[number] for number in shown)], _orientation(old.properties))
