"""Frame to file."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from frenet.atomic import write_whole
from frenet.errors import FrenetError
from frenet.formats.edits import sealed
from frenet.formats.kinds import PICTURE_SUFFIXES, codec_for, kind_by_name
from frenet.formats.metadata import any_metadata, is_sensor_data
from frenet.formats.picture import prepare
from frenet.formats.provenance import UNSEALED, Provenance, stamp
from frenet.frame import Frame
from frenet.paths import cause_and_remedy, same_file


def write(
    frame: Frame,
    path: str | os.PathLike[str],
    *,
    provenance: Provenance | None = None,
    overwrite: bool = False,
    exposure: float | None = None,
) -> None:
    """Save a frame with its source's metadata, in the format that the suffix names.

    The file appears whole or not at all, and never in place of the one that the frame was read from.
    Sensor data is developed for any format but DNG, with `exposure` as in `develop`.
    """
    path = Path(path)
    source = any_metadata(frame)
    record = provenance or source.provenance
    try:
        _check_target(path, source.path, overwrite)
        xmp = stamp(source.xmp, record and replace(record, digest=UNSEALED))
        pieces, kind = _encode(frame, path, xmp, exposure)
        # Once more at the end, since encoding takes long enough for another file to appear.
        write_whole(
            path,
            sealed(pieces, kind) if record else pieces,
            lambda: _check_target(path, source.path, overwrite),
        )
    except FrenetError as error:
        raise FrenetError(f"{path}: {error}") from None
    except OSError as error:
        raise FrenetError(f"{path}: cannot be written {cause_and_remedy(error)}") from error


def _check_target(path: Path, source: Path | None, overwrite: bool) -> None:
    if not os.path.exists(path):  # noqa: PTH110  never raises
        return
    if source is not None and same_file(path, source):
        raise FrenetError("this is the original, which is never overwritten; choose another name")
    if path.is_dir():
        raise FrenetError("this is a folder; choose another name")
    if not overwrite:
        raise FrenetError("the file exists; choose another name, or allow overwriting")


def _encode(frame: Frame, path: Path, xmp: bytes, exposure: float | None) -> tuple[list[bytes], str]:
    """The file's pieces, and the format of its container."""
    if path.suffix.lower() == ".dng":
        if not is_sensor_data(frame):
            raise FrenetError(
                "a finished picture cannot become a DNG; write a .tif, .png or .jpg file instead"
            )
        return import_module("frenet.formats.dng_writer").encode(frame, xmp), "TIFF"
    kind = kind_by_name(path)
    if kind not in PICTURE_SUFFIXES:
        raise FrenetError(
            "this format cannot be written; end the name in .dng, .jpg, .png, .tif, .webp or .heic"
        )
    return codec_for(kind).encode(prepare(frame, kind, xmp, exposure)), kind
