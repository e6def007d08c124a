"""The photos, the work on them, and the pictures and files that the page asks for."""

import secrets
import threading
from contextlib import suppress
from pathlib import Path

from frenet import formats
from frenet.errors import FrenetError, cause
from frenet.frame import Frame, Window
from frenet.settings import Settings
from frenet.web import pictures
from frenet.web.album import Album
from frenet.web.deblurrers import Deblurrers
from frenet.web.faults import Superseded
from frenet.web.originals import Originals
from frenet.web.photo import Attempt, Photo
from frenet.web.results import Results
from frenet.web.shoot import Shoot
from frenet.web.workshop import Workshop

MAX_CROP = 6_000_000
"""The most pixels that are sharpened on request, ahead of the whole frame."""
_NOT_READY = "the whole frame is not ready yet"


class Studio:
    def __init__(self, folder: Path, settings: Settings, shoot: Shoot | None) -> None:
        self.album = Album(folder, shoot)
        self._deblurrers, self._originals = Deblurrers(settings), Originals(self.album)
        self._results = Results(self._originals, self._deblurrers)
        self._workshop = Workshop(self.album, self._originals, self._results, self._deblurrers)
        self._cropping = threading.Lock()
        self._warming = threading.Thread(target=self._load_models, daemon=True)

    def warm_up(self) -> None:
        """Get the models ready while the user is still choosing a photo."""
        self._warming.start()

    def close(self) -> None:
        self._workshop.close()
        if self._warming.is_alive():
            self._warming.join()

    def before(self, photo: Photo, window: Window, longest: int) -> bytes:
        with self._workshop.turns.interrupting():
            return pictures.developed(self._originals.frame(photo).crop(*window), photo.seen(), longest)

    def after(self, photo: Photo, window: Window, longest: int) -> bytes:
        attempt = photo.attempt
        if not attempt.measured:
            raise Superseded
        with self._workshop.turns.interrupting():
            if attempt.stage == "done":
                crop = self._results.load(photo, attempt).crop(*window)
            else:
                crop = self._early_crop(photo, attempt, window)
            return pictures.developed(crop, photo.seen(), longest)

    def export(self, photo: Photo, strength: float, suffix: str) -> Path:
        """Write the result as the command would, to a file that the caller deletes."""
        attempt = photo.attempt
        if attempt.stage != "done":
            raise FrenetError(_NOT_READY)
        if suffix not in photo.suffixes:
            raise FrenetError(f"it can be saved as {', '.join(photo.suffixes)}")
        target = photo.folder / f"{secrets.token_hex(4)}{suffix}"
        with self._workshop.turns.interrupting():
            frame, _ = self._results.finished(photo, attempt, strength)
            try:
                formats.write(frame, target, exposure=photo.seen().exposure)
            except FrenetError as error:  # whose words are about a file that the user never named
                raise error.__cause__ or FrenetError(cause(error, target)) from None
        with self.album.changing(photo):
            photo.wanted = False
        return target

    def _early_crop(self, photo: Photo, attempt: Attempt, window: Window) -> Frame:
        if window[2] * window[3] > MAX_CROP:
            raise FrenetError(_NOT_READY)
        chosen = self.album.chosen

        def check(_: float = 0) -> None:
            if photo.attempt is not attempt or self.album.chosen not in (photo, chosen):
                raise Superseded

        with self._cropping, self._deblurrers.borrowed() as deblurrer:
            check()
            frame = self._originals.frame(photo)
            return deblurrer.restore(frame, attempt.blurs or None, window=window, progress=check)

    def _load_models(self) -> None:
        # The photo that needs a model will show its error.
        with self._cropping, suppress(FrenetError), self._deblurrers.borrowed() as deblurrer:
            deblurrer.warm_up()
