"""Scoring a method on every pair of a benchmark."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch

from frenet.datasets import Pair, planes_of, read_frame
from frenet.errors import FrenetError
from frenet.evaluation.methods import Method, Restoring
from frenet.evaluation.protocols import PROTOCOLS, Score
from frenet.evaluation.team import Team
from frenet.frame import Planes

Keep = Callable[[Pair, Planes], None]

_SSIM_WINDOW = 11


@dataclass(frozen=True)
class Report:
    benchmark: str
    scores: dict[str, Score]
    left_alone: list[str]
    """The pairs that a model gave back unchanged."""

    @property
    def protocol(self) -> str:
        return PROTOCOLS[self.benchmark].description

    @property
    def psnr(self) -> float:
        return fmean(score.psnr for score in self.scores.values())

    @property
    def ssim(self) -> float:
        return fmean(score.ssim for score in self.scores.values())

    @property
    def unaligned(self) -> list[str]:
        return [name for name, score in self.scores.items() if score.aligned is False]

    def as_dict(self) -> dict[str, Any]:
        return {
            "benchmark": self.benchmark,
            "protocol": self.protocol,
            "psnr": self.psnr,
            "ssim": self.ssim,
            "pairs": len(self.scores),
            "unaligned": self.unaligned,
            "left_alone": self.left_alone,
            "images": [{"name": name, "psnr": s.psnr, "ssim": s.ssim} for name, s in self.scores.items()],
        }


def score_pairs(
    pairs: Sequence[Pair],
    method: Method,
    team: Team,
    progress: Callable[[int, int], None] | None = None,
    keep: Keep | None = None,
) -> Report:
    """Every process gets the whole report, in which each pair counts once. `keep` gets each result."""
    ours, workers = team.share(pairs), min(torch.get_num_threads(), 8)
    scores: list[tuple[str, Score]] = []
    waiting: deque[Future[tuple[str, Score]]] = deque()
    # Alignment and SSIM take longer than a GPU does, so they run beside it, a few pairs behind.
    with ThreadPoolExecutor(workers) as pool:
        for done, pair in enumerate(ours, 1):
            waiting.append(pool.submit(_score, pair, method(pair), keep))
            if len(waiting) > workers:
                scores.append(waiting.popleft().result())
            if progress:
                progress(done, len(ours))
        scores += [future.result() for future in waiting]
    alone = sorted(team.gather(method.left_alone)) if isinstance(method, Restoring) else []
    return Report(pairs[0].dataset, dict(sorted(team.gather(scores), key=lambda named: named[0])), alone)


def _score(pair: Pair, result: Planes, keep: Keep | None) -> tuple[str, Score]:
    truth = planes_of(pair, read_frame(pair, pair.sharp))
    if result.shape != truth.shape:
        raise FrenetError(
            f"{pair.name}: the result's planes are {result.shape}, and the truth's {truth.shape}"
        )
    if not np.isfinite(result).all():
        raise FrenetError(f"{pair.name}: the result holds values that are not finite")
    if pair.dataset.startswith("realblur") and (len(truth) != 3 or min(truth.shape[1:]) < _SSIM_WINDOW):
        raise FrenetError(
            f"{pair.sharp}: RealBlur's protocol needs pictures of {_SSIM_WINDOW} pixels or more"
        )
    if keep:
        keep(pair, result)
    return pair.name, PROTOCOLS[pair.dataset].score(result, truth)
