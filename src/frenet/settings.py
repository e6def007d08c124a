"""A user's settings, and what a result records of them."""

import re
from dataclasses import dataclass
from pathlib import Path

from frenet.errors import FrenetError
from frenet.formats import Box, Provenance, fingerprint
from frenet.limits import check_blur_size, check_region_size
from frenet.version import __version__


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    """A shipped model's name or a weights file. None picks a shipped model by each photo's kind."""
    strength: float = 1.0
    force: bool = False
    blur_size: float | None = None
    overlap: int | None = None
    device: str | None = None
    precision: str | None = None
    regions: tuple[Box, ...] = ()
    """The boxes to correct, each by its own blur. With none, it is the whole frame."""

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= 1:
            raise FrenetError(f"the strength must be between 0 and 1, not {self.strength}")
        check_blur_size(self.blur_size)


def parse_region(text: str) -> Box:
    """From LEFT,TOP,WIDTH,HEIGHT."""
    if not re.fullmatch(r"[0-9]{1,9}(\s*,\s*[0-9]{1,9}){3}", text.strip()):
        raise FrenetError(f"a region is LEFT,TOP,WIDTH,HEIGHT in whole pixels from 0 up, not {text!r}")
    box = Box(*map(int, text.split(",")))
    check_region_size(box.width, box.height)
    return box


def identify(model: str | Path) -> tuple[str, str | None]:
    """A model's name, and its file's fingerprint, since it may be trained further under the same name.

    A shipped model needs none: the version pins it.
    """
    from frenet.weights import SHIPPED, locate

    if isinstance(model, str) and model.lower() in SHIPPED:
        return model.lower(), None
    return Path(model).name, fingerprint(locate(model))


def provenance_for(model: tuple[str, str | None], settings: Settings, source: str) -> Provenance:
    """`model` is what `identify` gives, and `source` the fingerprint of the photo's file."""
    options = {
        "weights": model[1],
        "force": "yes" if settings.force else None,
        "blur-size": settings.blur_size and f"{settings.blur_size:g}",
        "regions": ";".join(map(str, sorted(set(settings.regions)))) or None,
        "overlap": settings.overlap,
        "precision": settings.precision,
    }
    given = " ".join(f"{name}={value}" for name, value in options.items() if value is not None)
    return Provenance(__version__, model[0], float(settings.strength), settings=given, source=source)


def made_with(made: Provenance) -> str:
    return f"frenet {made.version}, model {made.model}, strength {made.strength:g} {made.settings}".strip()
