"""The judge's opinion of one blur, over a whole frame."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from frenet.blur.operator import PLACES, Operator
from frenet.estimate.network import SIDE, Estimator
from frenet.judge.network import KINDS, Judge, second_opinion
from frenet.threads import in_parts
from frenet.views.pyramid import Pyramid, snapped

_TAPS = 18
"""A longer blur is judged on a view reduced until it is this long, as in most of the judge's training."""
_WINDOW, _WINDOWS = 176, 8
_SURE = 0.005
"""No one ruling counts as surer than this."""


@dataclass(frozen=True, eq=False)
class Ruling:
    operator: Operator
    length: float
    direction: float
    kinds: dict[str, float]
    """The probability of each of `KINDS`."""
    useful: float
    gain: float

    @property
    def confidence(self) -> float:
        return self.kinds["shaken"] * self.useful

    @property
    def worth(self) -> float:
        """What ranks rival blurs: the gain to expect, in dB."""
        return self.kinds["shaken"] * self.gain

    @property
    def blurred(self) -> float:
        """The probability that no part of the frame is sharp."""
        return 1 - self.kinds["sharp"] - self.kinds["streaked"]

    def among(self, rulings: "Collection[Ruling]") -> Self:
        """With the mean of their log odds that the frame is `blurred`, which is no matter of one kernel."""
        blurred = float(torch.tensor([ruling.blurred for ruling in rulings]).logit(_SURE).mean().sigmoid())
        kinds = torch.tensor([self.kinds[kind] for kind in KINDS]) + 1e-9
        partly, wholly = kinds.split([2, len(KINDS) - 2])
        kinds = torch.cat([(1 - blurred) * partly / partly.sum(), blurred * wholly / wholly.sum()])
        return replace(self, kinds=dict(zip(KINDS, kinds.tolist(), strict=True)))

    @property
    def finding(self) -> str:
        if self.confidence >= 0.5:
            return "shaken"
        kind = max(self.kinds, key=self.kinds.__getitem__)
        return "unmeasured" if kind == "shaken" else kind


def rule(network: Judge, estimator: Estimator, pyramid: Pyramid, operator: Operator) -> Ruling:
    """`operator` is in sensor pixels. The windows are the most detailed, so a sharp subject is among them."""
    lengths, directions = operator.extents(PLACES)
    middle = lengths.argsort()[len(lengths) // 2]
    length = float(lengths[middle])
    scale = snapped(max(_TAPS / max(length, 1), _WINDOW / 2 / min(pyramid.size)))
    windows, places = pyramid.windows(scale, _WINDOW, _WINDOWS)
    kernels = operator.scaled(scale).kernels(places, SIDE).to(windows.device)

    def read(some: Tensor, theirs: Tensor) -> list[Tensor]:
        return [network.cells(some, theirs, second_opinion(estimator, some, theirs))]

    (cells,) = in_parts(read, windows, kernels)
    opinion, _ = network(cells.transpose(0, 1).flatten(1, 2)[None])
    kinds = dict(zip(KINDS, opinion.kinds[0].softmax(0).tolist(), strict=True))
    return Ruling(
        operator,
        length,
        float(directions[middle]),
        kinds,
        float(opinion.useful.sigmoid()),
        float(opinion.gain),
    )
