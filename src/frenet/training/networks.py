"""The network that a recipe names, and its weights."""

import pickle
import pkgutil
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from torch import nn

from frenet import weights
from frenet.atomic import atomic_path
from frenet.errors import FrenetError
from frenet.network import FrENet, NetworkConfig
from frenet.network.unet import Stage
from frenet.paths import expand_home
from frenet.training.recipe import Baseline, Recipe
from frenet.training.tasks import TASKS

_ENDS = ("intro", "ending")


def build_network(recipe: Recipe) -> nn.Module:
    if recipe.task != "restore":
        return TASKS[recipe.task].network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return FrENet(recipe.network) if recipe.module is None else _build_baseline(recipe.module)


def deepened(recipe: Recipe, start: NetworkConfig | None = None) -> Recipe:
    """With `new_blocks`, the recipe with room for every block of `start`, by default its starting weights."""
    if not (recipe.new_blocks and recipe.weights) or recipe.module is not None:
        return recipe
    ours, theirs = recipe.network, start or weights.load(recipe.weights).config
    if len(ours.encoder_blocks) != len(theirs.encoder_blocks):
        return recipe
    network = replace(
        ours,
        encoder_blocks=tuple(map(max, ours.encoder_blocks, theirs.encoder_blocks)),
        bottleneck_blocks=max(ours.bottleneck_blocks, theirs.bottleneck_blocks),
        decoder_blocks=tuple(map(max, ours.decoder_blocks, theirs.decoder_blocks)),
    )
    return replace(recipe, network=network)


def load_start(network: nn.Module, recipe: Recipe) -> None:
    """Give a new network the recipe's starting weights."""
    if recipe.task != "restore":
        weights.load_part(network, recipe.weights)
        return
    if recipe.module is not None:
        _load_baseline(network, expand_home(recipe.weights), recipe.module)
        return
    start = weights.load(recipe.weights)
    if recipe.new_blocks:
        _match_blocks(start, network)
    ours, theirs = network.state_dict(), start.state_dict()
    misfits = sorted(
        name
        for name in ours | theirs
        if name not in ours or name not in theirs or ours[name].shape != theirs[name].shape
    )
    for name in misfits:
        end = name.split(".")[0] in _ENDS
        if not (end and recipe.new_ends):
            hint = "; `new_ends = true` starts the first and last convolutions afresh" if end else ""
            raise FrenetError(f"{recipe.weights}: {name} does not fit the recipe's network{hint}")
    fresh = {name.split(".")[0] for name in misfits}
    network.load_state_dict(ours | {name: theirs[name] for name in theirs if name.split(".")[0] not in fresh})


def save_weights(network: nn.Module, path: Path, notes: dict[str, str], half: bool = False) -> None:
    """Release weights for the project's own networks, and a bare state dict for any other module."""
    if isinstance(network, FrENet):
        weights.save(network, path, notes=notes, half=half)
    elif isinstance(network, tuple(task.network for task in TASKS.values())):
        weights.save_part(network, path, notes=notes, half=half)
    else:
        with atomic_path(path) as partial:
            save_model(network.half() if half else network, str(partial), notes)


def _match_blocks(start: nn.Module, network: nn.Module) -> None:
    """Give each stage of `start` as many blocks as the network's has. New ones leave its output as it is."""
    stages = ([part for part in whole.modules() if isinstance(part, Stage)] for whole in (start, network))
    for theirs, ours in zip(*stages, strict=False):
        # They go in front, since a frequency skip carries the spectrum of a stage's last block.
        for block in list(ours)[: max(0, len(ours) - len(theirs))]:
            for name, parameter in block.named_parameters():
                if ".project." in name:
                    nn.init.zeros_(parameter)
            theirs.insert(0, block)


def _load_baseline(network: nn.Module, path: Path, baseline: Baseline) -> None:
    try:
        if path.suffix.lower() == ".safetensors":
            load_model(network, path)
        else:
            state = torch.load(path, "cpu", weights_only=True)
            network.load_state_dict(state.get("params", state))  # BasicSR, and so NAFNet, nests them.
    except (SafetensorError, RuntimeError, pickle.UnpicklingError, EOFError, LookupError, AttributeError):
        raise FrenetError(f"{path}: not weights of {baseline.path} with these arguments") from None


def _build_baseline(baseline: Baseline) -> nn.Module:
    try:
        kind = pkgutil.resolve_name(baseline.path)
    except (ImportError, AttributeError, ValueError) as error:
        raise FrenetError(f"cannot import {baseline.path}: {error}; is its folder on PYTHONPATH?") from None
    # Checked before the call, so that a recipe cannot run just any function.
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise FrenetError(f"{baseline.path} is not a subclass of torch.nn.Module")
    try:
        return kind(**baseline.arguments)
    except TypeError as error:
        raise FrenetError(f"module.arguments do not suit {baseline.path}: {error}") from None
