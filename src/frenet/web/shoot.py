"""Photos that are opened where they lie, and saved under the command's rules for names and for safety."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from frenet import batch
from frenet.atomic import remove_leftovers
from frenet.errors import FrenetError, cause
from frenet.frame import Frame
from frenet.settings import Settings

_COMMAND_REMEDY, _PAGE_REMEDY = "--overwrite replaces it", "“Replace” overwrites it"


@dataclass(frozen=True)
class Order:
    strength: float
    overwrite: bool = False
    only_changed: bool = False


@dataclass(frozen=True)
class Saved:
    """What came of an order."""

    strength: float
    problem: str | None = None
    replaceable: bool = False
    """Whether the problem is an earlier, unedited result."""


class Shoot:
    def __init__(self, jobs: Sequence[batch.Job]) -> None:
        self.jobs = jobs
        self.secret = secrets.token_hex(16)
        remove_leftovers(job.target for job in jobs)

    def names(self) -> list[str]:
        """Each photo's path from the folder that they all share."""
        paths = [job.source.absolute() for job in self.jobs]
        levels = zip(*(path.parent.parts for path in paths), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        return [Path(*path.parts[shared:]).as_posix() for path in paths]


def save(job: batch.Job, result: Frame, settings: Settings, *, overwrite: bool) -> Saved:
    try:
        earlier = batch.save(job, result, settings, overwrite=overwrite)
    except (FrenetError, OSError) as error:
        problem = cause(error, job.source)
    else:
        if not (earlier and earlier.outdated):
            return Saved(settings.strength)
        problem = earlier.message
    return Saved(
        settings.strength, problem.replace(_COMMAND_REMEDY, _PAGE_REMEDY), _COMMAND_REMEDY in problem
    )
