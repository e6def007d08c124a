"""All that it takes to build a network again."""

from dataclasses import dataclass

from torch import nn

from frenet.network.config import NetworkConfig
from frenet.network.unet import FrENet

_ATTRIBUTE = "_frenet_blueprint"


@dataclass(frozen=True)
class Blueprint:
    config: NetworkConfig


def config_of(network: nn.Module) -> NetworkConfig | None:
    """The tile and planes of a FrENet, or of any module that a recipe or a weights file built."""
    if blueprint := getattr(network, _ATTRIBUTE, None):
        return blueprint.config
    return network.config if isinstance(network, FrENet) else None
