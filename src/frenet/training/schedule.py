"""How far a run has come, and its learning rate there."""

import math
from dataclasses import dataclass

from frenet.training.recipe import Recipe
from frenet.weights.runs import training_notes


@dataclass(frozen=True)
class Position:
    step: int = 0
    """Steps finished."""
    seconds: float = 0.0
    """Time spent on them."""

    def notes(self, recipe: Recipe) -> dict[str, str]:
        return training_notes(self.step, self.seconds, recipe.batch)


class Timetable:
    def __init__(self, recipe: Recipe, pairs: int = 0) -> None:
        """`pairs` is the number of samples in an epoch."""
        self.schedule, self.peak = recipe.schedule, recipe.optimiser.rate
        self.steps = self.schedule.steps or math.ceil(self.schedule.epochs * pairs / recipe.batch)

    def fraction(self, position: Position) -> float:
        done = position.step / self.steps if self.steps else position.seconds / (60 * self.schedule.minutes)
        return min(done, 1.0)

    def rate(self, position: Position) -> float:
        schedule, left = self.schedule, 1 - self.fraction(position)
        height = left / schedule.decay if left < schedule.decay else 1.0
        if schedule.shape == "cosine":
            height = (1 - math.cos(math.pi * height)) / 2
        rate = schedule.final_rate + height * (self.peak - schedule.final_rate)
        return rate * min(1.0, (position.step + 1) / max(schedule.warmup, 1))
