"""The training of the estimator, the judge and the solver: their samples and their losses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from frenet.errors import FrenetError
from frenet.estimate.network import Estimator
from frenet.judge.network import Judge
from frenet.paths import expand_home
from frenet.synthesis.scenery import Scenery
from frenet.training.synthetic import SyntheticData
from frenet.training.tasks.estimating import EstimatorLoss, estimator_sample
from frenet.training.tasks.judging import JudgeLoss, judge_sample

Sampler = Callable[[Scenery, np.random.Generator], tuple[Tensor, ...]]


@dataclass(frozen=True)
class Task:
    network: type[nn.Module]
    objective: Callable[[Any], nn.Module]
    """From the network, a module that gives a batch's loss."""
    sample: Sampler


TASKS = {
    "estimate": Task(Estimator, EstimatorLoss, estimator_sample),
    "judge": Task(Judge, JudgeLoss, judge_sample),
}


class TaskSamples:
    def __init__(self, sample: Sampler, config: SyntheticData, device: torch.device) -> None:
        if not config.photos:
            raise FrenetError("say where the sharp photos are, with --data PATH")
        panoramas = expand_home(config.panoramas) if config.panoramas else None
        self.sample, self.scenery = sample, Scenery(expand_home(config.photos), panoramas, device)

    def batch(self, seed: int, indices: range) -> tuple[Tensor, ...]:
        samples = [self.sample(self.scenery, np.random.default_rng([seed, index])) for index in indices]
        return tuple(torch.stack(part).to(self.scenery.device) for part in zip(*samples, strict=True))
