"""A user's settings applied to photos of any kind: what the command and the page both call."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from frenet.errors import FrenetError
from frenet.formats import Provenance, fingerprint
from frenet.frame import Frame, Window
from frenet.limits import check_blur_size
from frenet.progress import MEASURING_SHARE, Progress, stage
from frenet.version import __version__

if TYPE_CHECKING:
    from frenet.deblurrer import Deblurrer
    from frenet.guide import Blur

NOT_A_PHOTO = "not a photo: its ending is not that of a RAW file or a picture"


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    """A shipped model's name or a weights file. None picks a shipped model by each photo's kind."""
    strength: float = 1.0
    force: bool = False
    blur_size: int | None = None
    overlap: int | None = None
    device: str | None = None
    precision: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= 1:
            raise FrenetError(f"the strength must be between 0 and 1, not {self.strength}")
        check_blur_size(self.blur_size)


class Restorer:
    """Loads each model when a photo first needs it, so that sharp photos wait for none."""

    def __init__(self) -> None:
        self._deblurrers: dict[tuple, Deblurrer] = {}

    def check(self, settings: Settings) -> None:
        """Refuse a wrong model, device, precision or overlap now, and not once for every photo."""
        from frenet.engine import choose_device

        choose_device(settings.device)
        if settings.model or settings.precision or settings.overlap is not None:
            self.deblurrer(settings.model or "raw", settings)

    def deblurrer(self, model: str, settings: Settings) -> Deblurrer:
        from frenet.deblurrer import Deblurrer

        key = (model, settings.overlap, settings.device, settings.precision)
        if key not in self._deblurrers:
            self._deblurrers[key] = Deblurrer.load(
                model, overlap=settings.overlap, device=settings.device, precision=settings.precision
            )
        return self._deblurrers[key]

    def warm_up(self, settings: Settings) -> None:
        """Load the models and run a tile through each, which compiles whatever needs it."""
        import torch

        from frenet.network import config_of
        from frenet.weights import SHIPPED

        for model in [settings.model] if settings.model else SHIPPED:
            engine = self.deblurrer(model, settings).engine
            if config := config_of(engine.network):
                engine(torch.zeros(config.input_channels, engine.tile, engine.tile))

    def measure(self, frame: Frame, settings: Settings, progress: Progress | None = None) -> Blur | None:
        """The blur in `frame`, or None if the model is blind and corrects every photo."""
        from frenet.deblurrer import measure_blur

        size, force = settings.blur_size, settings.force
        if settings.model:
            deblurrer = self.deblurrer(settings.model, settings)
            return deblurrer.measure(frame, blur_size=size, force=force, progress=progress)
        return measure_blur(frame, blur_size=size, force=force, device=settings.device, progress=progress)

    def restore(
        self,
        frame: Frame,
        blur: Blur | None,
        settings: Settings,
        progress: Progress | None = None,
        window: Window | None = None,
    ) -> Frame:
        deblurrer = self.deblurrer(_model(frame, settings), settings)
        return deblurrer.restore(frame, blur, strength=settings.strength, window=window, progress=progress)


def measuring(progress: Progress) -> Progress:
    """The first part of a photo's `progress`."""
    return stage(progress, 0, MEASURING_SHARE)


def restoring(progress: Progress) -> Progress:
    """The rest of a photo's `progress`."""
    return stage(progress, MEASURING_SHARE, 1)


def needs_work(blur: Blur | None) -> bool:
    return blur is None or blur.shaken


def provenance_of(frame: Frame, settings: Settings, source: str) -> Provenance:
    """What the result of `frame` records. `source` is the fingerprint of its file."""
    return provenance_for(_model(frame, settings), settings, source)


def provenance_for(model: str, settings: Settings, source: str) -> Provenance:
    from frenet.weights import SHIPPED, locate

    shipped = model.lower() in SHIPPED
    options = {
        # A shipped model is pinned by the version; a file may be trained further under the same name.
        "weights": None if shipped else fingerprint(locate(model)),
        "force": "yes" if settings.force else None,
        "blur-size": settings.blur_size,
        "overlap": settings.overlap,
        "precision": settings.precision,
    }
    given = " ".join(f"{name}={value}" for name, value in options.items() if value is not None)
    name = model.lower() if shipped else Path(model).name
    return Provenance(__version__, name, settings.strength, settings=given, source=source)


def made_with(made: Provenance) -> str:
    return f"frenet {made.version}, model {made.model}, strength {made.strength:g} {made.settings}".strip()


def cause(error: Exception, path: Path) -> str:
    """`error` in one line, for a message that already names `path`."""
    if isinstance(error, MemoryError):
        return "not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = str(error) if isinstance(error, FrenetError) else f"{type(error).__name__}: {error}"
    return " ".join(text.removeprefix(f"{path}: ").removeprefix(f"{path.name}: ").split())


def _model(frame: Frame, settings: Settings) -> str:
    from frenet.deblurrer import model_for

    return settings.model or model_for(frame)
