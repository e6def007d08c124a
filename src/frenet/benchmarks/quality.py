"""The shipped models' gains on each test set, beside simpler methods and the ceiling."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from torch import nn

from frenet import weights
from frenet.benchmarks.quality_cases import Case
from frenet.benchmarks.quality_sets import SETS
from frenet.deblurrer import Deblurrer, model_for
from frenet.errors import FrenetError
from frenet.formats import read, write
from frenet.frame import Frame, RawFrame
from frenet.judge.network import USEFUL
from frenet.network import FrENet

METHODS = {"wiener": "Wiener alone", "blind": "Blind FrENet", "frenet": "frenet", "ceiling": "True kernel"}
BLIND = weights.locate("raw").with_name("blind.safetensors")


@dataclass(frozen=True)
class Score:
    name: str
    verdict: str
    length: float
    confidence: float
    input_psnr: float | None
    gains: dict[str, float]
    """In dB, by method. A method that does not apply is missing."""
    useful: bool | None
    """Whether undoing the blur that was found gains `USEFUL` dB, whatever the verdict. None if unknown."""


def reliability(scores: list[Score]) -> Iterator[tuple[str, int, float, float]]:
    """For each range of confidence: its frames, their mean confidence, and the share that was useful."""
    for low, high in pairwise((0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.01)):
        if some := [score for score in scores if score.useful is not None and low <= score.confidence < high]:
            confidence, useful = fmean(s.confidence for s in some), fmean(bool(s.useful) for s in some)
            yield f"{low:.0%} to {min(high, 1):.0%}", len(some), confidence, useful


def _without_correction(network: nn.Module) -> FrENet:
    """The smallest network of the same kind that hands on its first planes: the mild Wiener result."""
    assert isinstance(network, FrENet)
    least = {"width": 8, "encoder_blocks": (0,), "bottleneck_blocks": 0, "decoder_blocks": (0,)}
    return FrENet(replace(network.config, zero_ending=True, **least))  # type: ignore[arg-type]


def _as_saved(frame: Frame) -> Frame:
    """A JPEG is scored after the compression that its user gets."""
    with tempfile.TemporaryDirectory() as folder:
        write(frame, path := Path(folder, "result.jpg"))
        return read(path)


class QualityBenchmark:
    def __init__(
        self, models: dict[str, str], methods: list[str], device: str | None, precision: str | None
    ) -> None:
        if unknown := [method for method in methods if method not in METHODS]:
            raise FrenetError(f"no method is called {unknown[0]!r}: choose from {', '.join(METHODS)}")
        self.methods = [
            method for method in METHODS if method in methods or method == "frenet" or not methods
        ]
        self._load = cache(
            lambda name: Deblurrer.load(models.get(name) or name, device=device, precision=precision)
        )
        self._device = device

    def scores(self, data: Path, name: str) -> Iterator[Score]:
        if name not in SETS:
            raise FrenetError(f"no set is called {name!r}: choose from {', '.join(SETS)}")
        return map(self._score, SETS[name](data))

    def _score(self, case: Case) -> Score:
        frame, score = case.blurred, case.score
        deblur = self._load(model_for(frame))
        blur = deblur.measure(frame, region=case.region, force=case.force)
        found = (blur.verdict, blur.length, blur.confidence) if blur else ("", 0.0, 1.0)
        if score is None:
            return Score(case.name, *found, None, {}, False if case.steady else None)
        before = score(frame)

        def gain(result: Frame) -> float:
            return 0.0 if result is frame else score(_as_saved(result) if case.jpeg else result) - before

        gains = {}
        for method in self.methods:
            if method == "frenet":
                gains[method] = gain(deblur.restore(frame, blur))
            elif method == "blind" and isinstance(frame, RawFrame):
                gains[method] = gain(self._load(str(BLIND))(frame))
            elif method == "wiener" and blur:
                plain = Deblurrer(_without_correction(deblur.network), device=self._device)
                gains[method] = gain(plain.restore(frame, blur))
            elif method == "ceiling" and blur and case.shake and len(case.shake.weights) > 1:
                gains[method] = gain(deblur.restore(frame, replace(blur, forced=True, operator=case.shake)))
        withheld = blur and blur.length and not blur.shaken
        forced = (
            gain(deblur.restore(frame, replace(blur, forced=True))) if blur and withheld else gains["frenet"]
        )
        return Score(case.name, *found, before, gains, forced > USEFUL)
