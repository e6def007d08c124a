"""The temporary folder that holds the page's copies of photos."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "frenet-page-"


class Scratch:
    """It is locked for as long as its process lives, so the next server can delete what a killed one left."""

    def __init__(self) -> None:
        _remove_abandoned()
        self._folder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
        self._lock = _lock_of(Path(self._folder.name))
        self._lock.acquire()
        self.path = Path(self._folder.name, "photos")
        self.path.mkdir()  # only now, so that a folder which has one and is not locked is abandoned

    def close(self) -> None:
        self._lock.release()
        self._folder.cleanup()


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / "lock", blocking=False, thread_local=False)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if not folder.is_symlink() and (folder / "photos").is_dir():
                _lock_of(folder).acquire().lock.release()
                shutil.rmtree(folder)
