"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work done. It may raise, to cancel."""

MEASURING_SHARE = 0.3
"""Roughly how much of a shaken photo's time goes on measuring its blur."""


def stage(progress: Progress | None, start: float, stop: float) -> Progress:
    """Progress through one stage, reported as its part of the whole."""
    return lambda done: progress(stop - (1 - done) * (stop - start)) if progress else None


def measuring(progress: Progress) -> Progress:
    """The first part of a photo's `progress`."""
    return stage(progress, 0, MEASURING_SHARE)


def restoring(progress: Progress) -> Progress:
    """The rest of a photo's `progress`."""
    return stage(progress, MEASURING_SHARE, 1)
