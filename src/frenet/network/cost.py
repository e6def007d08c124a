"""What a network costs to run."""

from copy import deepcopy

import torch
from torch import nn

from frenet.errors import FrenetError
from frenet.network.block import AFPM
from frenet.network.blueprint import blueprint_of, first_edit
from frenet.network.config import NetworkConfig
from frenet.network.unet import FrENet


def count_macs(network: nn.Module) -> int:
    """Multiply-accumulates for one tile, in convolutions and matrix products. DFTs are left out."""
    blueprint = blueprint_of(network)
    if blueprint is None:
        raise FrenetError(f"{type(network).__name__} has no tile size: build it from a Blueprint")
    if isinstance(network, FrENet) and not blueprint.code and not first_edit(network, blueprint):
        return _from_sizes(network)
    return _from_a_tile(deepcopy(network).float().cpu().eval(), blueprint.config)


def _from_a_tile(network: nn.Module, config: NetworkConfig) -> int:
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode  # slow to import

    # The counter does not see AFPM's patch sums, which are written as products and sums.
    sums = []
    for layer in network.modules():
        if isinstance(layer, AFPM):
            layer.register_forward_pre_hook(lambda _, inputs: sums.append(inputs[0].numel()))
    # With gradients on, PyTorch's attention takes no fused path that would hide its products.
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, config.input_channels, config.tile, config.tile))
    return counter.get_total_flops() // 2 + sum(sums)


def _from_sizes(network: FrENet) -> int:
    tile, depths = network.config.tile, range(len(network.encoders))
    layers = [(network.intro, tile), (network.ending, tile), (network.bottleneck, tile >> len(depths))]
    for depth in depths:
        layers += [(network.encoders[depth], tile >> depth), (network.decoders[-1 - depth], tile >> depth)]
        layers += [(network.downs[depth], tile >> depth + 1), (network.ups[-1 - depth], tile >> depth + 1)]
    return sum(_macs(layer, side) for layer, side in layers)


def _macs(module: nn.Module, side: int) -> int:
    if isinstance(module, nn.Conv2d | nn.Linear):
        return module.weight.numel() * side**2
    if isinstance(module, AFPM):
        return module.mix.in_channels * side**2 + sum(
            _macs(child, module.grid) for child in module.children()
        )
    return sum(_macs(child, 1 if name == "sca" else side) for name, child in module.named_children())
