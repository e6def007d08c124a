"""A run's whole state in one safetensors file: no pickled code, and written whole or not at all."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from frenet.atomic import atomic_path
from frenet.errors import FrenetError
from frenet.training.networks import build_network
from frenet.training.recipe import Recipe
from frenet.training.recipe_files import parse_recipe
from frenet.training.schedule import Position
from frenet.weights.runs import CHECKPOINT, CHECKPOINT_FORMAT, CHECKPOINT_KEY, check_checkpoint_format


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    position: Position
    tensors: dict[str, dict[str, Tensor]]
    """By part: "network", "optimiser" and, with EMA, "average"."""

    def result(self) -> nn.Module:
        """The trained network: the moving average where there is one."""
        network = build_network(self.recipe)
        try:
            network.load_state_dict(self.tensors["average" if self.recipe.ema else "network"])
        except (RuntimeError, KeyError):
            raise FrenetError("the checkpoint's tensors do not fit the network of its recipe") from None
        return network.eval()


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    header = {
        "format": CHECKPOINT_FORMAT,
        **vars(checkpoint.position),
        "recipe": checkpoint.recipe.as_table(),
    }
    tensors = {
        # Copies, since safetensors refuses tied weights.
        f"{part}/{name}": value.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for part, named in checkpoint.tensors.items()
        for name, value in named.items()
    }
    with atomic_path(path) as partial:
        partial.write_bytes(save(tensors, {CHECKPOINT_KEY: json.dumps(header)}))


def is_checkpoint(path: Path) -> bool:
    try:
        with safe_open(path, "pt") as file:
            return CHECKPOINT_KEY in (file.metadata() or {})
    except (SafetensorError, OSError):
        return False


def load_checkpoint(path: Path) -> Checkpoint:
    """Open a checkpoint, or a run's folder."""
    with _opened(path) as (file, recipe, position):
        tensors: dict[str, dict[str, Tensor]] = {"optimiser": {}}
        for key in file.keys():  # noqa: SIM118
            part, name = key.split("/", 1)
            # A copy, since a mapped file cannot be replaced on Windows.
            tensors.setdefault(part, {})[name] = file.get_tensor(key).clone()
        return Checkpoint(recipe, position, tensors)


def read_header(path: Path) -> tuple[Recipe, Position]:
    """As `load_checkpoint`, without the tensors."""
    with _opened(path) as (_, recipe, position):
        return recipe, position


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Recipe, Position]]:
    path = path / CHECKPOINT if path.is_dir() else path
    if not path.is_file():
        raise FrenetError(f"{path}: no such checkpoint")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[CHECKPOINT_KEY])
            check_checkpoint_format(header["format"])
            position = Position(int(header["step"]), float(header["seconds"]))
            if position.step < 0 or not 0 <= position.seconds < math.inf:
                raise ValueError(header)
            yield file, parse_recipe(header["recipe"]), position
    except (SafetensorError, KeyError, TypeError, ValueError, OverflowError):
        raise FrenetError(f"{path}: not a training checkpoint, or one that is cut off or damaged") from None
    except FrenetError as error:
        raise FrenetError(f"{path}: {error}") from None
