"""Models and runs as rows of a table."""

import math
from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from frenet.errors import FrenetError
from frenet.evaluation.run_log import read_log
from frenet.evaluation.table import Row
from frenet.network import Code, Parts
from frenet.training.best import merit_of
from frenet.training.checkpoint import read_header
from frenet.training.idle import idle_keys, idle_network_keys
from frenet.training.models import Model, open_model
from frenet.training.recipe import FREE_KEYS, Recipe
from frenet.training.tables import flatten


def settings_of(model: Model) -> dict[str, Any]:
    """What decided a model, by dotted key, less the keys that nothing read."""
    blueprint = model.blueprint
    settings: dict[str, Any] = {"module": str(blueprint.module or "FrENet")}
    if not blueprint.module:
        settings |= {
            field.name: str(getattr(blueprint.parts, field.name) or "paper") for field in fields(Parts)
        }
    idle = idle_network_keys(blueprint)
    settings |= {
        key: value for key, value in flatten(asdict(blueprint.config), "network.") if key not in idle
    }
    if model.recipe:
        settings |= _training_settings(model.recipe)
    steps = model.notes.get("steps", "")
    return settings | ({"steps": int(steps)} if steps.isdecimal() else {})


def read_run(folder: Path, warn: Callable[[str], None]) -> Row:
    """With the scores of its last validation, and that step."""
    recipe, _ = read_header(folder)
    validated = [record for record in read_log(folder) if merit_of(record) > -math.inf]
    if not validated:
        raise FrenetError(
            f"{folder}: this run has not validated: give a file from `frenet evaluate --json`, "
            "or train with --validate"
        )
    if recipe.task == "restore":
        model = open_model(str(folder), warn)
        settings, cost = settings_of(model), model.cost()
    else:
        settings, cost = _training_settings(recipe), {}
    data = {
        "benchmark": recipe.data.dataset if recipe.data else "synthetic",
        "validate": str(Path(recipe.validate)),
    }
    if recipe.synthetic:  # Its settings make the validation pairs too.
        data |= {key: settings.pop(key) for key in list(settings) if key.startswith("synthetic.")}
    return Row(str(folder), settings | {"steps": validated[-1]["step"]}, data, validated[-1] | cost)


def _training_settings(recipe: Recipe) -> dict[str, Any]:
    """They name no folder, since reports are made to be shared."""
    left_out = FREE_KEYS | idle_keys(recipe).keys() | {"format", "loss.name", "loss.path"}
    elsewhere = ("network.", "module.", "parts.", "loss.arguments.")
    loss = recipe.loss
    return {"loss": str(Code(loss.path, loss.arguments)) if loss.path else loss.name} | {
        key: value
        for key, value in flatten(recipe.as_table())
        if key not in left_out and not key.startswith(elsewhere)
    }
