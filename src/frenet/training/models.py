"""A trained network from wherever a researcher has it: a name, weights, a run, or a baseline's recipe."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from frenet import weights
from frenet.deblurrer import Deblurrer
from frenet.errors import FrenetError
from frenet.network import FrENet, NetworkConfig, count_macs
from frenet.paths import expand_home
from frenet.training.checkpoint import is_checkpoint, load_checkpoint
from frenet.training.networks import build_network, deepened, load_start
from frenet.training.recipe_files import load_recipe


@dataclass(frozen=True)
class Model:
    network: nn.Module
    config: NetworkConfig
    """For a baseline, only its tile and channels hold."""
    notes: dict[str, str]

    @property
    def tile_shape(self) -> tuple[int, int, int]:
        return self.config.input_channels, self.config.tile, self.config.tile

    def deblurrer(self, overlap: int | None, device: str | None, precision: str | None) -> Deblurrer:
        """By default with the paper's overlap of half a tile, and in float32 whatever the device."""
        tile = self.config.tile
        overlap = tile // 2 if overlap is None else overlap
        return Deblurrer(
            self.network, overlap=overlap, device=device, precision=precision or "float32", tile=tile
        )

    def cost(self) -> dict[str, int]:
        """Parameters, and multiply-accumulates for one tile."""
        if isinstance(self.network, FrENet):
            macs = count_macs(self.network)
        else:
            with torch.no_grad(), FlopCounterMode(display=False) as counter:
                self.network(torch.zeros(1, *self.tile_shape))
            macs = counter.get_total_flops() // 2
        return {"parameters": sum(parameter.numel() for parameter in self.network.parameters()), "macs": macs}


def open_model(name: str) -> Model:
    path = expand_home(name)
    if name.lower() not in weights.SHIPPED:
        if path.is_dir() or is_checkpoint(path):
            checkpoint = load_checkpoint(path)
            recipe = checkpoint.recipe
            return Model(checkpoint.result(), recipe.network, checkpoint.position.notes(recipe))
        if path.suffix.lower() == ".toml":
            recipe = deepened(load_recipe(path))
            if not recipe.weights:
                raise FrenetError(f"{path}: the recipe names no weights")
            network = build_network(recipe)
            load_start(network, recipe)
            return Model(network.eval(), recipe.network, {})
    loaded = weights.load(name)
    return Model(loaded, loaded.config, weights.read_notes(name))
