"""What the picture formats share: the way from decoded samples to a frame, and back."""

from dataclasses import dataclass, replace

import numpy as np

from frenet.errors import FrenetError
from frenet.formats import exif, trailers
from frenet.formats.developing import finished, preview_jpeg
from frenet.formats.faults import damaged
from frenet.formats.metadata import PictureMetadata, checksum, is_sensor_data, picture_metadata, raw_metadata
from frenet.formats.names import T
from frenet.formats.profiles import in_standard_range
from frenet.formats.tags import SHORT, Directory, tag
from frenet.formats.xmp import RAW_SETTINGS, without
from frenet.frame import Counts, Frame, RgbFrame

_THUMBNAIL = 160


def to_frame(samples: Counts, metadata: PictureMetadata, colours: int | None = None) -> RgbFrame:
    """From grey or RGB samples, with or without alpha."""
    samples = np.atleast_3d(samples)
    if samples.ndim != 3 or not samples.size or samples.shape[2] < (colours or 1):
        raise damaged()
    colours = colours or (3 if samples.shape[2] >= 3 else 1)
    pixels = np.ascontiguousarray(samples[..., :colours])
    tags = exif.read_tags(metadata.exif) if metadata.exif else metadata.tags
    metadata = replace(
        metadata,
        size=pixels.shape[:2],
        tags=tags,
        alpha=samples[..., colours:].copy() if samples.shape[2] > colours else None,
        checksum=checksum(pixels) if metadata.encoded or metadata.layers else None,
    )
    return RgbFrame(pixels, metadata=metadata, orientation=exif.orientation(tags))


@dataclass(frozen=True)
class Picture:
    """A result, ready for one format's encoder."""

    frame: RgbFrame
    source: PictureMetadata
    exif: bytes
    xmp: bytes
    original: bytes
    """The source file, if it has the format being written."""
    untouched: bool
    """Whether `original` still holds these pixels, so that they need not be compressed again."""

    @property
    def whole(self) -> bool:
        """Whether what `original` holds beside its picture still belongs with this one."""
        return bool(self.original) and self.frame.size == self.source.size

    @property
    def alpha(self) -> Counts | None:
        (top, left), (height, width), alpha = self.frame.corner, self.frame.size, self.source.alpha
        return None if alpha is None else alpha[top : top + height, left : left + width]

    def samples(self) -> Counts:
        """The pixels with their alpha."""
        pixels, alpha = self.frame.pixels, self.alpha
        return np.ascontiguousarray(pixels) if alpha is None else np.dstack([pixels, alpha])

    def preview(self, longest: int, quality: int = 88) -> bytes:
        # Without its profile: an embedded preview is in the colour space of the picture around it.
        return preview_jpeg(replace(self.frame, metadata=None), longest, quality)[0]


def orientation_in(block: bytes) -> bytes:
    """That of an EXIF block, as a part of a picture's digest."""
    return bytes([exif.orientation(exif.read_tags(block.removeprefix(b"Exif\0\0")))])


def prepare(frame: Frame, kind: str, xmp: bytes, exposure: float | None) -> Picture:
    if not isinstance(frame, RgbFrame) or is_sensor_data(frame):
        frame, xmp = _developed(frame, kind, exposure), without(RAW_SETTINGS, xmp)
    if kind in ("JPEG", "WebP"):
        frame = in_standard_range(frame)
    source = picture_metadata(frame)
    if source.alpha is not None and source.alpha.shape[2] > 1 and kind != "TIFF":
        raise FrenetError(f"a {kind} cannot hold this picture's extra channels; write a .tif file instead")
    original = source.encoded if source.kind == kind else b""
    untouched = bool(original) and checksum(frame.pixels) == source.checksum
    block = (
        exif.with_orientation(source.exif, frame.orientation)
        if source.exif
        else exif.build(source.tags, frame.orientation)
    )
    picture = Picture(frame, source, block, xmp, original, untouched)
    if not picture.whole:
        picture = replace(picture, xmp=without(trailers.CLAIMS, xmp))
    if untouched:
        return picture
    return replace(
        picture, exif=exif.with_thumbnail(block, lambda quality: picture.preview(_THUMBNAIL, quality))
    )


def _developed(frame: Frame, kind: str, exposure: float | None) -> RgbFrame:
    from PIL import ImageCms

    pixels = finished(frame, np.uint16 if kind == "TIFF" else np.uint8, exposure)
    tags = exif.portable(raw_metadata(frame).tags).without({T.Interoperability})
    tags.children.setdefault(T.Exif, [Directory()])[0].tags[T.ColorSpace] = tag(SHORT, 1)
    icc = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() if pixels.shape[2] == 3 else b""
    return RgbFrame(pixels, metadata=PictureMetadata(tags=tags, icc=icc))
