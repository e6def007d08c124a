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
    with reading_ahead(_read, photos) as frames:
        from frenet.deblurrer import Deblurrer  # PyTorch loads while the first photo is read.

        deblur = Deblurrer.of(settings)
        for photo, frame in zip(photos, frames, strict=True):
            path = photo.path
            if isinstance(frame, str):
                yield Survey(path, frame)
                continue
            try:
                blur = deblur.measure(frame, blur_size=settings.blur_size, progress=partial(progress, path))
                progress(path, 1)
                yield Survey(
                    path, None, frame.size, formats.describe(frame), formats.read_provenance(path), blur
                )
            except Exception as error:  # whatever one file raises, the survey goes on
                yield Survey(path, cause(error, path))


def _read(photo: Found) -> Frame | str:
    try:
        return photo.problem or formats.read(photo.path)
    except Exception as error:
        return cause(error, photo.path)
