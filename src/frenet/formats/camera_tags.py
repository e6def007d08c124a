"""The metadata of a camera's own RAW format, as the tags of a DNG."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flashraw
import numpy as np

from frenet.formats import exif
from frenet.formats.colour import D65, XYZ_FROM_SRGB
from frenet.formats.names import T
from frenet.formats.tags import RATIONAL, SHORT, SRATIONAL, UNDEFINED, Directory, Tag, tag, text


@dataclass(frozen=True)
class Header:
    """What flashraw finds in a file: nothing, for the few formats that only LibRaw knows."""

    found: flashraw.Metadata | None = None
    exif: bytes = b""
    xmp: bytes = b""

    @property
    def kind(self) -> str:
        return self.found.format if self.found else ""

    @property
    def balanced(self) -> bool:
        """Whether the camera has already applied the white balance, as in small RAW modes."""
        return bool(self.found and self.found.white_balance_applied)


def read_header(path: Path) -> Header:
    try:
        with flashraw.open(path.read_bytes()) as file:
            return Header(file.metadata, file.exif_bytes or b"", file.xmp_bytes or b"")
    except flashraw.FlashRawError:
        return Header()


def dng_tags(header: Header, raw: Any, name: str) -> Directory:
    """The file's own EXIF, completed with what the decoders found in its maker notes."""
    root = exif.portable(exif.read_tags(header.exif))
    shot, lens, found = raw.other, raw.lens, header.found
    details = root.children.setdefault(T.Exif, [Directory()])[0]
    details.tags.setdefault(T.ExifVersion, Tag(UNDEFINED, b"0230"))
    _fill(
        details,
        {T.ExposureTime: shot.shutter_speed, T.FNumber: shot.aperture, T.FocalLength: shot.focal_length},
    )
    if shot.iso_speed >= 1 and not details.integer(T.ISO):
        details.tags[T.ISO] = tag(SHORT, min(65535, round(shot.iso_speed)))
    if found:
        camera = found.camera
        _fill(root, {T.Make: camera.make, T.Model: camera.model, T.Artist: found.artist})
        _fill(root, {T.UniqueCameraModel: camera.name, T.Copyright: found.copyright})
        _fill(details, {T.LensModel: found.lens.model, T.LensMake: found.lens.make})
        taken = (found.capture_time or "")[:19].replace("-", ":").replace("T", " ")
        _fill(details, {T.BodySerialNumber: camera.serial, T.DateTimeOriginal: taken})
    _fill(root, {T.Artist: shot.artist, T.OriginalRawFileName: name})
    _fill(details, {T.LensModel: lens.model, T.LensMake: lens.make})
    if shot.timestamp.year > 1980:
        _fill(details, {T.DateTimeOriginal: shot.timestamp.strftime("%Y:%m:%d %H:%M:%S")})
    if 0 < lens.min_focal <= lens.max_focal < 1e5:
        # Exif 2.32: 0/0 stands for an aperture that is not known.
        focal = tag(RATIONAL, (lens.min_focal, lens.max_focal))
        details.tags.setdefault(T.LensSpecification, Tag(RATIONAL, focal.data + bytes(16)))
    if (matrix := _matrix(header, raw)) is not None:
        root.tags |= {
            T.ColorMatrix1: tag(SRATIONAL, matrix.round(4)),
            T.CalibrationIlluminant1: tag(SHORT, D65),
        }
    return root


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
