"""What in a sidecar must change for it to describe the result."""

import html
import os
import re
from pathlib import Path

from frenet.formats import result_suffix
from frenet.formats.xmp import RAW_SETTINGS, value_of, with_values, without
from frenet.paths import folded

_OF_THE_FILE = rb"xmpMM:DocumentID|xmpMM:InstanceID|photoshop:EmbeddedXMPDigest|dc:format"
_DARKTABLE_EDIT = rb"darktable:(?!colorlabels|xmp_version)\w+"
_PP3_DESCRIPTION = (b"[Version]", b"[General]", b"[Exif]", b"[IPTC]")


def is_about(xmp: bytes, photo: Path) -> bool:
    """`IMG.xmp` may say which of `IMG.NEF` and `IMG.JPG` it is for. If it does not, they share it."""
    ending = value_of(b"photoshop:SidecarForExtension", xmp)
    ending = ending or value_of(b"crs:RawFileName", xmp).rpartition(b".")[2]
    return not ending or folded(f".{ending.decode(errors='replace')}") == folded(photo.suffix)


def is_developed(source: Path, result: Path) -> bool:
    return result_suffix(source) == ".dng" != result_suffix(result)


def xmp_for(xmp: bytes, source: Path, result: Path) -> bytes:
    """With the result's name wherever it has the original's. A developed picture gets no edits."""
    name = html.escape(os.fsencode(result.name).decode(errors="replace"))
    name = re.sub("[\x00-\x1f]", "\ufffd", name)  # which XML cannot hold
    xmp = with_values(b"crs:RawFileName|xmpMM:DerivedFrom", lambda old: old.strip() and name.encode(), xmp)
    xmp = with_values(b"photoshop:SidecarForExtension", lambda _: result.suffix[1:].upper().encode(), xmp)
    xmp = without(_OF_THE_FILE, xmp)
    return without(RAW_SETTINGS + b"|" + _DARKTABLE_EDIT, xmp) if is_developed(source, result) else xmp


def pp3_for(profile: bytes, source: Path, result: Path) -> bytes:
    """RawTherapee's settings are relative to a file's own levels, so they suit the DNG as they are."""
    if not is_developed(source, result):
        return profile
    sections = re.split(rb"(?m)^(?=\[)", profile)
    return b"".join(section for section in sections if section.startswith(_PP3_DESCRIPTION))
