"""What a frame remembers of its file, so that a result can carry it."""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from frenet.formats.provenance import Provenance
from frenet.formats.tags import Directory, Tag
from frenet.frame import Counts, Frame, RawFrame


@dataclass(frozen=True, eq=False, kw_only=True)
class Metadata:
    path: Path | None = None
    size: tuple[int, int] = (0, 0)
    """Of the frame as it was read. Whatever depends on geometry is carried only at this size."""
    kind: str = ""
    """The format's name, such as JPEG or NEF."""
    tags: Directory = field(default_factory=Directory, repr=False)
    """The first directory with its Exif and GPS children, less the tags of storage."""
    xmp: bytes = field(default=b"", repr=False)
    masks: tuple[Directory, ...] = field(default=(), repr=False)
    """The transparency, depth and semantic masks of a DNG or a TIFF, still encoded."""
    fingerprint: str = ""
    """Of the file that the frame was read from."""
    provenance: Provenance | None = None
    """The record that a file written from the frame gets."""


@dataclass(frozen=True)
class Look:
    """How a RAW file's own preview shows it."""

    knots: tuple[tuple[float, float], ...] = ()
    """Of a tone curve, from sRGB values as plainly developed to those shown. None without a preview."""
    bar: float = 0
    """The black bar along each long side, as a share of the picture's short side."""


@dataclass(frozen=True, eq=False)
class Mosaic:
    """The X-Trans data behind a demosaiced frame, written in its place while the frame is unchanged."""

    samples: Counts
    sensor: Directory
    checksum: int
    """Of the frame's pixels."""
    levels: list[tuple[float, float]]


@dataclass(frozen=True, eq=False, kw_only=True)
class RawMetadata(Metadata):
    """A camera's own RAW file is described in the terms of DNG too."""

    sensor: Directory = field(default_factory=Directory, repr=False)
    """The tags of the raw image: levels, crop, opcodes."""
    buffer: Counts | None = field(default=None, repr=False)
    """The whole sensor, where it has masked margins around the frame."""
    levels: list[tuple[float, float]] | None = None
    """The frame's levels as read. While they stand, the source's own, more detailed tags are written."""
    mosaic: Mosaic | None = field(default=None, repr=False)
    look: Look = Look()


@dataclass(frozen=True, eq=False, kw_only=True)
class PictureMetadata(Metadata):
    exif: bytes = field(default=b"", repr=False)
    """The EXIF block as it came: maker notes hold offsets into it, so it is never laid out anew."""
    icc: bytes = field(default=b"", repr=False)
    """The file's profile, or one made to say what the file states in another way."""
    cicp: tuple[int, int] | None = None
    """The codes of the primaries and of the transfer function (ITU-T H.273), where the file gives them."""
    alpha: Counts | None = field(default=None, repr=False)
    encoded: bytes = field(default=b"", repr=False)
    """The source file, for the parts that only its own format can hold."""
    layers: Tag | None = field(default=None, repr=False)
    """Photoshop's, in a TIFF."""
    checksum: int | None = None
    """Of the pixels that `encoded` and `layers` hold."""


def checksum(pixels: Counts) -> int:
    value = zlib.crc32(repr((pixels.shape, pixels.dtype)).encode())
    for row in pixels:
        value = zlib.crc32(np.ascontiguousarray(row).data, value)
    return value


def is_sensor_data(frame: Frame) -> bool:
    return isinstance(frame, RawFrame) or frame.linear


def recorded(frame: Frame, provenance: Provenance) -> Frame:
    """The frame with a record of how it was made, which `write` puts into its file."""
    return replace(frame, metadata=replace(any_metadata(frame), provenance=provenance))


def fingerprint_of(frame: Frame) -> str:
    """What identifies the content of the file that the frame was read from, or "" if there was none."""
    return any_metadata(frame).fingerprint


def any_metadata(frame: Frame) -> Metadata:
    return frame.metadata if isinstance(frame.metadata, Metadata) else Metadata()


def raw_metadata(frame: Frame) -> RawMetadata:
    return frame.metadata if isinstance(frame.metadata, RawMetadata) else RawMetadata()


def picture_metadata(frame: Frame) -> PictureMetadata:
    return frame.metadata if isinstance(frame.metadata, PictureMetadata) else PictureMetadata()
