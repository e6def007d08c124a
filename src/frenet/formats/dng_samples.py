"""A DNG's stored samples, from whichever decoder reads their compression rightly."""

import io

import imagecodecs
import numpy as np

from frenet.formats import flash, libraw
from frenet.formats.faults import damaged
from frenet.formats.names import T
from frenet.formats.tags import Directory
from frenet.frame import Counts
from frenet.parallel import in_parallel

JPEG_XL = 52546
_LOSSY_JPEG, _FLOAT = 34892, 3


def decode(data: bytes, raw: Directory, shape: tuple[int, int, int]) -> Counts:
    """The whole buffer, with any linearization table applied."""
    if raw.integer(T.Compression) == JPEG_XL:  # flashraw scales a lossy stream by its intensity target
        buffer = _unstored(_jpeg_xl(data, raw, shape), raw)
    elif (found := flash.decode(data)) is not None and found.size == np.prod(shape):
        buffer = found
    elif raw.integer(T.Compression) == _LOSSY_JPEG or raw.integer(T.SampleFormat) == _FLOAT:
        buffer = _unstored(_as_tiff(data, raw).reshape(shape), raw)  # LibRaw would rescale these
    else:
        with libraw.opened(data) as file:
            buffer = np.atleast_3d(file.raw_image)[..., : shape[2]].copy()
    if buffer.dtype.kind == "f":
        np.nan_to_num(buffer, copy=False, posinf=0, neginf=0)
    return buffer.reshape(shape)


def _unstored(samples: Counts, raw: Directory) -> Counts:
    """Samples in their true order (DNG 1.7, RowInterleaveFactor) and on a linear scale."""
    for axis, code in enumerate((T.RowInterleaveFactor, T.ColumnInterleaveFactor)):
        if (factor := raw.integer(code, 1)) > 1:
            stored = np.argsort(np.arange(samples.shape[axis]) % factor, kind="stable")
            samples = samples.take(np.argsort(stored), axis)
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    table = raw.numbers(T.LinearizationTable).astype(np.uint16)
    return table.take(samples, mode="clip") if table.size else samples.astype(np.uint16, copy=False)


def _as_tiff(data: bytes, raw: Directory) -> Counts:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as file:
        images = [image for page in file.pages for image in (page, *(page.pages or ()))]
        return {image.dataoffsets[0]: image for image in images}[raw.extents()[0].start].asarray()


def _jpeg_xl(data: bytes, raw: Directory, shape: tuple[int, int, int]) -> Counts:
    height = raw.integer(T.TileLength) or raw.integer(T.RowsPerStrip, shape[0])
    width = raw.integer(T.TileWidth, shape[1])
    planar = raw.integer(T.PlanarConfiguration) == 2
    floating = raw.integer(T.SampleFormat) == _FLOAT
    buffer = np.empty(shape, np.float32 if floating else np.uint16)
    layers = np.split(buffer, shape[2] if planar else 1, axis=2)
    if len(raw.extents()) < len(layers) * -(-shape[0] // height) * -(-shape[1] // width):
        raise damaged()
    places = [
        layer[y : y + height, x : x + width]
        for layer in layers
        for y in range(0, shape[0], height)
        for x in range(0, shape[1], width)
    ]
    top = len(raw.numbers(T.LinearizationTable)) - 1
    if top < 0:
        top = raw.integer(T.WhiteLevel, 2 ** raw.integer(T.BitsPerSample, 16) - 1)

    def fill(job: tuple[Counts, slice]) -> None:
        place, stream = job[0], data[job[1]]
        tile = np.atleast_3d(imagecodecs.jpegxl_decode(stream))[: len(place), : place.shape[1]]
        if not floating:
            full = 1 if tile.dtype.kind == "f" else 2 ** _stream_bits(stream) - 1
            # Adobe's SDK stretches any depth to 16 bits, and Apple's levels count on that. Others' do not.
            if top > full:
                tile = np.rint(tile * np.float32(65535 / full)).clip(0, 65535)
        place[...] = tile.reshape(place.shape)

    in_parallel(fill, list(zip(places, raw.extents(), strict=False)))
    return buffer


def _stream_bits(stream: bytes) -> int:
    """The depth of an integer JPEG XL stream, from its SizeHeader and ImageMetadata (ISO/IEC 18181-1)."""
    at = 0
    while not stream.startswith(b"\xff\x0a", at):  # in a container, go from box to box
        size, name = int.from_bytes(stream[at : at + 4]), stream[at + 4 : at + 8]
        if not name:
            raise damaged()
        at += {b"jxlc": 8, b"jxlp": 12}.get(name, max(size, 8))
    bits = int.from_bytes(stream[at + 2 : at + 34], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def skip_size() -> None:
        small = take(1)
        take(5 if small else (9, 13, 18, 30)[take(2)])
        if not take(3):  # no usual ratio, so the width follows
            take(5 if small else (9, 13, 18, 30)[take(2)])

    skip_size()
    if take(1):  # every field has its default
        return 8
    if take(1):  # an orientation, and perhaps an intrinsic size
        take(3)
        if take(1):
            skip_size()
        if take(2):  # a preview or an animation is no tile
            raise damaged()
    take(1)
    return (8, 10, 12, 0)[take(2)] or take(6) + 1
