"""A camera's own RAW format to frame: pixels and levels from LibRaw, EXIF from flashraw."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import flashraw
import numpy as np

from frenet.errors import FrenetError
from frenet.formats import camera_tags, xtrans
from frenet.formats.colour import Balance, balance_of
from frenet.formats.faults import check_size, damaged, unsupported_sensor
from frenet.formats.metadata import RawMetadata
from frenet.formats.names import T
from frenet.formats.sensor import measured
from frenet.formats.tags import LONG, RATIONAL, Directory, tag
from frenet.frame import BAYER_ORDERS, Counts, Frame, RawFrame, RgbFrame

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


def read(path: Path) -> Frame:
    header = camera_tags.read_header(path)
    if header.kind == "X3F":
        raise unsupported_sensor("a Foveon sensor")
    # LibRaw prints its complaints and then returns what it has, so damage is looked for beforehand.
    decode_strictly(path)
    with open_libraw(path) as raw:
        balance = (1, 1, 1) if header.balanced else balance_of(raw.camera_whitebalance)
        frame = _lower_white(_frame(raw, balance))
        metadata = RawMetadata(
            size=frame.size,
            kind=header.kind or path.suffix[1:].upper(),
            tags=camera_tags.dng_tags(header, raw, path.name),
            xmp=header.xmp,
            sensor=_geometry(raw.sizes),
        )
        return replace(frame, metadata=metadata, orientation=_ORIENTATION_OF_FLIP[raw.sizes.flip % 8])


def decode_strictly(path: Path) -> Counts | None:
    """The whole sensor buffer, or None if flashraw does not know the format. Damage is refused."""
    try:
        # Given a path, flashraw maps it, and a pulled card then ends the process.
        with flashraw.open(path.read_bytes(), max_dimension=1 << 20, max_samples=1 << 40) as file:
            check_size(file.metadata.raw_height, file.metadata.raw_width)
            output = "raw-f32" if file.frame_info.sample_format == "f32" else "raw-u16"
            return file.decode(
                output, backend="simd", crop=False, apply_opcodes=False, corruption_policy="strict"
            ).array
    except flashraw.CorruptFileError:
        raise damaged() from None
    except flashraw.FlashRawError:
        return None


@contextmanager
def open_libraw(path: Path) -> Iterator[Any]:
    """The unpacked file. Its arrays die with the block."""
    import rawpy

    with rawpy.RawPy() as raw:
        try:
            with path.open("rb") as file:  # by name, LibRaw cannot open every path
                raw.open_buffer(file)
            check_size(raw.sizes.raw_height, raw.sizes.raw_width)
            raw.unpack()
        except (rawpy.LibRawFileUnsupportedError, rawpy.NotSupportedError, rawpy.LibRawUnspecifiedError):
            raise FrenetError(
                "this is not a RAW file that LibRaw can decode; if it came from a camera, "
                "convert it with Adobe DNG Converter and use the DNG"
            ) from None
        except rawpy.LibRawError:
            raise damaged() from None
        yield raw


def _frame(raw: Any, balance: Balance | None) -> Frame:
    sizes, white, black = raw.sizes, float(raw.white_level), [float(x) for x in raw.black_level_per_channel]
    if (
        sizes.top_margin + sizes.height > sizes.raw_height
        or sizes.left_margin + sizes.width > sizes.raw_width
    ):
        raise unsupported_sensor("a staggered mosaic (Super CCD)")
    if max(black) >= white:
        raise damaged()
    visible = raw.raw_image_visible
    if visible.ndim == 3 or raw.num_colors == 1:
        count = min(raw.num_colors, 3)
        pixels = np.atleast_3d(visible)[..., :count].copy()
        return measured(RgbFrame(pixels, True, black=tuple(black[:count]), white=(white,) * count), balance)
    side = len(raw.raw_pattern)
    colours = [raw.raw_color(sizes.top_margin + y, sizes.left_margin + x) for y, x in np.ndindex(side, side)]
    pattern = "".join(raw.color_desc.decode()[colour] for colour in colours)
    if pattern in BAYER_ORDERS:
        a, b, c, d = (black[colour] for colour in colours)
        return measured(RawFrame(visible.copy(), pattern, (a, b, c, d), white), balance)
    if side != 6 or not xtrans.is_xtrans(pattern):
        raise xtrans.refusal(pattern)
    frame = xtrans.demosaic(visible, pattern, float(np.mean(black[:3])), white, balance)
    return measured(frame, frame.balance)


def _lower_white(frame: Frame) -> Frame:
    """Bring white down to where the sensor was seen to clip.

    LibRaw's white is often just the largest number that the bits hold. Written into a DNG, it would make
    developers take clipped highlights for real colour, and show them magenta.
    """
    clipped = [
        black + level * (white - black)
        for (black, white), level in zip(frame.levels, frame.clip, strict=True)
    ]
    white = round(float(min(clipped)))
    if white >= frame.levels[0][1]:
        return frame
    saturation = tuple(
        float((c - black) / (white - black)) for c, (black, _) in zip(clipped, frame.levels, strict=True)
    )
    if isinstance(frame, RawFrame):
        return replace(frame, white=white, saturation=saturation)
    return replace(frame, white=(white,) * len(clipped), saturation=saturation)


def _geometry(sizes: Any) -> Directory:
    """The camera's crop and pixel shape, relative to the visible area."""
    sensor = Directory()
    top, left = sizes.crop_top_margin - sizes.top_margin, sizes.crop_left_margin - sizes.left_margin
    if (
        0 <= top < top + sizes.crop_height <= sizes.height
        and 0 <= left < left + sizes.crop_width <= sizes.width
    ):
        sensor.tags[T.DefaultCropOrigin] = tag(LONG, (left, top))
        sensor.tags[T.DefaultCropSize] = tag(LONG, (sizes.crop_width, sizes.crop_height))
    if (aspect := sizes.pixel_aspect) != 1:
        sensor.tags[T.DefaultScale] = tag(RATIONAL, (max(1, aspect), max(1, 1 / aspect)))
    return sensor
