"""Who may use the processor. One job runs at a time; the others wait where they stand, and lose no work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from frenet.web.faults import Superseded
from frenet.web.photo import Attempt, Photo

MOST_BEGUN = 3
"""Each job that has begun holds a frame in memory. To begin one more, the least advanced is given up."""

Wait = Callable[[], None]
"""A job calls it between steps. It returns when it is that job's turn, or raises `Superseded`."""


@dataclass(frozen=True)
class Job:
    photo: Photo
    attempt: Attempt
    step: Callable[[Photo, Attempt, Wait], None]

    @property
    def stale(self) -> bool:
        return self.photo.removed or self.photo.attempt is not self.attempt


class Turns:
    def __init__(
        self, changed: threading.Condition, first: Callable[[], Job | None], do: Callable[[Job, Wait], None]
    ) -> None:
        """Whenever `changed` is notified, the turn goes to the job that `first` gives."""
        self._changed, self._first, self._do = changed, first, do
        self._turn: Job | None = None
        self._begun: set[Job] = set()
        self._given_up: set[Job] = set()
        self._interruptions = 0
        self._closed = False
        threading.Thread(target=self._direct, daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._begun)

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """For short work that the user is waiting to see."""
        with self._changed:
            self._interruptions += 1
        try:
            yield
        finally:
            with self._changed:
                self._interruptions -= 1
                self._changed.notify_all()

    def _direct(self) -> None:
        with self._changed:
            while not self._closed:
                job = self._turn = self._first()
                if job and job not in self._begun:
                    if len(self._begun) < MOST_BEGUN:
                        self._begun.add(job)
                        threading.Thread(target=self._run, args=[job], daemon=True).start()
                    elif not any(map(self._is_over, self._begun)):
                        self._given_up.add(min(self._begun, key=lambda each: each.attempt.progress))
                self._changed.notify_all()
                self._changed.wait()

    def _run(self, job: Job) -> None:
        try:
            self._do(job, partial(self._wait, job))
        finally:
            with self._changed:
                self._begun.remove(job)
                self._given_up.discard(job)
                self._changed.notify_all()

    def _wait(self, job: Job) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_over(job) or (job == self._turn and not self._interruptions)
            )
            if self._is_over(job):
                raise Superseded

    def _is_over(self, job: Job) -> bool:
        return self._closed or job.stale or job in self._given_up
