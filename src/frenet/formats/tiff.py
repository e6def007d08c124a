"""TIFF pictures: read in any layout by tifffile, and written losslessly with all their tags."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from frenet.formats import exif
from frenet.formats.data import Data
from frenet.formats.faults import check_size, damaged, several, unsupported_colour
from frenet.formats.metadata import PictureMetadata, checksum
from frenet.formats.names import STORAGE, T
from frenet.formats.picture import Picture, to_frame
from frenet.formats.tags import (
    BYTE,
    LONG,
    SHORT,
    UNDEFINED,
    Directory,
    Tag,
    image_tags,
    images,
    pages,
    parse,
    serialise,
    tag,
)
from frenet.frame import Counts, RgbFrame
from frenet.parallel import in_parallel

_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _YCBCR = 0, 1, 2, 3, 6
_OTHER_COLOURS = {5: "CMYK", 8: "Lab", 9: "Lab", 10: "Lab"}
_LAYERS = 37724
_OF_EDITS = (T.ImageWidth, T.ImageLength, T.DefaultCropOrigin, T.DefaultCropSize, T.DefaultUserCrop)
_STRIP_BYTES = 1 << 20

# With no handler of its own, tifffile's remarks on odd files would be printed.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_xmp(data: Data) -> bytes:
    return parse(data).data(T.XMP)


def picture_data(data: Data) -> Iterator[bytes]:
    """Of a DNG too. Previews are left out, since catalogues renew them."""
    found = images(data)
    yield bytes([exif.orientation(found[0])])
    for image in found:
        if not _is_reduced(image):
            yield b"".join(image.numbers(code).astype("<f4").tobytes() for code in _OF_EDITS)
            yield from (data[extent] for extent in image.extents())


def _is_reduced(image: Directory) -> bool:
    return bool(image.integer(T.NewSubfileType) & 1)


def read(path: Path, data: Data) -> RgbFrame:
    import tifffile

    first, *others = pages(data)
    check_size(first.integer(T.ImageLength), first.integer(T.ImageWidth))
    if (
        not first.whole
        or first.integer(T.SamplesPerPixel) > 8
        or any(e.stop > len(data) for e in first.extents())
    ):
        raise damaged()
    if any(T.ImageWidth in page.tags and not _is_reduced(page) for page in others):
        raise several("several pages")
    photometric, bits = first.integer(T.Photometric, _GREY), first.integer(T.BitsPerSample, 1)
    compressed_ycbcr = photometric == _YCBCR and first.integer(T.Compression) == 7
    if photometric > _PALETTE and not compressed_ycbcr:
        raise unsupported_colour(f"a TIFF in {_OTHER_COLOURS.get(photometric, 'this colour space')}")
    if bits > 16 or first.integer(T.SampleFormat, 1) != 1:
        raise unsupported_colour(f"a TIFF of {bits}-bit signed, floating-point or long samples")
    with tifffile.TiffFile(path) as file:
        samples = _samples(file.pages.first, photometric, bits)
    tags = first.without(STORAGE | {T.XMP, T.ICCProfile, T.MakerNote, _LAYERS})
    if T.ExtraSamples in first.tags:
        tags.tags[T.ExtraSamples] = first.tags[T.ExtraSamples]
    below = [
        image for image in first.children.get(T.SubIFDs, ()) if image.extents() and not _is_reduced(image)
    ]
    metadata = PictureMetadata(
        kind="TIFF",
        tags=tags,
        xmp=first.data(T.XMP),
        icc=first.data(T.ICCProfile),
        masks=tuple(replace(image, blocks=[data[extent] for extent in image.extents()]) for image in below),
        layers=first.tags.get(_LAYERS),
    )
    return to_frame(samples, metadata, colours=1 if photometric <= _GREY else 3)


def _samples(page: Any, photometric: int, bits: int) -> Counts:
    samples = page.asarray()
    samples = np.atleast_3d(np.moveaxis(samples, 0, -1) if page.axes.startswith("S") else samples)
    if photometric == _PALETTE:
        return (page.colormap.T >> 8).astype(np.uint8)[samples[..., 0].astype(np.uint16)]
    if bits not in (8, 16):
        dtype, full = (np.uint8, 255) if bits < 8 else (np.uint16, 65535)
        samples = np.rint(np.linspace(0, full, 2**bits)).astype(dtype)[samples.astype(dtype)]
    if photometric == _WHITE_IS_ZERO:
        samples[..., 0] = ~samples[..., 0]
    return samples


def encode(picture: Picture) -> list[bytes]:
    source, samples, colours = picture.source, picture.samples(), picture.frame.pixels.shape[2]
    root = source.tags.without(()) if source.kind == "TIFF" else exif.portable(source.tags)
    step = max(1, _STRIP_BYTES // samples[0].nbytes)

    def compress(top: int) -> bytes:
        rows = samples[top : top + step]
        differences = rows.copy()
        differences[:, 1:] -= rows[:, :-1]  # TIFF 6.0, section 14
        stored = differences.astype(rows.dtype.newbyteorder(root.order), copy=False)  # type: ignore[arg-type]
        return bytes(imagecodecs.deflate_encode(stored.tobytes(), level=1))

    root.blocks = in_parallel(compress, range(0, len(samples), step))
    root.tags |= image_tags(
        samples.shape, 8 * samples.itemsize, _GREY if colours == 1 else _RGB, compression=8
    )
    root.tags |= {
        T.RowsPerStrip: tag(LONG, step),
        T.Predictor: tag(SHORT, 2),
        T.Orientation: tag(SHORT, picture.frame.orientation),
    }
    if extra := samples.shape[2] - colours:
        root.tags.setdefault(T.ExtraSamples, tag(SHORT, [2] * extra))
    if source.masks and picture.frame.size == source.size:
        root.children[T.SubIFDs] = list(source.masks)
    # Photoshop shows the layers and not the picture, so it would hide any change.
    if source.layers and checksum(picture.frame.pixels) == source.checksum:
        root.tags[_LAYERS] = source.layers
    if resources := root.tags.pop(T.Photoshop, None):
        root.tags[T.Photoshop] = Tag(BYTE, exif.without_photoshop_thumbnail(resources.data))
    root.tags |= {T.XMP: Tag(BYTE, picture.xmp), T.ICCProfile: Tag(UNDEFINED, source.icc)}
    root.tags = {code: value for code, value in root.tags.items() if value.data}
    return serialise(root)
