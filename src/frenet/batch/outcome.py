"""What became of each photo."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from frenet.version import __version__


class Status(StrEnum):
    SHARPENED = "sharpened"
    SHARP = "already sharp"
    LEFT_ALONE = "left alone"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    source: Path
    status: Status
    message: str
    target: Path | None = None
    """The photo's result, if there is one now."""
    outdated: bool = False
    """Whether that result is an earlier one, made with other settings."""
    model: str | None = None
    blur: dict[str, Any] | None = None
    seconds: float = 0.0
    regions: tuple[dict[str, Any], ...] = ()
    """Each box that was asked for, with its own blur."""

    def as_dict(self) -> dict[str, Any]:
        return {
            "input": str(self.source),
            "output": self.target and str(self.target),
            "status": self.status.value,
            "message": self.message,
            "outdated": self.outdated,
            "model": self.model,
            "blur": self.blur,
            "regions": list(self.regions),
            "seconds": round(self.seconds, 2),
        }


def as_report(outcomes: Sequence[Outcome], *, interrupted: bool = False) -> dict[str, Any]:
    counts = Counter(outcome.status for outcome in outcomes)
    return {
        "version": __version__,
        "interrupted": interrupted,
        "summary": {status.value: counts[status] for status in Status},
        "files": [outcome.as_dict() for outcome in sorted(outcomes, key=lambda outcome: outcome.source)],
    }
