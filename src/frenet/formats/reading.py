"""File to frame. Each format's module is loaded when its first file is met."""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from frenet.errors import FrenetError
from frenet.formats import edits, provenance
from frenet.formats.data import Data, opened
from frenet.formats.faults import damaged
from frenet.formats.kinds import PICTURE_SUFFIXES, RAW, codec_for, kind_by_name, kind_by_signature
from frenet.formats.names import T
from frenet.formats.tags import images
from frenet.frame import Frame

# How codecs and arithmetic on a header fail when the bytes are not what the format prescribes.
_MALFORMED = (
    ValueError,
    LookupError,
    ArithmeticError,
    RuntimeError,
    EOFError,
    TypeError,
    SyntaxError,
    struct.error,
    zlib.error,
)


def read(path: str | os.PathLike[str]) -> Frame:
    """The photo in a file. Any failure is a `FrenetError` of one line: the file, the cause and the remedy."""
    path = Path(path)
    try:
        with _reading(path) as data:
            frame, content = _decode(path, data), fingerprint(path)
    except FrenetError as error:
        raise FrenetError(f"{path}: {error}") from None
    return replace(frame, metadata=replace(frame.metadata, path=path.resolve(), fingerprint=content))


def fingerprint(path: Path) -> str:
    """What identifies a file's content, wherever it is moved to."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def read_provenance(path: str | os.PathLike[str]) -> provenance.Provenance | None:
    """How a result was made, from its header alone. None for any other file, readable or not."""
    with suppress(FrenetError), _reading(Path(path)) as data:
        if kind := kind_by_signature(data[:16]):
            return provenance.find(codec_for(kind).read_xmp(data))
    return None


def is_unedited(path: str | os.PathLike[str]) -> bool:
    """Whether the file is a result that can be shown to hold the picture that it was written with."""
    with suppress(FrenetError), _reading(Path(path)) as data:
        kind = kind_by_signature(data[:16])
        if kind and (record := provenance.find(codec_for(kind).read_xmp(data))):
            return record.digest == edits.digest(data, kind)
    return False


@contextmanager
def _reading(path: Path) -> Iterator[Data]:
    """The file's bytes, and its faults in plain words."""
    try:
        with opened(path) as data:
            if not len(data):
                raise FrenetError("the file is empty; copy it from the card again")
            yield data
    except OSError as error:
        if error.strerror is None:
            raise damaged() from error
        raise FrenetError(
            f"cannot be read ({error.strerror.lower()}); check the path and its permissions"
        ) from None
    except MemoryError:
        raise FrenetError("there is not enough memory to open it; close other programs, or crop it") from None
    except _MALFORMED as error:
        raise damaged() from error


def _decode(path: Path, data: Data) -> Frame:
    named, kind, dng = kind_by_name(path), kind_by_signature(data[:16]), False
    if kind == "TIFF":
        found = images(data)
        if not found[0].tags:
            raise damaged()
        dng = T.DNGVersion in found[0].tags
        sensor = dng or data[8:10] == b"CR" or any(image.holds_sensor_data for image in found)
        # A camera's TIFF-like format need not mark its sensor data, but it names the camera.
        unmarked = named == RAW and path.suffix.lower() != ".dng" and T.Make in found[0].tags
        if named == RAW and not (sensor or unmarked or all(image.whole for image in found)):
            raise damaged()
        kind = RAW if sensor or unmarked else kind
    elif kind is None and named != RAW:
        import flashraw

        if not flashraw.detect_format(data[: 1 << 16]):
            wanted = f"a {named} file" if named else "a RAW, JPEG, PNG, TIFF, WebP or HEIC photo"
            raise FrenetError(
                f"this is not {wanted}, or its start is damaged; check what it is, or copy it again"
            )
    kind = kind or RAW
    # Downloads and exports often have a wrong ending, which matters only for sensor data.
    if named not in (None, kind) and RAW in (named, kind):
        suffix = PICTURE_SUFFIXES[kind][0] if kind != RAW else ".dng" if dng else "the camera's own suffix"
        raise FrenetError(f"this is a {kind} file named {path.suffix}; rename it to end in {suffix}")
    if dng:
        return import_module("frenet.formats.dng_reader").read(path, data)
    if kind == RAW:
        return import_module("frenet.formats.camera_raw").read(path)
    module = codec_for(kind)
    return module.read(path, data) if kind == "TIFF" else module.read(data)
