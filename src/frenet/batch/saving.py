"""Putting a result in its place, with its sidecars, and never in that of an original or an edit."""

from frenet import formats
from frenet.batch.occupancy import settle
from frenet.batch.outcome import Outcome
from frenet.batch.planning import Job
from frenet.batch.sidecars import copy_sidecars, with_adobe_sidecar
from frenet.errors import FrenetError
from frenet.frame import Frame
from frenet.settings import Settings


def save(job: Job, frame: Frame, settings: Settings, *, overwrite: bool = False) -> Outcome | None:
    """Write `frame`, which carries its record. An outcome means that an earlier result stays instead.

    A target that must not be replaced, or cannot be written, is a `FrenetError`.
    """
    # Even if the caller has asked, since the target may have appeared while the photo was worked on.
    settled = settle(job, settings, overwrite=overwrite)
    if not settled:
        try:
            formats.write(with_adobe_sidecar(frame, job.source, job.target), job.target, overwrite=overwrite)
        except FrenetError:
            if not (settled := settle(job, settings, overwrite=overwrite)):  # or a second run got there first
                raise
    copy_sidecars(job.source, job.target)
    return settled
