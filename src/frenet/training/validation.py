"""Scores on held-out pairs, through the code that users run."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from frenet.datasets import check_sizes, list_pairs
from frenet.deblurrer import Deblurrer
from frenet.evaluation.methods import Restoring
from frenet.evaluation.metrics import psnr
from frenet.evaluation.scoring import score_pairs
from frenet.evaluation.team import Team
from frenet.paths import expand_home
from frenet.training.models import Model
from frenet.training.recipe import Recipe
from frenet.training.synthetic import validation_pairs
from frenet.training.tasks import TASKS, TaskSamples
from frenet.training.watcher import Watcher

_SAMPLES = 48
"""That the estimator or the judge is scored on."""


class Validation:
    def __init__(self, recipe: Recipe, team: Team, watcher: Watcher) -> None:
        """Finds the pairs at once, so that a fault in them shows before any training."""
        self.recipe, self.team = recipe, team
        folder = expand_home(recipe.validate)
        if recipe.synthetic is not None and recipe.task != "restore":
            held_out = replace(recipe.synthetic, photos=str(folder), panoramas="")
            self.batch = TaskSamples(TASKS[recipe.task].sampler, held_out, team.device).batch(
                0, range(_SAMPLES)
            )
        elif recipe.synthetic is not None:
            self.planes = team.share(validation_pairs(recipe.synthetic, recipe.network, folder))
        elif recipe.data is not None:
            self.pairs = list_pairs(recipe.data.dataset, folder, "test", watcher.note)
            check_sizes([(pair.blurred, pair.sharp) for pair in self.pairs])

    def __call__(self, network: nn.Module) -> dict[str, float]:
        training = network.training
        model, device = Model(network.to(self.team.device).eval(), {}), str(self.team.device)
        if self.recipe.task != "restore":
            with torch.no_grad():
                objective = TASKS[self.recipe.task].objective(network)
                parts = zip(*(whole.split(4) for whole in self.batch), strict=True)
                values = {"validation_loss": torch.stack([objective(*part) for part in parts]).mean().item()}
        elif self.recipe.data is not None:
            report = score_pairs(self.pairs, Restoring(model.deblurrer(None, device, None)), self.team)
            values = {"psnr": report.psnr, "ssim": report.ssim, "left_alone": len(report.left_alone)}
        else:
            deblur = Deblurrer(network, device=device)
            results = ((deblur.restore_planes(blurred), blurred, sharp) for blurred, sharp in self.planes)
            scores = [
                (psnr(result, sharp), psnr(blurred, sharp), np.array_equal(result, blurred))
                for result, blurred, sharp in results
            ]
            after, before, alone = np.array(self.team.gather(scores)).T
            values = {
                "psnr": after.mean(),
                "gain": (after - before).mean(),
                "worst_gain": (after - before).min(),
                "left_alone": alone.sum(),
            }
        network.train(training)
        return {name: float(value) for name, value in values.items() if value or name != "left_alone"}
