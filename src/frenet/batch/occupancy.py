"""What to do about a file that is already where a result should go.

Only a file that carries frenet's own record, and whose picture matches the digest in it, is ever replaced.
That one rule protects every original and every edit, whether or not it is an input, and through whatever
link or spelling it is reached.
"""

import os
from dataclasses import replace
from pathlib import Path

from frenet.batch.outcome import Outcome, Status
from frenet.batch.planning import Job
from frenet.errors import FrenetError
from frenet.formats import Provenance, fingerprint, is_unedited, read_provenance
from frenet.paths import check_writable
from frenet.settings import Settings, identify, made_with, provenance_for

_SMALLEST_PHOTO = 32
"""Bytes. A shorter file is a placeholder, such as scripts reserve a name with."""
_BY_HAND = "to make it again, delete or move it first"


def settle(job: Job, settings: Settings, *, overwrite: bool) -> Outcome | None:
    """The job's outcome if it must not write its target, and None if it may."""
    earlier = _earlier_result(job.target, overwrite)
    if earlier and overwrite and (reason := _reason_to_keep(job.target, earlier)):
        raise FrenetError(f"{job.target} is kept: {reason}")
    if earlier is None or overwrite:
        check_writable(job.target)
        return None
    if earlier.source and earlier.source != fingerprint(job.source):
        raise FrenetError(
            f"{job.target} is the result of another photo, or of this one before an edit; "
            f"{_remedy(job.target, earlier)}, or give another output"
        )
    skipped = Outcome(job.source, Status.SKIPPED, "done before", job.target, model=earlier.model)
    if _matches(earlier, settings):
        return skipped
    message = (
        f"{job.target} was made with other settings ({made_with(earlier)}); {_remedy(job.target, earlier)}"
    )
    return replace(skipped, message=message, outdated=True)


def _reason_to_keep(target: Path, earlier: Provenance) -> str | None:
    if not earlier.digest:
        return f"frenet {earlier.version} recorded nothing to show that it is unedited; {_BY_HAND}"
    return None if is_unedited(target) else f"it has been edited since frenet made it; {_BY_HAND}"


def _remedy(target: Path, earlier: Provenance) -> str:
    return _BY_HAND if _reason_to_keep(target, earlier) else "--overwrite replaces it"


def _earlier_result(target: Path, overwrite: bool) -> Provenance | None:
    if not os.path.lexists(target):
        return None
    if target.is_file():
        if target.stat().st_size < _SMALLEST_PHOTO:
            if overwrite:
                return None
            raise FrenetError(f"{target} exists; --overwrite replaces it")
        if earlier := read_provenance(target):
            return earlier
    raise FrenetError(f"{target} is not a result of frenet, so it is never overwritten; give another output")


def _matches(earlier: Provenance, settings: Settings) -> bool:
    from frenet.weights import SHIPPED

    if settings.model is None and earlier.model not in SHIPPED:
        return False
    return earlier == provenance_for(identify(settings.model or earlier.model), settings, earlier.source)
