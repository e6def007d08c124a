"""flashraw: headers, quick DNG decoding, and a search for damage. Nothing that it fails at refuses a file."""

import io
from dataclasses import dataclass

import flashraw
import numpy as np

from frenet.formats import libraw
from frenet.formats.faults import MAX_PIXELS, damaged
from frenet.frame import Counts

_THUMBNAIL = 160


@dataclass(frozen=True)
class Header:
    """What flashraw finds in a file: nothing, for those that only LibRaw knows."""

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


def read_header(data: bytes) -> Header:
    try:
        with _open(data) as file:
            return Header(file.metadata, file.exif_bytes or b"", file.xmp_bytes or b"")
    except Exception:
        return Header()


def small_preview(data: bytes) -> Counts | None:
    """The file's preview as small 8-bit RGB. Its thumbnail, which may have bars, is the last resort."""
    from PIL import Image

    try:
        with _open(data) as file:
            usable = [each for each in file.previews if each.encoding in ("jpeg", "rgb8", "ycbcr422")]
            best = min(usable, key=lambda each: (each.width <= _THUMBNAIL, abs(each.width - _THUMBNAIL)))
            if best.encoding != "jpeg":
                return np.asarray(file.preview(best, decode=True).array)  # type: ignore[union-attr]
            image = Image.open(io.BytesIO(file.preview_bytes(best)))
            image.draft("RGB", (_THUMBNAIL, _THUMBNAIL))
            return np.asarray(image.convert("RGB"))
    except Exception:
        return None


def decode(data: bytes) -> Counts | None:
    """The whole sensor buffer, or None if it is for another decoder to read.

    LibRaw returns what it has of a cut file, so this comes first. Damage that LibRaw confirms is refused.
    """
    try:
        with _open(data) as file:
            output = "raw-f32" if file.frame_info.sample_format == "f32" else "raw-u16"
            return file.decode(
                output, backend="simd", crop=False, apply_opcodes=False, corruption_policy="strict"
            ).array
    except flashraw.CorruptFileError:
        if not libraw.is_whole(data):
            raise damaged() from None
        return None
    except Exception:
        return None


def _open(data: bytes) -> flashraw.RawFile:
    # Given a path, flashraw maps it, and a pulled card then ends the process.
    return flashraw.open(data, max_dimension=1 << 20, max_samples=3 * MAX_PIXELS)
