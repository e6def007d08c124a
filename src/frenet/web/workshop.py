"""The work that goes on by itself: opening, measuring, sharpening and saving, the chosen photo first."""

import threading
import time

from frenet import batch
from frenet.progress import MEASURING_SHARE, Progress, measuring, restoring, stage
from frenet.web.album import Album
from frenet.web.deblurrers import Deblurrers
from frenet.web.faults import Superseded, plainly
from frenet.web.originals import Originals
from frenet.web.photo import Attempt, Photo, Stage
from frenet.web.results import Results
from frenet.web.shoot import Saved, save
from frenet.web.turns import Job, Turns, Wait

ROOM = 4 << 30
"""Bytes of results. Past this, a photo is sharpened only when it is asked for, and an older result goes."""
_HEAD_START = 0.4
"""Seconds for the page to ask for its first crop, which would otherwise share the processor."""
_ORDER: tuple[Stage, ...] = ("done", "measuring", "waiting", "sharpening", "measured")
"""Saving is quick, and verdicts are worth more than whole frames. What has begun goes before what has not."""


class Workshop:
    def __init__(self, album: Album, originals: Originals, results: Results, deblurrers: Deblurrers) -> None:
        self._album, self._originals, self._results = album, originals, results
        self._deblurrers, self._closed = deblurrers, False
        self.turns = Turns(album.changed, self._first_job, self._do)
        self._opener = threading.Thread(target=self._open_chosen, daemon=True)
        self._opener.start()

    def close(self) -> None:
        self._closed = True
        self.turns.close()
        self._opener.join()

    def _first_job(self) -> Job | None:
        has_room = self._stored() < ROOM

        def has_work(photo: Photo) -> bool:
            if photo.removed or photo.attempt.state in ("failed", "paused"):
                return False
            if photo.attempt.stage == "done":
                return photo.order is not None
            return photo.attempt.stage != "measured" or has_room or self._is_asked_for(photo)

        def rank(photo: Photo) -> tuple[bool, bool, int]:
            is_other = photo is not self._album.chosen
            return is_other, not self._is_asked_for(photo), _ORDER.index(photo.attempt.stage)

        if not (photo := min(filter(has_work, self._album.photos.values()), key=rank, default=None)):
            return None
        attempt = photo.attempt
        step = self._save if attempt.stage == "done" else self._sharpen if attempt.measured else self._measure
        return Job(photo, attempt, step)

    def _is_asked_for(self, photo: Photo) -> bool:
        return photo is self._album.chosen or photo.wanted or photo.order is not None

    def _do(self, job: Job, wait: Wait) -> None:
        photo, attempt = job.photo, job.attempt
        try:
            job.step(photo, attempt, wait)
        except Superseded:
            self._enter(photo, attempt, "measured" if attempt.measured else "waiting")
        except Exception as error:  # whatever one photo raises, the others go on
            with self._album.changing(photo):
                attempt.error = plainly(error, photo.path)

    def _enter(self, photo: Photo, attempt: Attempt, new: Stage) -> None:
        with self._album.changing(photo):
            attempt.stage = new
            attempt.progress = {"waiting": 0, "measuring": 0, "done": 1}.get(new, MEASURING_SHARE)

    def _progress(self, photo: Photo, attempt: Attempt, wait: Wait) -> Progress:
        def report(fraction: float) -> None:
            with self._album.changing(photo, quietly=True):
                attempt.progress = fraction
            wait()

        return report

    def _open_chosen(self) -> None:
        """Show the chosen photo at once, whatever else is being done."""

        def unseen() -> Photo | None:
            photo = self._album.chosen
            return photo if photo and not (photo.look or photo.removed or photo.attempt.error) else None

        while True:
            with self._album.changed:
                self._album.changed.wait_for(lambda: self._closed or unseen())
                if self._closed or not (photo := unseen()):
                    return
            with self.turns.interrupting():
                self._do(Job(photo, photo.attempt, self._open), lambda: None)

    def _open(self, photo: Photo, attempt: Attempt, wait: Wait) -> None:
        self._originals.frame(photo)

    def _measure(self, photo: Photo, attempt: Attempt, wait: Wait) -> None:
        self._enter(photo, attempt, "measuring")
        wait()
        frame, wish = self._originals.frame(photo), attempt.wish
        parts = [part for part in wish.parts if part not in attempt.found]
        progress = measuring(self._progress(photo, attempt, wait))
        with self._deblurrers.borrowed() as deblurrer:
            for index, part in enumerate(parts):
                report = stage(progress, index / len(parts), (index + 1) / len(parts))
                attempt.found[part] = deblurrer.measure(
                    frame, region=part, blur_size=wish.blur_size, force=wish.force, progress=report
                )
        self._enter(photo, attempt, "measured" if attempt.needs_sharpening else "done")

    def _sharpen(self, photo: Photo, attempt: Attempt, wait: Wait) -> None:
        self._enter(photo, attempt, "sharpening")
        if photo is self._album.chosen:
            time.sleep(_HEAD_START)
        wait()
        frame, progress = self._originals.frame(photo), restoring(self._progress(photo, attempt, wait))
        with self._deblurrers.borrowed() as deblurrer:
            result = deblurrer.restore(frame, attempt.blurs or None, progress=progress)
        self._results.store(photo, attempt, result)
        with self._album.changed:
            self._make_room()
            self._enter(photo, attempt, "done")

    def _save(self, photo: Photo, attempt: Attempt, wait: Wait) -> None:
        order, saved = photo.order, attempt.saved
        assert order is not None
        assert photo.target is not None
        try:
            if attempt.corrects or not order.only_changed:
                frame, settings = self._results.finished(photo, attempt, order.strength)
                saved = save(batch.Job(photo.path, photo.target), frame, settings, overwrite=order.overwrite)
        except Exception as error:  # the result itself is sound, and can be saved later
            saved = Saved(order.strength, plainly(error, photo.path))
        with self._album.changing(photo):
            attempt.saved = saved
            if photo.order is order and photo.attempt is attempt:
                photo.order = None

    def _stored(self) -> int:
        return sum(photo.attempt.result_bytes for photo in self._album.photos.values())

    def _make_room(self) -> None:
        """The store stays full, or what is dropped here would be sharpened again at once."""
        excess = self._stored() - ROOM
        for photo in sorted(self._album.photos.values(), key=lambda photo: photo.revision):
            attempt = photo.attempt
            if (
                attempt.stage == "done"
                and 0 < attempt.result_bytes <= excess
                and not self._is_asked_for(photo)
            ):
                excess -= attempt.result_bytes
                self._results.discard(photo, attempt)
                self._enter(photo, attempt, "measured")
