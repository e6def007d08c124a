"""Which format a file has, by its name and by its first bytes."""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType

RAW = "RAW"
_RAW_FORMATS = (
    "3fr arw bay cap cr2 cr3 crw cs1 dc2 dcr dcs dng drf eip erf fff gpr iiq k25 kdc mdc mef mos mrw nef nrw "
    "orf ori pef ptx pxn raf raw rdc rw2 rwl sr2 srf srw sti x3f"
)
RAW_SUFFIXES = frozenset(f".{name}" for name in _RAW_FORMATS.split())
PICTURE_SUFFIXES = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png",),
    "TIFF": (".tif", ".tiff"),
    "WebP": (".webp",),
    "HEIC": (".heic", ".heif", ".hif"),
}
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
NOT_A_PHOTO = "not a photo: its ending is not that of a RAW file or a picture"


def kind_by_name(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix in RAW_SUFFIXES:
        return RAW
    return next((kind for kind, suffixes in PICTURE_SUFFIXES.items() if suffix in suffixes), None)


def kind_by_signature(head: bytes) -> str | None:
    """A picture format, or None. Many RAW formats begin as TIFF does."""
    if head.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if head.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return "TIFF"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WebP"
    return "HEIC" if head[4:8] == b"ftyp" and head[8:12] in _HEIC_BRANDS else None


def codec_for(kind: str) -> ModuleType:
    """A picture format's module, which is loaded when its first file is met."""
    return import_module(f"frenet.formats.{kind.lower()}")


def result_suffix(path: str | os.PathLike[str]) -> str | None:
    """`.dng` for a RAW file, a picture's own suffix, or None if the name is not that of a photo."""
    path = Path(path)
    kind = kind_by_name(path)
    if kind is None or path.name.startswith("._"):  # macOS keeps a file's attributes under such a name
        return None
    return ".dng" if kind == RAW else path.suffix
