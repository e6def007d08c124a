"""A camera's own RAW format to frame: pixels and levels from LibRaw, EXIF from flashraw."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from frenet.formats import bad_pixels, camera_tags, flash, lens_corrections, libraw, look, xtrans
from frenet.formats.colour import Balance, balance_of, decode_srgb
from frenet.formats.faults import damaged, unsupported_sensor
from frenet.formats.metadata import RawMetadata
from frenet.formats.names import T
from frenet.formats.sensor import measured, seen_white
from frenet.formats.tags import LONG, RATIONAL, Directory, tag
from frenet.frame import BAYER_ORDERS, Counts, Frame, RawFrame, RgbFrame

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_FUJI_BLACK = 0xF00A


def read(path: Path) -> Frame:
    data = path.read_bytes()
    if data.startswith(b"FOVb"):
        raise unsupported_sensor("a Foveon sensor")
    flash.decode(data)  # for its search for damage
    header = flash.read_header(data)
    with libraw.opened(data) as raw:
        records = camera_tags.read_records(data, header)
        sizes, tags = raw.sizes, camera_tags.dng_tags(header, records, raw, path.name)
        if raw.raw_image_visible.shape[:2] != (sizes.height, sizes.width):
            raise unsupported_sensor("a staggered mosaic (Super CCD)")
        if max(raw.black_level_per_channel) >= raw.white_level:
            raise damaged()
        sensor, make = _geometry(sizes), tags.text(T.Make)
        sensor.tags |= lens_corrections.dng_tags(
            records.directories, records.note, make, _centre(sensor, sizes), sizes.width / sizes.height
        ).tags
        balance = (1, 1, 1) if header.balanced else balance_of(raw.camera_whitebalance)
        stored = RawMetadata(sensor=sensor)
        frame: Frame
        if raw.raw_image.ndim == 3 or raw.num_colors == 1:
            frame = _without_mosaic(raw, data, make, balance, T.ColorMatrix1 in tags.tags)
        else:
            frame, stored = _with_mosaic(raw, data, make, balance, records, sensor)
    metadata = replace(
        stored,
        size=frame.size,
        kind=header.kind or path.suffix[1:].upper(),
        tags=tags,
        xmp=header.xmp or records.root.data(T.XMP),
        look=look.matched(frame, tags, flash.small_preview(data)),
    )
    return replace(frame, metadata=metadata, orientation=_ORIENTATION_OF_FLIP[sizes.flip % 8])


def _with_mosaic(
    raw: Any, data: bytes, make: str, balance: Balance | None, records: camera_tags.Records, sensor: Directory
) -> tuple[Frame, RawMetadata]:
    """The margins are kept too, as RawTherapee crops a known camera's DNG as if it held the whole sensor."""
    pattern, whole, sizes = _pattern(raw), raw.raw_image.copy(), raw.sizes
    top, left = sizes.top_margin, sizes.left_margin
    bottom, right = top + sizes.height, left + sizes.width
    active = whole[top:bottom, left:right]
    framed = Directory(sensor.tags | {T.ActiveArea: tag(LONG, (top, left, bottom, right))})
    if pattern in BAYER_ORDERS:
        stored = RawMetadata(sensor=framed, buffer=None if whole.shape == active.shape else whole[..., None])
        return measured(_bayer(raw, data, make, active, pattern), balance), stored
    black = _xtrans_black(raw, records)
    white = _white(raw, make, xtrans.by_colour(active, pattern), [black.mean()] * 3)
    frame = xtrans.demosaic(active, pattern, black, white, balance)
    mosaic = xtrans.mosaic_of(frame, whole, xtrans.described(framed, pattern, black, white))
    return frame, RawMetadata(sensor=sensor, mosaic=mosaic)


def _cell(raw: Any) -> list[int]:
    """LibRaw's colour at each place of the visible area's first cell."""
    sizes, side = raw.sizes, len(raw.raw_pattern)
    return [raw.raw_color(sizes.top_margin + y, sizes.left_margin + x) for y, x in np.ndindex(side, side)]


def _pattern(raw: Any) -> str:
    pattern = "".join(raw.color_desc.decode()[colour] for colour in _cell(raw))
    if pattern not in BAYER_ORDERS and not xtrans.is_xtrans(pattern):
        raise xtrans.refusal(pattern)
    return pattern


def _bayer(raw: Any, data: bytes, make: str, active: Counts, order: str) -> RawFrame:
    a, b, c, d = black = [float(raw.black_level_per_channel[colour]) for colour in _cell(raw)]
    if libraw.develops_its_counts(data):
        white = raw.white_level - max(black)
        active[...] = libraw.developed_counts(raw)
        frame = RawFrame(active, order, white=white)
        return replace(frame, white=seen_white(frame.counts(), [0] * 4, white))
    frame = RawFrame(active, order, (a, b, c, d))
    frame = replace(frame, white=_white(raw, make, frame.counts(), [level for level, _ in frame.levels]))
    if not frame.mosaic.min() and libraw.marks_dead_pixels(raw):
        bad_pixels.mend(frame.mosaic, frame.mosaic == 0, order)
    return frame


def _without_mosaic(raw: Any, data: bytes, make: str, balance: Balance | None, calibrated: bool) -> RgbFrame:
    count, white = min(raw.num_colors, 3), float(raw.white_level)
    pixels = np.atleast_3d(raw.raw_image_visible)[..., :count].copy()
    black = [float(level) for level in raw.black_level_per_channel[:count]]
    if libraw.develops_its_counts(data):
        pixels, black, white = libraw.developed_counts(raw)[..., None], [0], white - max(black)
    if not calibrated:  # a scan, whose colours are as they are meant to be
        balance = balance or (1, 1, 1)
    if white == 255 and pixels.max() > white:
        # LibRaw stretches a scanner's 8 bits to 16 but keeps their white, and so few bits are never linear.
        table = np.rint(decode_srgb(np.linspace(0, 1, 65536)) * 65535).astype(np.uint16)
        return measured(RgbFrame(table[pixels], linear=True), balance)
    planes = list(pixels.transpose(2, 0, 1))
    # A recorded level is that of the mosaic from which the camera made a small RAW.
    white = _white(raw, make, planes, black) if count == 1 else seen_white(planes, black, white)
    return measured(RgbFrame(pixels, linear=True, black=tuple(black), white=(white,) * count), balance)


def _xtrans_black(raw: Any, records: camera_tags.Records) -> Counts:
    """Black at each place of the cell. rawpy gives only the lowest of a RAF's 36 levels."""
    black = np.array(raw.black_level_per_channel, np.float64)[_cell(raw)].reshape(6, 6)
    for directory in records.directories:
        if (levels := directory.numbers(_FUJI_BLACK)).size == 36 and np.ptp(levels) < black.min():
            return black + (levels - levels.min()).reshape(6, 6)
    return black


def _white(raw: Any, make: str, planes: list[Counts], black: list[float]) -> float:
    """The level that the camera recorded, or else the one that the pixels show.

    LibRaw's own is often just the largest number that the bits hold. Written into a DNG, it would make
    developers take clipped highlights for real colour, and show them magenta.
    """
    white, recorded = float(raw.white_level), min(raw.camera_white_level_per_channel or [0])
    guessed = "nikon" in make.lower()  # no Nikon records one, and LibRaw makes one up
    # Outside these bounds it is on the scale of another bit depth.
    if not guessed and 0.3 < (recorded - max(black)) / (white - max(black)) < 1.5:
        return float(min(recorded, 65535))
    return seen_white(planes, black, white)


def _centre(sensor: Directory, sizes: Any) -> Counts:
    """Of the camera's crop, as fractions of the visible width and height."""
    whole = sizes.width, sizes.height
    return (
        sensor.numbers(T.DefaultCropOrigin, (0, 0)) + sensor.numbers(T.DefaultCropSize, whole) / 2
    ) / whole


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
