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
from frenet.batch.saving import save
from frenet.batch.sidecars import copy_sidecars
from frenet.errors import cause
from frenet.frame import Frame
from frenet.progress import Progress, measuring, restoring
from frenet.settings import Settings

if TYPE_CHECKING:
    from frenet.deblurrer import Deblurrer
    from frenet.judge.verdict import Blur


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
    only_changed: bool = False,
) -> None:
    """Do `jobs`, and `report` each one's outcome in order, from another thread, once its file is whole.

    At most three photos are in memory. An interruption still lets a finished photo be written.
    """
    remove_leftovers(job.target for job in jobs)

    def finish(done: _Result | Outcome) -> None:
        if isinstance(done, Outcome):
            report(done)
        elif only_changed and done.outcome.status != Status.SHARPENED:
            report(_unwritten(done))
        else:
            report(_write(done, settings, overwrite))

    read = partial(_read, settings=settings, overwrite=overwrite)
    with reading_ahead(read, jobs) as photos, ThreadPoolExecutor(1, "write") as writer:
        writing: Future[None] | None = None
        from frenet.deblurrer import Deblurrer  # PyTorch loads while the first photo is read.

        deblur = Deblurrer.of(settings)
        for photo in photos:
            if isinstance(photo, _Photo):
                photo = _deblur(photo, deblur, settings, partial(progress, photo.job))
            earlier, writing = writing, writer.submit(finish, photo)
            if earlier:
                earlier.result()
        if writing:
            writing.result()


def _read(job: Job, settings: Settings, overwrite: bool) -> _Photo | Outcome:
    try:
        if settled := settle(job, settings, overwrite=overwrite):
            copy_sidecars(job.source, job.target)  # those made since, or that a stopped run left out
        return settled or _Photo(job, formats.read(job.source))
    except Exception as error:  # whatever one file raises, the batch goes on
        return Outcome(job.source, Status.FAILED, cause(error, job.source))


def _deblur(photo: _Photo, deblur: Deblurrer, settings: Settings, progress: Progress) -> _Result | Outcome:
    job, frame, boxes, start = photo.job, photo.frame, settings.regions, time.perf_counter()
    blurs: list[Blur] = []
    progress(0)
    try:
        provenance = deblur.provenance(frame, settings.strength, settings.force, settings.blur_size, boxes)
        regions = [formats.stored_window(frame, box) for box in boxes]
        if settings.strength:
            blurs = deblur.measure_each(
                frame,
                regions,
                blur_size=settings.blur_size,
                force=settings.force,
                progress=measuring(progress),
            )
            frame = deblur.restore(frame, blurs, strength=settings.strength, progress=restoring(progress))
    except Exception as error:
        return Outcome(job.source, Status.FAILED, cause(error, job.source))
    progress(1)
    whole, boxed = blurs[0] if blurs and not boxes else None, dict(zip(boxes, blurs, strict=False))
    status, message = _verdict_on_boxes(boxed, settings) if boxed else _verdict(whole, settings)
    outcome = Outcome(
        job.source,
        status,
        message,
        job.target,
        model=provenance.model,
        blur=whole.as_dict() if whole else None,
        regions=tuple(box._asdict() | {"blur": blur.as_dict()} for box, blur in boxed.items()),
        seconds=time.perf_counter() - start,
    )
    return _Result(job, formats.recorded(frame, provenance), outcome)


def _verdict(blur: Blur | None, settings: Settings) -> tuple[Status, str]:
    if not settings.strength:
        return Status.LEFT_ALONE, "the strength is 0"
    if blur is None:
        return Status.SHARPENED, "by a blind model"
    if blur.shaken or blur.verdict == "sharp":
        return Status.SHARPENED if blur.shaken else Status.SHARP, blur.reason
    return Status.LEFT_ALONE, blur.reason + "; --force corrects it anyway" * (blur.finding != "small")


def _verdict_on_boxes(blurs: dict[formats.Box, Blur], settings: Settings) -> tuple[Status, str]:
    statuses, messages = zip(*(_verdict(blur, settings) for blur in blurs.values()), strict=True)
    status = next(each for each in (Status.SHARPENED, Status.LEFT_ALONE, Status.SHARP) if each in statuses)
    return status, " | ".join(f"region {box}: {text}" for box, text in zip(blurs, messages, strict=True))


def _unwritten(photo: _Result) -> Outcome:
    """With `overwrite`, an earlier result may be there. It is not deleted, so the user must hear of it."""
    outcome, target = photo.outcome, photo.job.target
    if formats.read_provenance(target) is None:
        return replace(outcome, target=None)
    return replace(outcome, message=f"{outcome.message}; the earlier {target} is kept", outdated=True)


def _write(photo: _Result, settings: Settings, overwrite: bool) -> Outcome:
    try:
        return save(photo.job, photo.frame, settings, overwrite=overwrite) or photo.outcome
    except Exception as error:
        return Outcome(photo.job.source, Status.FAILED, cause(error, photo.job.source))
