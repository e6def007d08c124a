"""The page's photos and the work on them.

One thread measures and one sharpens whole frames. Both give way to the photo being looked at, and above all
to the crop on screen.
"""

import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath

from frenet import formats
from frenet.deblurrer import Deblurrer
from frenet.errors import FrenetError, cause
from frenet.formats.kinds import NOT_A_PHOTO
from frenet.frame import Frame, Window
from frenet.progress import Progress, measuring, restoring
from frenet.settings import Settings
from frenet.web import pictures, results
from frenet.web.photo import Attempt, Photo, State
from frenet.web.turns import Turns

MAX_BYTES = 4 << 30
MAX_CROP = 6_000_000
"""The most pixels that are sharpened on request, ahead of the whole frame."""
_HEAD_START = 0.4
"""Seconds for the page to ask for its first crop, which would otherwise share the processor."""

_Step = Callable[[Photo, Attempt, Progress], State]


class _Cancelled(Exception):
    pass


class Studio:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        self.photos: dict[str, Photo] = {}
        self._chosen: Photo | None = None
        self._closed = False
        self._changed = threading.Condition()
        self._turns = Turns(self._changed)
        # A crop interrupts a whole frame, so it needs an engine of its own.
        self._wholes, self._crops = Deblurrer.of(settings), Deblurrer.of(settings)
        self._cropping = threading.Lock()
        # Pixels wait on disk, so that memory does not grow with the number of photos.
        self._frame = lru_cache(2)(lambda photo: formats.read(photo.path))
        self._result = lru_cache(1)(self._load_result)
        self._workers = [
            threading.Thread(target=self._work, args=lane, daemon=True)
            for lane in (
                ("waiting", "measuring", 1, self._measure),
                ("measured", "sharpening", 2, self._sharpen),
            )
        ]
        for worker in self._workers:
            worker.start()

    def warm_up(self) -> None:
        """Get the models ready while the user is still choosing a photo."""

        def load() -> None:
            with self._cropping, suppress(FrenetError):  # the photo that needs the model will show the error
                self._crops.warm_up()

        self._workers.append(threading.Thread(target=load, daemon=True))
        self._workers[-1].start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for photo in list(self.photos.values()):
                self.cancel(photo)
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    @staticmethod
    def admit(name: str, size: int) -> str:
        """The file's suffix, or a refusal before any of it is sent."""
        suffix = PurePosixPath(name).suffix.lower()
        if formats.result_suffix(Path(f"photo{suffix}")) is None:
            raise FrenetError(NOT_A_PHOTO)
        if size > MAX_BYTES:
            raise FrenetError(f"the file is larger than the limit of {MAX_BYTES >> 30} GB")
        return suffix

    def add(self, name: str, size: int, chunks: Iterable[bytes]) -> Photo:
        key = secrets.token_hex(16)
        path = self._folder / key / f"photo{self.admit(name, size)}"
        path.parent.mkdir()
        try:
            with path.open("wb") as file:
                file.writelines(chunks)
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        photo = Photo(key, name, path, Attempt(self._settings))
        with self._changed:
            self.photos[key] = photo
            self._changed.notify_all()
        return photo

    def remove(self, photo: Photo) -> None:
        with self._changed:
            self.cancel(photo)
            self.photos.pop(photo.id, None)
        shutil.rmtree(photo.path.parent, ignore_errors=True)

    def choose(self, photo: Photo) -> None:
        with self._changed:
            self._chosen = photo
            self._changed.notify_all()

    def cancel(self, photo: Photo) -> None:
        with self._changed:
            if photo.attempt.state not in ("done", "failed"):
                photo.attempt.state = "cancelled"
            self._changed.notify_all()

    def restart(self, photo: Photo, *, force: bool, blur_size: int | None) -> None:
        with self._changed:
            self.cancel(photo)
            old, settings = photo.attempt, replace(self._settings, force=force, blur_size=blur_size)
            photo.attempt = Attempt(settings, old.number + 1)
            if old.corrects and settings == old.settings:
                photo.attempt = replace(photo.attempt, state="measured", measured=True, blur=old.blur)
            photo.result_path(old).unlink(missing_ok=True)

    def before(self, photo: Photo, window: Window, longest: int) -> bytes:
        with self._turns.join(lambda: 0):
            return pictures.developed(self._frame(photo).crop(*window), photo.seen(), longest)

    def after(self, photo: Photo, window: Window, longest: int) -> bytes:
        attempt = photo.attempt
        if not attempt.measured:
            raise FrenetError("its blur has not been measured yet")
        with self._turns.join(lambda: 0):
            if attempt.state == "done":
                crop = self._result(photo, attempt).crop(*window)
            elif window[2] * window[3] > MAX_CROP:
                raise FrenetError("the whole frame is not ready yet")
            else:
                with self._cropping:
                    crop = self._crops.restore(
                        self._frame(photo), attempt.blur, strength=attempt.settings.strength, window=window
                    )
            return pictures.developed(crop, photo.seen(), longest)

    def export(self, photo: Photo, strength: float, suffix: str) -> Path:
        """Write the result as the command would, to a file that the caller deletes."""
        attempt = photo.attempt
        if attempt.state != "done":
            raise FrenetError("the whole frame is not ready yet")
        if suffix not in photo.suffixes:
            raise FrenetError(f"it can be saved as {', '.join(photo.suffixes)}")
        settings = replace(attempt.settings, strength=strength)
        target = photo.path.with_name(f"{secrets.token_hex(4)}{suffix}")
        with self._turns.join(lambda: 0):
            frame = self._frame(photo)
            if attempt.corrects:
                frame = results.blend(frame, self._result(photo, attempt), strength)
            provenance = self._wholes.provenance(frame, settings.strength, settings.force, settings.blur_size)
            try:
                formats.write(frame, target, provenance=provenance)
            except FrenetError as error:
                raise FrenetError(cause(error, target)) from None  # without the temporary name
        return target

    def _work(self, takes: State, doing: State, rank: int, step: _Step) -> None:
        def ready() -> list[Photo]:
            return [photo for photo in self.photos.values() if photo.attempt.state == takes]

        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or ready())
                if self._closed:
                    return
                photo = min(ready(), key=lambda photo: photo is not self._chosen)
                attempt = photo.attempt
                attempt.state = doing
            self._do(photo, attempt, rank, step)

    def _do(self, photo: Photo, attempt: Attempt, rank: int, step: _Step) -> None:
        def urgency() -> int:
            return 0 if attempt.state == "cancelled" else rank if photo is self._chosen else rank + 2

        def progress(fraction: float) -> None:
            attempt.progress = fraction
            wait()
            if attempt.state == "cancelled":
                raise _Cancelled

        with self._turns.join(urgency) as wait:
            try:
                state = step(photo, attempt, progress)
            except _Cancelled:
                return
            except Exception as error:  # whatever one photo raises, the others go on
                state, attempt.error = "failed", cause(error, photo.path)
            with self._changed:
                if attempt.state != "cancelled":
                    attempt.state = state

    def _measure(self, photo: Photo, attempt: Attempt, progress: Progress) -> State:
        progress(0)
        frame = self._frame(photo)
        photo.look = photo.look or pictures.look_at(frame)
        size, force = attempt.settings.blur_size, attempt.settings.force
        attempt.blur = self._wholes.measure(frame, blur_size=size, force=force, progress=measuring(progress))
        attempt.measured = True
        return "measured" if attempt.corrects else "done"

    def _sharpen(self, photo: Photo, attempt: Attempt, progress: Progress) -> State:
        if photo is self._chosen:
            time.sleep(_HEAD_START)
        restoring(progress)(0)
        result = self._wholes.restore(
            self._frame(photo), attempt.blur, strength=attempt.settings.strength, progress=restoring(progress)
        )
        results.save(result, photo.result_path(attempt))
        return "done"

    def _load_result(self, photo: Photo, attempt: Attempt) -> Frame:
        frame = self._frame(photo)
        return results.load(frame, photo.result_path(attempt)) if attempt.corrects else frame
