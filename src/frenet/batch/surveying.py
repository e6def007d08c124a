"""Describe photos and measure their blur, writing nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frenet import formats
from frenet.batch.finding import Found
from frenet.batch.prefetch import reading_ahead
from frenet.errors import cause
from frenet.frame import Frame
from frenet.settings import Settings

if TYPE_CHECKING:
    from frenet.judge.verdict import Blur


@dataclass(frozen=True)
class Survey:
    path: Path
    error: str | None = None
    size: tuple[int, int] = (0, 0)
    facts: dict[str, str] = field(default_factory=dict)
    provenance: formats.Provenance | None = None
    blur: Blur | None = None

    def as_dict(self) -> dict[str, Any]:
        if self.blur is None:
            return {"path": str(self.path), "error": self.error}
        return {
            "path": str(self.path),
            "height": self.size[0],
            "width": self.size[1],
            "facts": self.facts,
            "provenance": self.provenance and asdict(self.provenance),
            "blur": self.blur.as_dict(),
        }


def survey(
    photos: Sequence[Found], settings: Settings, progress: Callable[[Path, float], None]
) -> Iterator[Survey]:
    """In order. On a CPU each thread takes a photo of its own, and calls `progress` from there."""
    with reading_ahead(_read, photos[:1]) as first:
        from frenet.deblurrer import Deblurrer  # PyTorch loads while the first photo is read.
        from frenet.threads import streamed

        deblur = Deblurrer.of(settings)

        def surveyed(photo: Found) -> Survey:
            path, frame = photo.path, next(first) if photo is photos[0] else _read(photo)
            if isinstance(frame, str):
                return Survey(path, frame)
            try:
                blur = deblur.measure(
                    frame, blur_size=settings.blur_size, exact=False, progress=partial(progress, path)
                )
                progress(path, 1)
                return Survey(
                    path, None, frame.size, formats.describe(frame), formats.read_provenance(path), blur
                )
            except Exception as error:  # whatever one file raises, the survey goes on
                return Survey(path, cause(error, path))

        with streamed(surveyed, photos, deblur.guide_device) as results:
            yield from results


def _read(photo: Found) -> Frame | str:
    try:
        return photo.problem or formats.read(photo.path)
    except Exception as error:
        return cause(error, photo.path)
