"""The network in training: one step of learning, and the state that steps change."""

import copy
import math
from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from frenet.engine import for_training
from frenet.errors import FrenetError
from frenet.evaluation.team import Team
from frenet.network import scales_of
from frenet.training.losses import build_criterion, over_scales
from frenet.training.optimisers import Optimisers
from frenet.training.recipe import Recipe
from frenet.training.tasks import TASKS
from frenet.training.tasks.solving import SolverLoss


class Learner:
    def __init__(self, recipe: Recipe, network: nn.Module, team: Team) -> None:
        self.recipe, self.device = recipe, team.device
        self.network = network.to(team.device).train()
        self.average = copy.deepcopy(network).eval() if recipe.ema else None
        self.model = for_training(network, team.device, compiled=recipe.compile)
        self.criterion = build_criterion(recipe.loss, team.device)
        if recipe.task != "restore":
            self.model = TASKS[recipe.task].objective(network)
        elif recipe.in_passes:
            self.model = SolverLoss(self.model, recipe.network.tile, self.criterion)
        if team.size > 1:
            self.model = DistributedDataParallel(self.model, find_unused_parameters=recipe.has_own_code)
        self.optimisers = Optimisers(recipe.optimiser, network)
        self.parameters = list(network.parameters())
        self.averages = list(self.average.parameters()) if self.average else []

    @property
    def result(self) -> nn.Module:
        return self.network if self.average is None else self.average

    def step(self, batch: Sequence[Tensor], number: int, rate: float) -> tuple[float, float]:
        """Learn from a batch, unless its gradient is not finite. Gives the loss and the gradient's norm."""
        parts, total = self.recipe.accumulate, torch.zeros((), device=self.device)
        for index, part in enumerate(zip(*(whole.chunk(parts) for whole in batch), strict=True)):
            waits = index < parts - 1 and isinstance(self.model, DistributedDataParallel)
            with self.model.no_sync() if waits else nullcontext():  # type: ignore[operator]
                loss = self._loss(part) / parts
                loss.backward()
            total += loss.detach()
        # Gradients are already averaged over processes, so all of them take the same branch below.
        norm = nn.utils.get_total_norm([p.grad for p in self.parameters if p.grad is not None], foreach=None)
        value, size = torch.stack([total, norm]).tolist()
        if math.isfinite(size):
            if 0 < self.recipe.optimiser.clip < size:
                nn.utils.clip_grads_with_norm_(self.parameters, self.recipe.optimiser.clip, norm)
            self.optimisers.step(rate)
            self._update_average(number)
        for parameter in self.parameters:
            parameter.grad = None
        return value, size

    @torch.no_grad()
    def try_out(self, batch: Sequence[Tensor]) -> Tensor | None:
        """The network's outputs, or for another task its loss. None if it has diverged."""
        self.network.eval()
        task = TASKS.get(self.recipe.task)
        outputs = (
            task.objective(self.network)(*batch) if task else scales_of(self.network(batch[0]), batch[0])[0]
        )
        self.network.train()
        checked = [outputs.square().sum(), *self.network.state_dict().values()]
        return outputs if torch.stack([value.isfinite().all() for value in checked]).all() else None

    def tensors(self) -> dict[str, dict[str, Tensor]]:
        tensors = {"network": self.network.state_dict(), "optimiser": self.optimisers.tensors()}
        return tensors if self.average is None else tensors | {"average": self.average.state_dict()}

    def restore(self, tensors: dict[str, dict[str, Tensor]]) -> None:
        try:
            self.network.load_state_dict(tensors["network"])
            self.optimisers.restore(tensors["optimiser"])
            if self.average is not None:
                self.average.load_state_dict(tensors["average"])
        except (RuntimeError, KeyError):
            raise FrenetError("the checkpoint's tensors do not fit the network of its recipe") from None

    def _loss(self, batch: Sequence[Tensor]) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.precision == "bfloat16"):
            if self.recipe.task != "restore" or self.recipe.in_passes:
                return self.model(*batch)
            inputs, targets = batch
            outputs = self.model(inputs)
        return over_scales(self.criterion, scales_of(outputs, inputs), targets)

    @torch.no_grad()
    def _update_average(self, number: int) -> None:
        if self.average is None:
            return
        # A shorter memory at first, or the random start would linger for 1 / (1 − ema) steps.
        decay = min(self.recipe.ema, (1 + number) / (10 + number))
        torch._foreach_lerp_(self.averages, self.parameters, 1 - decay)  # type: ignore[arg-type]
        if self.recipe.has_own_code:
            for ours, theirs in zip(self.average.buffers(), self.network.buffers(), strict=True):
                ours.copy_(theirs)
