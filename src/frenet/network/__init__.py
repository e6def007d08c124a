"""The paper's network (Jiao et al., arXiv 2505.24407). docs/paper.md maps each equation to its code."""

from frenet.network.block import AFPM, FACM, SCA, FeedForward, FrEBlock
from frenet.network.blueprint import config_of
from frenet.network.config import PRESETS, NetworkConfig
from frenet.network.cost import count_macs
from frenet.network.operations import PLAIN, MatrixOperations, Operations
from frenet.network.unet import FrENet, tile_statistics

__all__ = [
    "AFPM",
    "FACM",
    "PLAIN",
    "PRESETS",
    "SCA",
    "FeedForward",
    "FrEBlock",
    "FrENet",
    "MatrixOperations",
    "NetworkConfig",
    "Operations",
    "config_of",
    "count_macs",
    "tile_statistics",
]
