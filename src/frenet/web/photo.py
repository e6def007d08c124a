"""A photo on the page, and how far the work on it has come."""

import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from frenet.errors import FrenetError
from frenet.formats import result_suffix
from frenet.frame import Window
from frenet.judge.verdict import Blur
from frenet.web.shoot import Order, Saved

Stage = Literal["waiting", "measuring", "measured", "sharpening", "done"]


@dataclass(frozen=True)
class Wish:
    """What the user asks of a photo, apart from the strength, which needs no new work."""

    force: bool = False
    blur_size: int | None = None
    regions: tuple[Window, ...] = ()

    @property
    def parts(self) -> tuple[Window | None, ...]:
        """What is measured. None is the whole frame."""
        return self.regions or (None,)


@dataclass(eq=False)
class Attempt:
    """One try at one wish. Changing that starts another, so stale work can spoil nothing."""

    wish: Wish = field(default_factory=Wish)
    number: int = 0
    stage: Stage = "waiting"
    progress: float = 0.0
    paused: bool = False
    error: str | None = None
    found: dict[Window | None, Blur | None] = field(default_factory=dict)
    """The blur of each part that has been measured. A blind model finds None."""
    result_bytes: int = 0
    saved: Saved | None = None

    @property
    def state(self) -> str:
        return "failed" if self.error else "paused" if self.paused and self.stage != "done" else self.stage

    @property
    def measured(self) -> bool:
        return self.stage not in ("waiting", "measuring")

    @property
    def blurs(self) -> list[Blur]:
        return [blur for part in self.wish.parts if (blur := self.found.get(part))]

    @property
    def needs_sharpening(self) -> bool:
        return not self.blurs or any(blur.shaken for blur in self.blurs)

    @property
    def corrects(self) -> bool:
        return self.measured and self.needs_sharpening

    def followed_by(self, wish: Wish) -> "Attempt":
        """The next attempt, with the measurements that still hold."""
        alike = (wish.force, wish.blur_size) == (self.wish.force, self.wish.blur_size)
        return Attempt(wish, self.number + 1, found=dict(self.found) if alike else {})


@dataclass(frozen=True)
class Look:
    """What is known once the file has been read."""

    size: tuple[int, int]
    orientation: int
    exposure: float
    """Used for every picture of this photo, so that before and after differ by the deblurring alone."""
    facts: dict[str, str]
    fingerprint: str
    thumbnail: bytes = field(repr=False)


@dataclass(eq=False)
class Photo:
    id: str
    owner: str
    """The secret of the list that it is on."""
    number: int
    """Its place among all photos."""
    name: str
    """As the browser gave it: only ever text, never part of a path."""
    path: Path
    folder: Path
    """For its temporary files."""
    target: Path | None = None
    """Where its result is saved, if it belongs to a shoot."""
    attempt: Attempt = field(default_factory=Attempt)
    look: Look | None = None
    order: Order | None = None
    """How to save it, once it is done."""
    wanted: bool = False
    """Whether a download waits for it."""
    removed: bool = False
    revision: int = 0
    reading: threading.Lock = field(default_factory=threading.Lock)

    @property
    def suffixes(self) -> list[str]:
        """The formats it can be downloaded in, its own first."""
        own = result_suffix(self.path) or ""
        return [own, ".jpg", ".tif"] if own == ".dng" else [own]

    @property
    def overview_path(self) -> Path:
        return self.folder / "overview.jpg"

    def result_path(self, attempt: Attempt) -> Path:
        return self.folder / f"result-{attempt.number}"

    def seen(self) -> Look:
        if self.look is None:
            raise FrenetError(self.attempt.error or "it has not been read yet")
        return self.look

    def as_dict(self) -> dict[str, Any]:
        attempt, look, wish = self.attempt, self.look, self.attempt.wish
        blurs = {part: blur.as_dict() for part in wish.parts if (blur := attempt.found.get(part))}
        return {
            "id": self.id,
            "number": self.number,
            "revision": self.revision,
            "removed": self.removed,
            "name": self.name,
            "suffixes": self.suffixes,
            "target": self.target and str(self.target),
            "size": look and look.size,
            "orientation": look and look.orientation,
            "fingerprint": look and look.fingerprint,
            "facts": look and look.facts,
            "attempt": attempt.number,
            "force": wish.force,
            "blurSize": wish.blur_size,
            "regions": [{"window": _named(region), "blur": blurs.get(region)} for region in wish.regions],
            "state": attempt.state,
            "progress": attempt.progress,
            "measured": attempt.measured,
            "corrects": attempt.corrects,
            "blind": attempt.measured and not blurs,
            "blur": blurs.get(None),
            "error": attempt.error,
            "saving": self.order is not None,
            "saved": attempt.saved and asdict(attempt.saved),
        }


def _named(window: Window) -> dict[str, int]:
    return dict(zip(("top", "left", "height", "width"), window, strict=True))
