"""A photo on the page, and how far the work on it has come."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from frenet.errors import FrenetError
from frenet.formats import result_suffix
from frenet.judge.verdict import Blur
from frenet.settings import Settings

State = Literal["waiting", "measuring", "measured", "sharpening", "done", "cancelled", "failed"]


@dataclass(eq=False)
class Attempt:
    """One try with one set of settings. Changing them starts another, so stale work can spoil nothing."""

    settings: Settings
    number: int = 0
    state: State = "waiting"
    progress: float = 0.0
    measured: bool = False
    blur: Blur | None = None
    error: str | None = None

    @property
    def corrects(self) -> bool:
        return self.measured and (self.blur is None or self.blur.shaken)


@dataclass(frozen=True)
class Look:
    """What is known once the file has been read."""

    size: tuple[int, int]
    orientation: int
    exposure: float
    """Used for every picture of this photo, so that before and after differ by the deblurring alone."""
    facts: dict[str, str]
    overview: bytes = field(repr=False)
    thumbnail: bytes = field(repr=False)


@dataclass(eq=False)
class Photo:
    id: str
    name: str
    """As the browser gave it: only ever text, never part of a path."""
    path: Path
    attempt: Attempt
    look: Look | None = None

    @property
    def suffixes(self) -> list[str]:
        """The formats it can be downloaded in, its own first."""
        own = result_suffix(self.path) or ""
        return [own, ".jpg", ".tif"] if own == ".dng" else [own]

    def seen(self) -> Look:
        if self.look is None:
            raise FrenetError(self.attempt.error or "it has not been read yet")
        return self.look

    def result_path(self, attempt: Attempt) -> Path:
        return self.path.with_name(f"result-{attempt.number}.npy")

    def as_dict(self) -> dict[str, Any]:
        attempt, look, blur = self.attempt, self.look, self.attempt.blur
        return {
            "id": self.id,
            "name": self.name,
            "suffixes": self.suffixes,
            "size": look and look.size,
            "orientation": look and look.orientation,
            "facts": look and look.facts,
            "attempt": attempt.number,
            "force": attempt.settings.force,
            "blurSize": attempt.settings.blur_size,
            "state": attempt.state,
            "progress": attempt.progress,
            "measured": attempt.measured,
            "corrects": attempt.corrects,
            "blur": None if blur is None else blur.as_dict(),
            "error": attempt.error,
        }
