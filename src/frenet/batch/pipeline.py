"""Work through a plan, reading the next photo and writing the last while this one is deblurred."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from frenet import formats
from frenet.atomic import remove_leftovers
from frenet.batch.occupancy import settle
from frenet.batch.outcome import Outcome, Status
from frenet.batch.planning import Job
from frenet.batch.prefetch import reading_ahead
from frenet.errors import FrenetError
from frenet.frame import Frame
from frenet.restorer import (
    Progress,
    Restorer,
    Settings,
    cause,
    measuring,
    needs_work,
    provenance_of,
    restoring,
)

if TYPE_CHECKING:
    from frenet.guide import Blur


@dataclass(frozen=True)
class _Photo:
    job: Job
    frame: Frame


@dataclass(frozen=True)
class _Result(_Photo):
    outcome: Outcome
    """What to report once it is written."""


def run(
    jobs: Sequence[Job],
    settings: Settings,
    *,
    report: Callable[[Outcome], None],
    progress: Callable[[Job, float], None] = lambda job, fraction: None,
    overwrite: bool = False,
) -> None:
    """Do `jobs`, and `report` each one's outcome in order, from another thread, once its file is whole.

    At most three photos are in memory. An interruption still lets a finished photo be written.
    """
    remove_leftovers(job.target for job in jobs)
    restorer = Restorer()

    def finish(done: _Result | Outcome) -> None:
        report(done if isinstance(done, Outcome) else _write(done, settings, overwrite))

    read = partial(_read, settings=settings, overwrite=overwrite)
    with reading_ahead(read, jobs) as photos, ThreadPoolExecutor(1, "write") as writer:
        writing: Future[None] | None = None
        restorer.check(settings)
        for photo in photos:
            if isinstance(photo, _Photo):
                photo = _deblur(photo, restorer, settings, partial(progress, photo.job))
            earlier, writing = writing, writer.submit(finish, photo)
            if earlier:
                earlier.result()
        if writing:
            writing.result()


def _read(job: Job, settings: Settings, overwrite: bool) -> _Photo | Outcome:
    try:
        return settle(job, settings, overwrite=overwrite) or _Photo(job, formats.read(job.source))
    except Exception as error:  # whatever one file raises, the batch goes on
        return Outcome(job.source, Status.FAILED, cause(error, job.source))


def _deblur(photo: _Photo, restorer: Restorer, settings: Settings, progress: Progress) -> _Result | Outcome:
    job, frame, blur, start = photo.job, photo.frame, None, time.perf_counter()
    progress(0)
    try:
        if settings.strength:
            blur = restorer.measure(frame, settings, measuring(progress))
            if needs_work(blur):
                frame = restorer.restore(frame, blur, settings, restoring(progress))
    except Exception as error:
        return Outcome(job.source, Status.FAILED, cause(error, job.source))
    progress(1)
    status, message = _verdict(blur, settings)
    found = None if blur is None else blur.as_dict()
    outcome = Outcome(
        job.source, status, message, job.target, blur=found, seconds=time.perf_counter() - start
    )
    return _Result(job, frame, outcome)


def _verdict(blur: Blur | None, settings: Settings) -> tuple[Status, str]:
    if not settings.strength:
        return Status.LEFT_ALONE, "the strength is 0"
    if blur is None:
        return Status.SHARPENED, "by a blind model"
    if blur.shaken:
        caution = ", in part, as the estimate is uncertain" if blur.trust < 0.9 else ""
        return Status.SHARPENED, f"{blur.length:.0f} px of blur{caution}"
    if blur.verdict == "sharp":
        return Status.SHARP, "no blur found"
    if not blur.length:
        return Status.LEFT_ALONE, "it is too small for its blur to be measured"
    return Status.LEFT_ALONE, "the blur estimate is doubtful; --force corrects it anyway"


def _write(photo: _Result, settings: Settings, overwrite: bool) -> Outcome:
    job = photo.job
    try:
        # Once more, since the target may have appeared while the photo was worked on.
        if settled := settle(job, settings, overwrite=overwrite):
            return settled
        provenance = provenance_of(photo.frame, settings, formats.fingerprint_of(photo.frame))
        try:
            formats.write(photo.frame, job.target, provenance=provenance, overwrite=overwrite)
        except FrenetError:
            if settled := settle(job, settings, overwrite=overwrite):  # a second run got there first
                return settled
            raise
    except Exception as error:
        return Outcome(job.source, Status.FAILED, cause(error, job.source))
    return replace(photo.outcome, model=provenance.model)
