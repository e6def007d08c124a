"""Questions about paths that the standard library answers wrongly on some drives, or with a traceback."""

import errno
import os
import tempfile
import unicodedata
from pathlib import Path

from frenet.errors import FrenetError

_LONGEST_NAME = 255
"""In UTF-16 units on Windows, which has no error of its own for a longer one."""


def same_file(first: Path, second: Path) -> bool:
    """Whether both exist and are one file or folder. WebDAV and sshfs give every file the inode number 0."""
    try:
        one, other = first.stat(), second.stat()
    except OSError:
        return False
    if one.st_ino and other.st_ino:
        return os.path.samestat(one, other)
    return os.path.realpath(first).casefold() == os.path.realpath(second).casefold()


def folded(name: str) -> str:
    """Equal for names that macOS, Windows or a memory card would take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def expand_home(name: str | os.PathLike[str]) -> Path:
    """`~` and `~user` as a shell expands them. `~draft.jpg` is a name like any other."""
    expanded = os.path.expanduser(name)  # noqa: PTH111  pathlib raises for an unknown user
    first, *others = Path(expanded).parts or ("",)
    if expanded.startswith("~") and others and not os.path.lexists(first):
        raise FrenetError(f"there is no home folder {first}; for a folder of that name, make it first")
    return Path(expanded)


def name_fits(path: Path) -> bool:
    """Whether the drive allows a name as long as that of `path`, whose folder need not exist yet."""
    try:
        (_nearest_existing(path) / path.name).lstat()
    except OSError as error:
        too_long = len(path.name.encode("utf-16-le", "surrogatepass")) > 2 * _LONGEST_NAME
        return error.errno != errno.ENAMETOOLONG and not too_long
    return True


def check_writable(path: Path) -> None:
    """Refuse a file that could not be made, before the work and not after it. This leaves nothing behind."""
    folder, existing = path.parent, _nearest_existing(path)
    if not existing.is_dir():
        raise FrenetError(f"cannot write to {folder}: {existing} is not a folder")
    if not all(map(name_fits, (path, *path.parents))):
        raise FrenetError(f"cannot write {path}: the name is too long; choose a shorter one")
    if not os.access(existing, os.W_OK):
        raise FrenetError(f"cannot write to {folder}: it is read-only; choose another folder")
    try:
        tempfile.TemporaryFile(prefix=".frenet-", dir=existing).close()
    except OSError as error:
        raise FrenetError(f"cannot write to {folder} {cause_and_remedy(error)}") from None


def cause_and_remedy(error: OSError) -> str:
    """For a failure to write."""
    remedies = dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "free some space or choose another drive")
    remedies |= {errno.ENAMETOOLONG: "choose a shorter name", errno.EFBIG: "choose another drive"}
    remedy = remedies.get(error.errno or 0, "choose another name or folder")
    return f"({(error.strerror or str(error)).lower()}); {remedy}"


def _nearest_existing(path: Path) -> Path:
    return next((folder for folder in path.parents if os.path.lexists(folder)), path.parent)
