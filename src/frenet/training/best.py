"""The checkpoint that has validated best so far, kept as a run's folder of its own."""

import json
import math
from collections.abc import Callable
from pathlib import Path

from torch import nn

from frenet.atomic import atomic_path, remove_leftovers
from frenet.errors import FrenetError
from frenet.evaluation.run_log import LOG, read_log
from frenet.evaluation.team import Team
from frenet.training.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from frenet.training.idle import conflicts
from frenet.training.networks import save_weights
from frenet.training.recipe import Recipe
from frenet.weights.runs import CHECKPOINT, WEIGHTS

BEST = "best"

Scores = dict[str, float]


class Best:
    def __init__(
        self, run: Path, recipe: Recipe, validate: Callable[[nn.Module], Scores], team: Team
    ) -> None:
        """Every process must make one, since an earlier best may have to be scored again."""
        self.folder, self.merit = run / BEST, -math.inf
        if not any((self.folder / name).exists() for name in (CHECKPOINT, WEIGHTS)):
            return
        # `keep` writes a log of one validation first. Anything else here is someone's own copy.
        records = read_log(self.folder) if (self.folder / LOG).exists() else []
        ours = len(records) == 1 and merit_of(records[0]) > -math.inf and (run / CHECKPOINT).exists()
        if not ours or conflicts(recipe, (earlier := load_checkpoint(self.folder)).recipe):
            raise FrenetError(
                f"{self.folder} is for this run's best checkpoint, but holds other files: move it"
            )
        if team.leads:  # A kill may have come between the checkpoint and its weights.
            save_weights(earlier.result(), earlier.recipe, self.folder / WEIGHTS, earlier.position)
        # Scores on other data do not compare.
        known = records[0]["step"] == earlier.position.step and earlier.recipe.validate == recipe.validate
        self.merit = merit_of(records[0] if known else validate(earlier.result()))

    def is_beaten_by(self, scores: Scores) -> bool:
        """Whether the scores are the new best, which they then count as."""
        beaten = merit_of(scores) > self.merit
        if beaten:
            self.merit = merit_of(scores)
        return beaten

    def keep(self, checkpoint: Checkpoint, result: nn.Module, scores: Scores) -> None:
        position = checkpoint.position
        remove_leftovers(self.folder / name for name in (CHECKPOINT, WEIGHTS, LOG))
        with atomic_path(self.folder / LOG) as partial:
            record = {"step": position.step, "seconds": round(position.seconds, 3)} | scores
            partial.write_text(json.dumps(record) + "\n", "utf-8")
        save_checkpoint(checkpoint, self.folder / CHECKPOINT)
        save_weights(result, checkpoint.recipe, self.folder / WEIGHTS, position)


def merit_of(scores: Scores) -> float:
    """Higher is better. A record with no validation has the lowest."""
    return scores["psnr"] if "psnr" in scores else -scores.get("validation_loss", math.inf)
