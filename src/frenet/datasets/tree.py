"""The files under a data set's folder, and what their folders' names say about them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from frenet.errors import FrenetError
from frenet.paths import same_file

BLURRED = ("blur", "blur_raw", "blurred", "blurry", "input", "lq")
SHARP = ("sharp", "sharp_raw", "gt", "target", "groundtruth", "ground_truth")

_ROLE_IN_NAME = re.compile(r"^(blur|gt|sharp)_(?=.)|(?<=.)_(blur|blurred|gt|sharp)$", re.IGNORECASE)
_SPLIT_FOLDER = re.compile(
    r"(gopro|hide|realblur[jr]?|deblurraw)?(?P<split>train|test|val)(ing|id|idation)?(set|data)?"
)


def walk(root: Path) -> Iterator[PurePosixPath]:
    """Paths below `root` in a fixed order, without hidden files. Links are followed, but not in circles."""
    if not root.is_dir():
        raise FrenetError(f"{root}: no such folder")
    for folder, folders, names in os.walk(root, followlinks=True):
        here = Path(folder)
        if here.is_symlink() and any(same_file(here, parent) for parent in here.parents):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        inside = PurePosixPath(here.relative_to(root).as_posix())
        yield from (inside / name for name in sorted(names) if not name.startswith("."))


def role_and_name(path: PurePosixPath) -> tuple[str | None, str]:
    """Whether a file is "blurred" or "sharp", and the name that it shares with its partner."""
    folders = list(path.parent.parts)
    for index, folder in reversed(list(enumerate(folders))):
        if folder.lower() in BLURRED + SHARP:
            del folders[index]
            role = "blurred" if folder.lower() in BLURRED else "sharp"
            return role, "/".join([*folders, _ROLE_IN_NAME.sub("", path.stem)])
    return None, path.with_suffix("").as_posix()


def split_of(folders: tuple[str, ...]) -> str | None:
    """The split that the deepest such folder is named for: `test`, `GoPro_test` or `test_set`."""
    for folder in reversed(folders):
        if (match := _SPLIT_FOLDER.fullmatch("".join(words(folder)))) is not None:
            return match["split"]
    return None


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def read_list(path: Path) -> list[tuple[int, str]]:
    """A list file's line numbers and lines, less blanks and comments, with forward slashes."""
    try:
        lines = path.read_text("utf-8-sig").replace("\\", "/").splitlines()
    except UnicodeDecodeError:
        raise FrenetError(f"{path}: not UTF-8 text") from None
    stripped = ((number, line.strip()) for number, line in enumerate(lines, 1))
    entries = [(number, line) for number, line in stripped if line and not line.startswith("#")]
    if not entries:
        raise FrenetError(f"{path}: the list is empty")
    return entries
