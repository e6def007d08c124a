"""Giving a result its original's sidecars."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from frenet.atomic import remove_leftovers, write_whole
from frenet.batch.sidecars import contents, history
from frenet.batch.sidecars.naming import Sidecar, free_name, sidecars_of
from frenet.errors import FrenetError, cause
from frenet.formats import result_suffix
from frenet.formats.metadata import any_metadata
from frenet.formats.xmp import merged, without
from frenet.frame import Frame

_ROOM_IN_A_PICTURE = 60_000
"""Bytes. A JPEG's packet has 64 kB, and the record needs some of them."""


def copy_sidecars(source: Path, result: Path) -> list[Path]:
    """Give `result`, which exists, the sidecars of `source` that it lacks, and return the new ones."""
    made = []
    for sidecar in _listed(source):
        try:
            if (copy := free_name(sidecar, result)) and (data := _copy_of(sidecar, source, result)):
                remove_leftovers([copy])
                with suppress(FileExistsError):
                    write_whole(copy, [data], partial(_check_free, copy))
                    made.append(copy)
        except OSError as error:
            raise FrenetError(
                f"{result} is written, but without a copy of {sidecar.path.name} "
                f"({cause(error, sidecar.path).lower()}); another run adds it"
            ) from error
    return made


def with_adobe_sidecar(frame: Frame, source: Path, result: Path) -> Frame:
    """The frame, with the `IMG.xmp` of a camera's own RAW file in the XMP that its result will hold.

    Lightroom keeps sidecars for those files alone, and looks inside a DNG or a picture.
    """
    if result_suffix(source) != ".dng" or source.suffix.lower() == ".dng":
        return frame
    metadata = any_metadata(frame)
    for sidecar in _listed(source):
        # One that cannot be read is reported when it is copied, and a damaged one must not spoil the record.
        with suppress(OSError, ValueError, LookupError, ElementTree.ParseError):
            if sidecar.by_stem and sidecar.suffix == ".xmp":
                xmp = _xmp_of(sidecar, source, result).removeprefix(b"\xef\xbb\xbf").strip()
                xmp = merged(without(rb"photoshop:SidecarForExtension|darktable:\w+", xmp), metadata.xmp)
                ElementTree.fromstring(xmp)
                fits = len(xmp) < _ROOM_IN_A_PICTURE or not contents.is_developed(source, result)
                if fits and b"</rdf:RDF>" in xmp:
                    return replace(frame, metadata=replace(metadata, xmp=xmp))
    return frame


def _listed(source: Path) -> list[Sidecar]:
    try:
        return sidecars_of(source)
    except PermissionError:  # a folder may let its files be opened, and not be listed
        return []


def _xmp_of(sidecar: Sidecar, source: Path, result: Path) -> bytes:
    xmp = sidecar.path.read_bytes()
    return (
        contents.xmp_for(xmp, source, result)
        if not sidecar.by_stem or contents.is_about(xmp, source)
        else b""
    )


def _copy_of(sidecar: Sidecar, source: Path, result: Path) -> bytes:
    """Empty if there is nothing to copy."""
    if sidecar.suffix == ".pp3":
        return contents.pp3_for(sidecar.path.read_bytes(), source, result)
    xmp = _xmp_of(sidecar, source, result)
    return history.fitted(xmp, result) if result_suffix(result) == ".dng" else xmp


def _check_free(copy: Path) -> None:
    if copy.exists():
        raise FileExistsError
