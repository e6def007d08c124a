"""The training loop: the same on a CPU, one GPU or many machines."""

import math
from collections.abc import Sized
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import numpy as np
import torch
from torch import Tensor

from frenet.atomic import remove_leftovers
from frenet.errors import FrenetError
from frenet.evaluation.team import Team
from frenet.training.best import Best
from frenet.training.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from frenet.training.idle import conflicts, idle_remarks
from frenet.training.journal import Journal
from frenet.training.learner import Learner
from frenet.training.networks import build_network, deepened, load_start, save_weights
from frenet.training.recipe import Recipe
from frenet.training.samples import batches, open_samples
from frenet.training.schedule import Position, Timetable
from frenet.training.tasks import TaskSamples
from frenet.training.validation import Validation
from frenet.training.watcher import Watcher
from frenet.weights.runs import CHECKPOINT, WEIGHTS

MAX_SKIPS = 20
"""Steps in a row with no finite gradient, after which a run is given up."""


@dataclass(frozen=True)
class Outcome:
    position: Position
    fraction: float
    """How much of the schedule is done: 1 when the run has finished."""


def train(
    recipe: Recipe, folder: Path, team: Team, *, minutes: float = math.inf, watcher: Watcher | None = None
) -> Outcome:
    """Start or resume the run in `folder`, and go on to its end or for `minutes` of wall-clock time."""
    deadline = monotonic() + 60 * minutes
    with closing(_Run(recipe, folder, team, watcher or Watcher())) as run:
        run.advance(deadline)
        return Outcome(run.position, run.timetable.fraction(run.position))


class _Run:
    def __init__(self, recipe: Recipe, folder: Path, team: Team, watcher: Watcher) -> None:
        self.folder, self.team, self.watcher = folder, team, watcher
        checkpoint = self._find_checkpoint()
        self.recipe = recipe = deepened(recipe, checkpoint.recipe.network if checkpoint else None)
        if checkpoint and (keys := conflicts(recipe, checkpoint.recipe)):
            raise FrenetError(
                f"{folder} was started with other values of {', '.join(keys)}: "
                "restore them, or choose another run folder"
            )
        self.position = checkpoint.position if checkpoint else Position()
        if len(set(team.gather([self.position]))) > 1:
            raise FrenetError(f"{folder}: every machine must see the same run folder")
        torch.manual_seed(recipe.seed)
        network = build_network(recipe)
        for remark in dict.fromkeys(
            idle_remarks(recipe) + (idle_remarks(checkpoint.recipe) if checkpoint else [])
        ):
            watcher.note(remark)
        if recipe.weights and not checkpoint and (fresh := load_start(network, recipe)):
            watcher.note(
                f"{len(fresh)} tensors, such as {fresh[0]}, are not in {recipe.weights} and start afresh."
            )
        self.validation = Validation(recipe, team, watcher) if recipe.validate else None
        self.samples = open_samples(recipe, folder, team, watcher)
        self.timetable = Timetable(recipe, len(self.samples) if isinstance(self.samples, Sized) else 0)
        self.learner = Learner(recipe, network, team)
        if checkpoint:
            self.learner.restore(checkpoint.tensors)
            watcher.note(f"Resuming from step {self.position.step}.")
        self.best = Best(folder, recipe, self.validation, team) if self.validation else None
        self.journal = Journal(folder, self.position.step) if team.leads else None
        if team.leads:
            remove_leftovers([folder / CHECKPOINT, folder / WEIGHTS])
            if checkpoint:
                self._save_weights()  # A kill may have come between the checkpoint and its weights.
        self.window: list[tuple[float, float]] = []
        self.logged = self.position

    def close(self) -> None:
        if self.journal:
            self.journal.close()
        if isinstance(self.samples, TaskSamples):
            self.samples.close()

    def advance(self, deadline: float) -> None:
        recipe, skips, probe = self.recipe, 0, None
        if self.timetable.fraction(self.position) == 1:
            return
        saved = began = monotonic()
        for batch in batches(self.samples, recipe, self.team, self.position.step):
            rate, step = self.timetable.rate(self.position), self.position.step + 1
            if recipe.has_own_code:  # Dropout and the like must not depend on where a run resumed.
                torch.manual_seed(hash((recipe.seed, step, self.team.rank)))
            loss, norm = self.learner.step(batch, step, rate)
            now = monotonic()
            # Clocks differ, so the processes decide on their means: they must all act at the same step.
            loss, took, stop, save = self.team.mean(
                loss,
                now - began,
                now >= deadline or self.watcher.wants_stop(),
                now - saved >= 60 * recipe.checkpoint_minutes,
            )
            self.position, began = Position(step, self.position.seconds + took), now
            fraction = self.timetable.fraction(self.position)
            if math.isfinite(norm) and math.isfinite(loss):
                skips, probe = 0, batch
                self.window.append((loss, norm))
            elif (skips := skips + 1) >= MAX_SKIPS:
                raise self._diverged()
            self.watcher.stepped(step, fraction, loss)

            last = stop > 0 or fraction == 1
            if last or step % recipe.log_every == 0:
                self._log(rate)
            samples = [whole[:4] for whole in probe or batch]
            if recipe.in_passes:
                samples = [whole[..., : recipe.network.tile, : recipe.network.tile] for whole in samples[:2]]
            if last or save:
                self._save(samples)
                saved = began = monotonic()
            if self.validation and (last or (recipe.validate_every and step % recipe.validate_every == 0)):
                # Someone who has asked for a stop should not wait for scores.
                if not self.team.mean(self.watcher.wants_stop())[0]:
                    self._validate(None if last or save else samples)
                began = monotonic()
            if last:
                return

    def _find_checkpoint(self) -> Checkpoint | None:
        if not (self.folder / CHECKPOINT).exists():
            if (self.folder / WEIGHTS).exists():
                raise FrenetError(f"{self.folder} holds weights but no checkpoint: choose another run folder")
            return None
        return load_checkpoint(self.folder)

    def _log(self, rate: float) -> None:
        steps = self.position.step - self.logged.step
        speed = steps * self.recipe.batch / max(self.position.seconds - self.logged.seconds, 1e-9)
        values = {"rate": rate, "samples_per_second": speed}
        if self.window:
            loss, norm = np.mean(self.window, axis=0).tolist()
            values = {"loss": loss, "gradient_norm": norm} | values
        if skipped := steps - len(self.window):
            values["skipped"] = skipped
        self._record(values)
        self.window, self.logged = [], self.position

    def _record(self, values: dict[str, float]) -> None:
        if self.journal:
            self.journal.record(self.position.step, {"seconds": round(self.position.seconds, 3)} | values)
        self.watcher.recorded(self.position.step, values)

    def _validate(self, samples: list[Tensor] | None) -> None:
        """`samples` are to try the weights on, unless this step is saved already."""
        assert self.validation and self.best
        scores = self.validation(self.learner.result)
        self._record(scores)
        if self.team.mean(self.best.is_beaten_by(scores))[0]:
            if samples:  # The best is never ahead of the run, and never has weights that diverged.
                self._save(samples)
            if self.team.leads:
                self.best.keep(self._checkpoint(), self.learner.result, scores)

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self.recipe, self.position, self.learner.tensors())

    def _save(self, batch: list[Tensor]) -> None:
        # The last step can ruin the weights with a finite loss, so they are tried before they are kept.
        outputs = self.learner.try_out(batch)
        if self.team.mean(outputs is None)[0] or outputs is None:
            raise self._diverged()
        if self.journal:
            save_checkpoint(self._checkpoint(), self.folder / CHECKPOINT)
            self._save_weights()
            if self.recipe.task == "restore":
                self.journal.picture(self.position.step, batch[0], outputs, batch[1])

    def _save_weights(self) -> None:
        save_weights(self.learner.result, self.recipe, self.folder / WEIGHTS, self.position)

    def _diverged(self) -> FrenetError:
        kept = (
            "the last good checkpoint is kept" if (self.folder / CHECKPOINT).exists() else "nothing was saved"
        )
        return FrenetError(f"the loss is not finite at step {self.position.step}; {kept}. Try a lower rate")
