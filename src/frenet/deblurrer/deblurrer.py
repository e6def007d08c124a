"""Frames in, sharper frames out: the one pipeline of the command, the page and the Python API."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from frenet import weights
from frenet.blur.operator import CENTRE
from frenet.deblurrer.background import Background
from frenet.deblurrer.curves import encoding_of
from frenet.deblurrer.measuring import guide_device, measure_blur
from frenet.deblurrer.model import Model
from frenet.deblurrer.regions import checked, patched
from frenet.encoding import Encoding
from frenet.engine import Engine, choose_device
from frenet.errors import FrenetError
from frenet.formats import Box, Provenance, displayed_box, fingerprint_of, recorded
from frenet.frame import Frame, Planes, RawFrame, RgbFrame, Window, overlap
from frenet.judge.verdict import Blur
from frenet.network import config_of
from frenet.progress import MEASURING_SHARE, Progress, stage
from frenet.settings import Settings, identify, provenance_for

_AT_ONCE = 52_000_000
"""Pixels. A larger frame is restored in bands, so that its planes are never all in memory."""


def _in_bands(frame: Frame, restore: Callable[[Window, Progress], Frame], progress: Progress) -> Frame:
    (height, width), result = frame.size, frame.with_samples(np.empty_like(frame.samples))
    rows = 4 * math.ceil(height / math.ceil(1.5 * height * width / _AT_ONCE) / 4)
    for top in range(0, height, rows):
        report = stage(progress, top / height, min((top + rows) / height, 1))
        result.samples[top : top + rows] = restore((top, 0, rows, width), report).samples
    return result


def model_for(frame: Frame) -> str:
    """The name of the shipped model that suits a frame."""
    return "raw" if isinstance(frame, RawFrame) else "rgb"


class Deblurrer:
    """With no network, each frame gets the shipped model that suits it, loaded when it is first needed."""

    def __init__(
        self,
        network: nn.Module | None = None,
        *,
        overlap: int | None = None,
        device: str | None = None,
        precision: str | None = None,
        tile: int | None = None,
    ) -> None:
        self._settings = Settings(overlap=overlap, device=device, precision=precision)
        self.guide_device = guide_device(choose_device(device))
        self._shipped: dict[str, Model] = {}
        self._own = None if network is None else Model(network, tile, overlap, device, precision)
        self._identity: tuple[str, str | None] = type(network).__name__, None
        if network is None and (precision or overlap is not None):
            self._model("raw")  # A wrong option is refused now, and not once for every photo.

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        overlap: int | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> Self:
        """From "raw", "rgb", a weights file or a run's folder. By default it goes by each frame."""
        if model is None:
            return cls(overlap=overlap, device=device, precision=precision)
        deblurrer = cls(weights.load(model), overlap=overlap, device=device, precision=precision)
        deblurrer._identity = identify(model)
        if deblurrer._own and weights.locate(model) == weights.locate("raw"):
            deblurrer._own.for_colours = partial(deblurrer._shipped_model, "rgb")
        return deblurrer

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls.load(
            settings.model or None,
            overlap=settings.overlap,
            device=settings.device,
            precision=settings.precision,
        )

    @property
    def guided(self) -> bool:
        return self._own is None or self._own.guided

    @property
    def engine(self) -> Engine:
        if self._own is None:
            raise FrenetError("this Deblurrer has no one network: load 'raw' or 'rgb'")
        return self._own.engine

    @property
    def network(self) -> nn.Module:
        return self.engine.network

    def warm_up(self) -> None:
        """Load the models and run a tile through each, which compiles whatever needs it."""
        for engine in {self._model(name).engine for name in weights.SHIPPED}:
            if config := config_of(engine.network):
                engine(torch.zeros(config.input_channels, engine.tile, engine.tile))

    def __call__(
        self,
        frame: Frame,
        *,
        regions: Sequence[Window] = (),
        strength: float = 1.0,
        force: bool = False,
        blur_size: float | None = None,
        progress: Progress | None = None,
    ) -> Frame:
        """The frame with its blur removed, or itself if it needs nothing. Either carries the record.

        With `regions` (top, left, height, width), each is measured and corrected, and nothing else is.
        """
        regions = [checked(frame, region) for region in regions]
        boxes, split = [displayed_box(frame, region) for region in regions], MEASURING_SHARE * self.guided
        record = self.provenance(frame, strength, force, blur_size, boxes)
        if strength:
            blurs = self.measure_each(
                frame, regions, blur_size=blur_size, force=force, progress=stage(progress, 0, split)
            )
            frame = self.restore(frame, blurs, strength=strength, progress=stage(progress, split, 1))
        # In place, since a caller tells by identity that nothing was changed.
        object.__setattr__(frame, "metadata", recorded(frame, record).metadata)
        return frame

    def provenance(
        self, frame: Frame, strength: float, force: bool, blur_size: float | None, boxes: Sequence[Box] = ()
    ) -> Provenance:
        """What the result of `frame` records. `boxes` are its regions, each as a `displayed_box`."""
        settings = replace(
            self._settings, strength=strength, force=force, blur_size=blur_size, regions=tuple(boxes)
        )
        return provenance_for(
            self._identity if self._own else identify(model_for(frame)), settings, fingerprint_of(frame)
        )

    def measure(
        self,
        frame: Frame,
        *,
        region: Window | None = None,
        blur_size: float | None = None,
        force: bool = False,
        exact: bool = True,
        progress: Progress | None = None,
    ) -> Blur | None:
        """The blur of the frame or of its `region`, or None if the network is blind and has no use for it."""
        if self._own:
            self._own.check_kind(isinstance(frame, RawFrame))
        if not self.guided:
            if region is not None:
                raise FrenetError("a blind model measures no blur, so it takes no regions")
            return None
        where = {"device": str(self.guide_device), "precision": self._settings.precision}
        return measure_blur(
            frame, region=region, blur_size=blur_size, force=force, exact=exact, progress=progress, **where
        )

    def measure_each(
        self,
        frame: Frame,
        regions: Sequence[Window],
        *,
        blur_size: float | None = None,
        force: bool = False,
        progress: Progress | None = None,
    ) -> list[Blur]:
        """The blur of each region or, with none, of the whole frame. A blind network gives none."""
        parts: Sequence[Window | None] = regions or [None]
        blurs = []
        for index, region in enumerate(parts):
            report = stage(progress, index / len(parts), (index + 1) / len(parts))
            blurs.append(
                self.measure(frame, region=region, blur_size=blur_size, force=force, progress=report)
            )
        return [blur for blur in blurs if blur]

    def restore(
        self,
        frame: Frame,
        blur: Blur | Sequence[Blur] | None,
        *,
        strength: float = 1.0,
        window: Window | None = None,
        progress: Progress | None = None,
    ) -> Frame:
        """Remove measured blurs from the frame, or from only its `window` (top, left, height, width).

        The frame may be a crop of the one that was measured. A region's blur changes nothing outside it.
        """
        if self._own:
            self._own.check_kind(isinstance(frame, RawFrame))
        if self.guided and blur is None:
            raise FrenetError("a guided model needs the blur: pass what `measure` returns")
        blurs = [] if blur is None or not self.guided else [blur] if isinstance(blur, Blur) else list(blur)
        boxes = [displayed_box(frame, each.window_in(frame.corner)) for each in blurs if each.region]
        given = next((each.given_length for each in blurs if each.given_length), None)
        record = self.provenance(frame, strength, any(each.forced for each in blurs), given, boxes)
        blurs, report = [each for each in blurs if each.shaken], stage(progress, 0, 1)
        if strength == 0 or (self.guided and not blurs):
            report(1)
            return frame if window is None else frame.crop(*window)

        restored = partial(self._restored, frame, strength)
        if boxes:
            return recorded(patched(frame, blurs, window or (0, 0, *frame.size), restored, report), record)
        return recorded(restored(blurs[-1] if blurs else None, window, report), record)

    def _restored(
        self, frame: Frame, strength: float, blur: Blur | None, window: Window | None, report: Progress
    ) -> Frame:
        model, encoding = (
            self._model(model_for(frame)),
            encoding_of(frame, blur.gamma) if blur else Encoding.of(frame),
        )
        if window is None and blur and frame.size[0] * frame.size[1] > _AT_ONCE:
            return _in_bands(frame, partial(self._restored, frame, strength, blur), report)
        if window is None:
            planes = model.restore(
                torch.from_numpy(frame.planes()), encoding, blur, strength, report, corner=frame.corner
            )
            return frame.with_planes(planes.numpy())

        rim, margin = model.context(blur)
        top, left = (max(start - rim - margin, 0) // 4 * 4 for start in window[:2])
        y, x, (height, width) = window[0] - top, window[1] - left, frame.crop(*window).size
        context = frame.crop(top, left, y + height + rim + margin, x + width + rim + margin)
        planes, cell = torch.from_numpy(context.planes()), encoding.cell
        rows, columns = (
            slice(max(start - rim, 0) // 2 * 2 // cell, (start + length + rim) // cell)
            for start, length in ((y, height), (x, width))
        )
        part = planes[:, rows, columns]

        def restored(source: Tensor) -> Tensor:
            return model.restore(source, encoding, blur, strength, report, (rows, columns), context.corner)

        if blur and blur.region and (box := overlap(blur.window_in(frame.corner), (0, 0, *frame.size))):
            background = Background(frame.crop(*box), encoding, blur.operator.kernels(CENTRE))
            smeared, kept = background.separated(planes)
            part += (restored(smeared) - smeared[:, rows, columns]) * (1 - kept[:, rows, columns])
        else:
            part.copy_(restored(planes))
        return context.with_planes(planes.numpy()).crop(y, x, height, width)

    def restore_planes(self, planes: Planes, *, force: bool = False) -> Planes:
        """Deblur four RGGB planes or three sRGB ones. If they need nothing, the same array comes back."""
        values, bayer, quiet = torch.from_numpy(planes), len(planes) == 4, stage(None, 0, 1)
        model = self._model("raw" if bayer else "rgb")
        model.check_kind(bayer)
        if not model.guided:
            return model.engine(values).numpy()
        if bayer:  # With no white balance on record, the scene is grey.
            means = values.mean((1, 2)).clamp(min=1e-6)
            red, _, _, blue = (means[1] / means).clamp(0.5, 4).tolist()
            frame: Frame = RawFrame(
                torch.pixel_shuffle(values, 2)[0].numpy(), "RGGB", (0,) * 4, 1, (red, 1, blue)
            )
        else:
            frame = RgbFrame(planes.transpose(1, 2, 0))
        blur = self.measure(frame, force=force)
        if not (blur and blur.shaken):
            return planes
        return model.restore(values, encoding_of(frame, blur.gamma), blur, 1.0, quiet).numpy()

    def _model(self, name: str) -> Model:
        """Its own model, or else the shipped one of this name."""
        return self._own or self._shipped_model(name)

    def _shipped_model(self, name: str) -> Model:
        if name not in self._shipped:
            given = self._settings
            self._shipped[name] = Model(
                weights.load(name), None, given.overlap, given.device, given.precision
            )
            self._shipped[name].for_colours = partial(self._shipped_model, "rgb")
        return self._shipped[name]
