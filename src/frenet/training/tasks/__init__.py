"""The training of the estimator, the judge and the solver: their samples and their losses."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from frenet.errors import FrenetError
from frenet.estimate.network import Estimator
from frenet.judge.network import Judge
from frenet.network import NetworkConfig
from frenet.paths import expand_home
from frenet.synthesis.scenery import Scenery
from frenet.training.synthetic import SyntheticData
from frenet.training.tasks import estimating, judging, rescuing, trials
from frenet.training.tasks.replay import Parts, Replay
from frenet.training.tasks.shots import TONED

_CAMERAS = 6
"""That share a batch from a `Replay`."""


@dataclass(frozen=True)
class Sampler:
    draw: Callable[[Scenery, np.random.Generator], Parts]
    """One scene, on the CPU. Its first part is its style (see `shots.styled`)."""
    shoot: Callable[[Parts, np.random.Generator], Parts]
    """A group of scenes, through one random camera."""
    prepare: Callable[[Parts], Parts] = tuple
    """From those of any cameras, what the loss takes."""

    @classmethod
    def of_solver(cls, config: SyntheticData, network: NetworkConfig) -> Self:
        draw, shoot = partial(rescuing.draw, config, network), partial(rescuing.shoot, network.channels == 4)
        return cls(draw, shoot, rescuing.prepare)


@dataclass(frozen=True)
class Task:
    network: type[nn.Module]
    objective: Callable[[Any], nn.Module]
    """From the network, a module that gives a batch's loss."""
    sampler: Sampler


TASKS = {
    "estimate": Task(Estimator, estimating.EstimatorLoss, Sampler(estimating.draw, estimating.shoot)),
    "judge": Task(Judge, judging.JudgeLoss, Sampler(trials.draw, trials.shoot, trials.prepare)),
}


def _joined(batches: Iterable[Parts]) -> Parts:
    return tuple(torch.cat(part) for part in zip(*batches, strict=True))


class TaskSamples:
    def __init__(
        self, sampler: Sampler, config: SyntheticData, device: torch.device, workers: int = 0
    ) -> None:
        if not config.photos:
            raise FrenetError("say where the sharp photos are, with --data PATH")
        panoramas = expand_home(config.panoramas) if config.panoramas else None
        self._draw = partial(sampler.draw, Scenery(expand_home(config.photos), panoramas))
        self._sampler, self._device, self._workers = sampler, device, workers
        self._replay: Replay | None = None

    @torch.no_grad()
    def batch(self, seed: int, indices: range) -> Parts:
        if not self._workers:
            return _joined(self._alone(np.random.default_rng([seed, index])) for index in indices)
        self._replay = self._replay or Replay(self._draw, [seed, indices.start], self._workers, self._device)
        rng = np.random.default_rng([seed, indices.start])
        scenes = self._replay.some(len(indices), rng)
        # Scenes of a like style share a camera, and a toned one needs its own.
        toned, order = int((scenes[0] == TONED).sum()), scenes[0].argsort()
        groups = [some for some in (order[:toned], *order[toned:].chunk(_CAMERAS)) if len(some)]
        shots = _joined(self._sampler.shoot(tuple(part[some] for part in scenes), rng) for some in groups)
        return self._sampler.prepare(tuple(part[order.argsort()] for part in shots))

    def close(self) -> None:
        if self._replay:
            self._replay.close()

    def _alone(self, rng: np.random.Generator) -> Parts:
        scene = tuple(part[None].to(self._device, copy=True) for part in self._draw(rng))
        return self._sampler.prepare(self._sampler.shoot(scene, rng))
