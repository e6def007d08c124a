"""The list of photos, and what the user does to it. Pages follow it by asking what has changed."""

import secrets
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from frenet import formats
from frenet.errors import FrenetError
from frenet.formats.kinds import NOT_A_PHOTO
from frenet.frame import Window
from frenet.limits import check_region_size
from frenet.web.photo import Attempt, Photo, Wish
from frenet.web.shoot import Order, Shoot

MAX_BYTES = 4 << 30


def admit(name: str, size: int) -> str:
    """The file's suffix, or a refusal before any of it is sent."""
    suffix = PurePosixPath(name).suffix.lower()
    if formats.result_suffix(Path(f"photo{suffix}")) is None:
        raise FrenetError(NOT_A_PHOTO)
    if size > MAX_BYTES:
        raise FrenetError(f"the file is larger than the limit of {MAX_BYTES >> 30} GB")
    return suffix


class Album:
    """A photo is reached by its random id, or listed by its owner's secret. Other users have neither."""

    def __init__(self, folder: Path, shoot: Shoot | None) -> None:
        self.photos: dict[str, Photo] = {}
        self.chosen: Photo | None = None
        self.changed = threading.Condition()
        self._folder, self._shoot = folder, shoot
        self._run, self._revision = secrets.token_hex(8), 0
        self._last_removed: Photo | None = None
        if shoot:
            for job, name in zip(shoot.jobs, shoot.names(), strict=True):
                self._enter(secrets.token_hex(16), shoot.secret, name, job.source, job.target)

    def news(self, owner: str, since: int) -> dict[str, Any]:
        """The owner's photos that have changed after the revision `since`."""
        with self.changed:
            fresh = [photo for photo in self.photos.values() if photo.revision > since]
            return {
                "run": self._run,
                "revision": self._revision,
                "photos": [photo.as_dict() for photo in fresh if owner and photo.owner == owner],
                "shootIsHidden": bool(self._shoot and self._shoot.secret != owner),
            }

    def describe(self, photo: Photo) -> dict[str, Any]:
        with self.changed:
            return photo.as_dict()

    @contextmanager
    def changing(self, photo: Photo, *, quietly: bool = False) -> Iterator[None]:
        """Pages learn of the change. So do the workers, unless it is made `quietly`."""
        with self.changed:
            yield
            photo.revision = self._revision = self._revision + 1
            if not quietly:
                self.changed.notify_all()

    def add(self, owner: str, name: str, size: int, chunks: Iterable[bytes]) -> Photo:
        key = secrets.token_hex(16)
        path = self._folder / key / f"photo{admit(name, size)}"
        path.parent.mkdir()
        try:
            with path.open("wb") as file:
                file.writelines(chunks)
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        return self._enter(key, owner, name, path, None)

    def remove(self, photo: Photo) -> None:
        """Its temporary files stay until the next removal, so that this one can be undone."""
        with self.changing(photo):
            if photo.removed:
                return
            photo.removed, earlier, self._last_removed = True, self._last_removed, photo
            if earlier:
                earlier.look, earlier.attempt = None, Attempt(number=earlier.attempt.number + 1)
        if earlier:
            shutil.rmtree(earlier.folder, ignore_errors=True)

    def bring_back(self, photo: Photo) -> None:
        with self.changing(photo):
            if photo is self._last_removed:
                photo.removed, self._last_removed = False, None
            elif photo.removed:
                raise FrenetError("only the photo that was removed last can be brought back")

    def choose(self, photo: Photo) -> None:
        with self.changing(photo):
            self.chosen = photo

    def pause(self, photo: Photo, *, paused: bool) -> None:
        with self.changing(photo):
            photo.attempt.paused = paused

    def want(self, photo: Photo) -> None:
        with self.changing(photo):
            photo.wanted, photo.attempt.paused = True, False

    def order(self, photo: Photo, order: Order) -> None:
        if photo.target is None:
            raise FrenetError("it is not in the folder that frenet was started with; download it instead")
        with self.changing(photo):
            photo.order, photo.attempt.paused = order, False

    def override(self, photo: Photo, *, force: bool, blur_size: int | None) -> None:
        with self.changing(photo):
            self._ask(photo, replace(photo.attempt.wish, force=force, blur_size=blur_size))

    def mark(self, photo: Photo, region: Window) -> None:
        check_region_size(*(region[2:] if photo.seen().orientation > 4 else region[:1:-1]))
        with self.changing(photo):
            wish = photo.attempt.wish
            self._ask(photo, replace(wish, regions=tuple(dict.fromkeys([*wish.regions, region]))))

    def unmark(self, photo: Photo, region: Window) -> None:
        with self.changing(photo):
            wish = photo.attempt.wish
            self._ask(photo, replace(wish, regions=tuple(each for each in wish.regions if each != region)))

    def retry(self, photo: Photo) -> None:
        with self.changing(photo):
            self._ask(photo, photo.attempt.wish)

    def _ask(self, photo: Photo, wish: Wish) -> None:
        old = photo.attempt
        if wish != old.wish or old.error:
            photo.attempt = old.followed_by(wish)
            photo.result_path(old).unlink(missing_ok=True)

    def _enter(self, key: str, owner: str, name: str, path: Path, target: Path | None) -> Photo:
        with self.changed:
            photo = Photo(key, owner, len(self.photos), name, path, self._folder / key, target)
            with self.changing(photo):
                self.photos[key] = photo
        return photo
