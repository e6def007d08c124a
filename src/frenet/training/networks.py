"""The network that a recipe names, and its weights."""

import pickle
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_model
from torch import Tensor, nn

from frenet import weights
from frenet.errors import FrenetError
from frenet.network import Blueprint, Code, FrENet, NetworkConfig
from frenet.network.unet import Stage
from frenet.training.recipe import Recipe
from frenet.training.schedule import Position
from frenet.training.tasks import TASKS

_ENDS = ("intro", "ending")
_PASSES = ("feedback_channels", "gates")
_GROWING = ("intro.weight", "ending.weight", "ending.bias")


def build_network(recipe: Recipe) -> nn.Module:
    if recipe.task != "restore":
        return TASKS[recipe.task].network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return recipe.blueprint.build()


def config_in(start: str) -> NetworkConfig:
    """That of a recipe's starting weights. None of their code is imported."""
    return _blueprint_in(start).config


def deepened(recipe: Recipe, start: NetworkConfig | None = None) -> Recipe:
    """With `new_blocks`, the recipe with room for every block of `start`, by default its starting weights."""
    if not (recipe.new_blocks and recipe.weights) or recipe.module is not None:
        return recipe
    ours, theirs = recipe.network, start or config_in(recipe.weights)
    if len(ours.encoder_blocks) != len(theirs.encoder_blocks):
        return recipe
    network = replace(
        ours,
        encoder_blocks=tuple(map(max, ours.encoder_blocks, theirs.encoder_blocks)),
        bottleneck_blocks=max(ours.bottleneck_blocks, theirs.bottleneck_blocks),
        decoder_blocks=tuple(map(max, ours.decoder_blocks, theirs.decoder_blocks)),
    )
    if _same_planes(ours, theirs) and not ours.feedback_channels:
        network = replace(network, **{key: getattr(theirs, key) for key in _PASSES})
    return replace(recipe, network=network)


def load_start(network: nn.Module, recipe: Recipe) -> list[str]:
    """Give a new network the recipe's starting weights. Gives the names of the tensors that start afresh."""
    if recipe.task != "restore":
        weights.load_part(network, recipe.weights)
        return []
    if recipe.module is not None:
        _load_baseline(network, recipe.weights, recipe.module)
        return []
    blueprint = _blueprint_in(recipe.weights)
    ours_named = recipe.parts.named()
    if lost := blueprint.module or next(
        (c for p, c in blueprint.parts.named().items() if p not in ours_named), None
    ):
        raise FrenetError(f"{recipe.weights}: trained with {lost.path}, which the recipe must name too")
    start = weights.load(recipe.weights, trust=[code.home for code in ours_named.values()])
    if recipe.new_blocks:
        _match_blocks(start, network)
    ours, theirs = network.state_dict(), start.state_dict()
    assert isinstance(network, FrENet)
    if _same_planes(network.config, blueprint.config):
        theirs |= {name: _widened(theirs[name], ours[name]) for name in _GROWING}
    replaced = tuple(f"{name}." for name, _, _ in recipe.parts.places(network))
    misfits = {
        name
        for name in ours | theirs
        if name not in ours or name not in theirs or ours[name].shape != theirs[name].shape
    }
    for name in sorted(misfits):
        end = name.split(".")[0] in _ENDS
        if not (name.startswith(replaced) or (end and recipe.new_ends)):
            hint = "; `new_ends = true` starts the first and last convolutions afresh" if end else ""
            raise FrenetError(f"{recipe.weights}: {name} does not fit the recipe's network{hint}")
    ends = {name.split(".")[0] for name in misfits} & set(_ENDS)
    fresh = [name for name in ours if name in misfits or name.split(".")[0] in ends]
    network.load_state_dict(ours | {name: theirs[name] for name in ours.keys() - fresh})
    return fresh


def save_weights(network: nn.Module, recipe: Recipe, path: Path, position: Position) -> None:
    if recipe.task == "restore":
        weights.save(network, path, notes=position.notes(recipe), blueprint=recipe.blueprint)
    else:
        weights.save_part(network, path, notes=position.notes(recipe))


def _blueprint_in(start: str) -> Blueprint:
    found = weights.read(start, tensors=False)
    if found.blueprint is None:
        raise FrenetError(f"{start}: these are the weights of frenet's {found.kind}, and not of this task")
    return found.blueprint


def _same_planes(ours: NetworkConfig, theirs: NetworkConfig) -> bool:
    return all(getattr(ours, key) == getattr(theirs, key) for key in ("channels", "guide_channels", "width"))


def _widened(start: Tensor, like: Tensor) -> Tensor:
    """With zeros for new feedback planes and gates, which leave the network's output as it is."""
    if start.numel() >= like.numel():
        return start
    widened = torch.zeros_like(like)
    widened[tuple(map(slice, start.shape))] = start
    return widened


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


def _load_baseline(network: nn.Module, start: str, module: Code) -> None:
    """From our own weights, perhaps of another class with the same tensors, or from a bare state dict."""
    path = weights.locate(start)
    try:
        if path.suffix.lower() != ".safetensors":
            state = torch.load(path, "cpu", weights_only=True)
            network.load_state_dict(state.get("params", state))  # BasicSR, and so NAFNet, nests them.
            return
        with suppress(weights.ForeignWeights):
            network.load_state_dict(weights.read(path).tensors)
            return
        load_model(network, path)
    except (SafetensorError, RuntimeError, pickle.UnpicklingError, EOFError, LookupError, AttributeError):
        raise FrenetError(f"{path}: not weights of {module.path} with these arguments") from None
