"""A trained network from wherever a researcher has it: a name, weights, a run, or a baseline's recipe."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from frenet import weights
from frenet.deblurrer import Deblurrer
from frenet.errors import FrenetError
from frenet.network import Blueprint, NetworkConfig, blueprint_of, count_macs
from frenet.paths import expand_home
from frenet.training.checkpoint import is_checkpoint, read_header
from frenet.training.idle import idle_remarks
from frenet.training.networks import build_network, deepened, load_start
from frenet.training.recipe import Recipe
from frenet.training.recipe_files import load_recipe


@dataclass(frozen=True)
class Model:
    network: nn.Module
    notes: dict[str, str]
    recipe: Recipe | None = None
    """The one that trained it, where that is known."""

    @property
    def blueprint(self) -> Blueprint:
        blueprint = blueprint_of(self.network)
        assert blueprint is not None
        return blueprint

    @property
    def config(self) -> NetworkConfig:
        """For a baseline, only its tile and channels hold."""
        return self.blueprint.config

    @property
    def tile_shape(self) -> tuple[int, int, int]:
        return self.config.input_channels, self.config.tile, self.config.tile

    def deblurrer(self, overlap: int | None, device: str | None, precision: str | None) -> Deblurrer:
        """By default with the paper's overlap of half a tile, and in float32 whatever the device."""
        overlap = self.config.tile // 2 if overlap is None else overlap
        return Deblurrer(self.network, overlap=overlap, device=device, precision=precision or "float32")

    def cost(self) -> dict[str, int]:
        """Parameters, and multiply-accumulates for one tile."""
        parameters = sum(parameter.numel() for parameter in self.network.parameters())
        return {"parameters": parameters, "macs": count_macs(self.network)}


def open_model(name: str, warn: Callable[[str], None]) -> Model:
    if name.lower().endswith(".toml") and expand_home(name).is_file():
        recipe = deepened(load_recipe(expand_home(name)))
        if recipe.task != "restore":
            raise FrenetError(f"{name}: the task {recipe.task!r} trains no network that restores photos")
        if not recipe.weights:
            raise FrenetError(f"{name}: the recipe names no weights")
        network = build_network(recipe)
        if fresh := load_start(network, recipe):
            raise FrenetError(f"{name}: {recipe.weights} holds no {fresh[0]}, which would be left untrained")
        model = Model(network.eval(), {})
    else:
        network, path = weights.load(name), weights.locate(name)
        if not is_checkpoint(path):
            return Model(network, weights.read_notes(name))
        recipe, position = read_header(path)
        model = Model(network, position.notes(recipe), recipe)
    for remark in idle_remarks(recipe):
        warn(remark)
    return model
