"""The photos among files and folders, as a memory card or a shell's wildcard brings them."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from frenet.errors import FrenetError, cause
from frenet.formats import read_provenance, result_suffix
from frenet.formats.kinds import NOT_A_PHOTO
from frenet.paths import same_file

_SIDECARS = "aae acr arp cos ctg dat db dop ind ini json log lrv on1 pp3 srt thm txt wav xml xmp"
_VIDEOS = "3gp avi braw crm insv lrf m2ts m4v mkv mov mp4 mpg mts mxf nev r3d webm"
_COMPANIONS = {f".{suffix}" for suffix in f"{_SIDECARS} {_VIDEOS}".split()}

# Bins and thumbnail stores that systems, cameras and catalogues keep beside photos.
_SERVICE_FOLDERS = {"$recycle.bin", "system volume information", "__macosx", "@eadir", "thmbnl"}
_SERVICE_BUNDLES = (".lrdata", ".photoslibrary", ".cocatalog")


@dataclass(frozen=True)
class Found:
    path: Path
    relative: Path
    """Its place under the folder that was given, or its name if it was given itself."""
    problem: str | None = None
    """Why it cannot be read, where that is plain already."""
    is_result: bool = False


def find_photos(inputs: Sequence[Path], *, exclude: Path | None = None) -> list[Found]:
    """Each photo once, in an order that is the same on every machine. `exclude` is a subfolder to leave.

    Earlier results are found only where they are named themselves.
    """
    found: dict[tuple, Found] = {}
    # Folders first: a photo that is also named on its own keeps its place under the folder.
    for given in sorted(inputs, key=lambda path: not os.path.isdir(path)):  # noqa: PTH112  never raises
        for photo in _expand(given, exclude, alone=len(inputs) == 1):
            found.setdefault(_identity(photo.path), photo)
    named = set(inputs)
    photos = [photo for photo in found.values() if not photo.is_result or photo.path in named]
    if not photos:
        but = ", only earlier results" if found else ""
        raise FrenetError(f"no photos in {', '.join(map(str, inputs))}{but}")
    return photos


def _expand(given: Path, exclude: Path | None, *, alone: bool) -> Iterator[Found]:
    name = Path(given.name)
    try:
        is_folder = stat.S_ISDIR(given.stat().st_mode)
    except OSError as error:
        yield Found(given, name, cause(error, given))
        return
    if is_folder:
        yield from _walk(given, given, exclude)
    elif not alone and (given.name.startswith("._") or given.suffix.lower() in _COMPANIONS):
        return  # swept in by a wildcard
    elif result_suffix(given) is None:
        yield Found(given, name, NOT_A_PHOTO)
    else:
        yield _photo(given, name)


def _walk(root: Path, folder: Path, exclude: Path | None) -> Iterator[Found]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        yield Found(folder, folder.relative_to(root), cause(error, folder))
        return
    for entry in entries:
        path, name = folder / entry.name, entry.name.lower()
        if name.startswith(".") or name in _SERVICE_FOLDERS or name.endswith(_SERVICE_BUNDLES):
            continue
        # A link to a folder is not followed: it may loop, or lead results out of the tree that was given.
        if entry.is_dir(follow_symlinks=False):
            if not (exclude and same_file(path, exclude)):
                yield from _walk(root, path, exclude)
        elif result_suffix(path):
            yield _photo(path, path.relative_to(root))


def _photo(path: Path, relative: Path) -> Found:
    try:
        regular = stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        return Found(path, relative, cause(error, path))
    if not regular:
        return Found(path, relative, "not an ordinary file")
    return Found(path, relative, is_result=read_provenance(path) is not None)


def _identity(path: Path) -> tuple:
    """Equal for two spellings of one directory entry, also where letter case does not count."""
    try:
        entry = path.lstat().st_ino
    except OSError:
        return (path,)
    place = str(Path(os.path.realpath(path.parent), path.name))
    return place.casefold() if entry else place, entry  # with no inode number, A.jpg may not be a.jpg
