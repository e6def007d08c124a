"""The metadata of a camera's own RAW format, as the tags of a DNG."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from frenet.formats import containers, exif, lenses, maker_notes
from frenet.formats.colour import D65, XYZ_FROM_SRGB
from frenet.formats.flash import Header
from frenet.formats.maker_notes import MakerNote
from frenet.formats.names import T
from frenet.formats.tags import RATIONAL, SHORT, SRATIONAL, UNDEFINED, Directory, Tag, images, tag, text


@dataclass(frozen=True)
class Records:
    """What a file says in tags, as opposed to what the decoders make of it."""

    root: Directory
    note: MakerNote
    directories: list[Directory]
    """Those that may describe the sensor data."""
    fuji: dict[int, bytes]


def read_records(data: bytes, header: Header) -> Records:
    raf, crw = containers.is_raf(data), containers.is_crw(data)
    tiff = data.startswith((b"II", b"MM")) and not crw
    own = containers.raf_exif(data) if raf else data if tiff else b""
    roots = [exif.read_tags(block) for block in (own, header.exif)]
    # The file itself comes first for the note, whose offsets may lead anywhere in it.
    notes = [maker_notes.read(block, root) for block, root in zip((own, header.exif), roots, strict=True)]
    if crw:
        notes = [maker_notes.canon(containers.crw_maker_note(data))]
    return Records(
        roots[1] if roots[1].tags else roots[0],
        next((note for note in notes if note.tags.tags or note.tags.children), MakerNote()),
        [containers.raf_sensor(data)] if raf else images(data) if tiff else [],
        containers.raf_records(data) if raf else {},
    )


def dng_tags(header: Header, records: Records, raw: Any, name: str) -> Directory:
    """The file's own EXIF, completed with what the decoders found in its maker notes."""
    root = exif.portable(records.root)
    shot, lens, found = raw.other, raw.lens, header.found
    details = root.children.setdefault(T.Exif, [Directory()])[0]
    details.tags.setdefault(T.ExifVersion, Tag(UNDEFINED, b"0230"))
    _fill(
        details,
        {T.ExposureTime: shot.shutter_speed, T.FNumber: shot.aperture, T.FocalLength: shot.focal_length},
    )
    if shot.iso_speed >= 1 and not details.integer(T.ISO):
        details.tags[T.ISO] = tag(SHORT, min(65535, round(shot.iso_speed)))
    ranges = [[lens.min_focal, lens.max_focal, 0, 0]]
    if found:
        camera = found.camera
        _fill(root, {T.Make: camera.make, T.Model: camera.model, T.Artist: found.artist})
        _fill(root, {T.UniqueCameraModel: camera.name, T.Copyright: found.copyright})
        _fill(details, {T.LensModel: found.lens.model, T.LensMake: found.lens.make})
        taken = (found.capture_time or "")[:19].replace("-", ":").replace("T", " ")
        _fill(details, {T.BodySerialNumber: camera.serial, T.DateTimeOriginal: taken})
        _fill(details, {T.LensSerialNumber: found.lens.serial})
        ranges.insert(0, [*(found.lens.focal_range or (0, 0)), *(found.lens.aperture_range or (0, 0))])
    _fill(root, {T.Artist: shot.artist, T.OriginalRawFileName: name})
    _fill(details, {T.LensModel: lens.model, T.LensMake: lens.make})
    lenses.complete(details, records.note, ranges)
    if shot.timestamp.year > 1980:
        _fill(details, {T.DateTimeOriginal: shot.timestamp.strftime("%Y:%m:%d %H:%M:%S")})
    if (matrix := _matrix(header, raw)) is not None:
        root.tags |= {
            T.ColorMatrix1: tag(SRATIONAL, matrix.round(4)),
            T.CalibrationIlluminant1: tag(SHORT, D65),
        }
    if 0 < abs(stops := _headroom(records)) <= 6:
        root.tags[T.BaselineExposure] = tag(SRATIONAL, round(stops, 2))
    return root


def _headroom(records: Records) -> float:
    """The stops by which the camera underexposed to spare highlights, which a developer must add again."""
    maker, note = records.note.maker, records.note.tags
    if len(bias := records.fuji.get(0x9650, b"")) == 4:
        numerator, denominator = struct.unpack(">hh", bias)
        return float(-numerator / max(1, denominator))
    if maker == "fuji":  # the dynamic range in percent, as set by hand or automatically
        return float(np.log2(max(100, note.integer(0x1403) or note.integer(0x140B)) / 100))
    if maker == "canon":  # Highlight Tone Priority
        return float(np.isin(note.numbers(0x4018)[3:4], (1, 2)).any())
    if maker == "pentax":  # Highlight Correction
        return float(note.integer(0x69) == 1)
    if maker == "nikon":  # the HLG tone mode
        return 2.0 * (note.integer(0x1E) == 4)
    return 0


def _fill(directory: Directory, values: dict[T, str | float | None]) -> None:
    """Add the values that are known to the tags that are missing."""
    for code, value in values.items():
        if isinstance(value, str):
            if value and not directory.text(code):
                directory.tags[code] = text(value)
        elif value and 0 < value < 1e6 and not directory.numbers(code).any():
            directory.tags[code] = tag(RATIONAL, float(f"{value:.6g}"))


def _matrix(header: Header, raw: Any) -> Any:
    """XYZ to camera in daylight, from either decoder's table, or else from the file's own matrix."""
    if raw.num_colors != 3:
        return None
    if raw.rgb_xyz_matrix[:3].any():  # XYZ to camera, despite its name
        return raw.rgb_xyz_matrix[:3].astype(np.float64)
    for known in header.found.color_matrices.color if header.found else ():
        if known.illuminant == D65 and len(known.values) == 9:
            return known.as_array()
    daylight = np.array(raw.daylight_whitebalance[:3])
    if raw.color_matrix.any() and daylight.all():
        return np.linalg.pinv(XYZ_FROM_SRGB @ raw.color_matrix[:, :3]) / daylight[:, None]
    return None
