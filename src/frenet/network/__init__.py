"""The paper's network (Jiao et al., arXiv 2505.24407). docs/paper.md maps each equation to its code."""

from frenet.network.block import AFPM, FACM, SCA, FeedForward, FrEBlock
from frenet.network.blueprint import Blueprint, blueprint_of, config_of, first_edit
from frenet.network.code import Code
from frenet.network.config import PRESETS, NetworkConfig
from frenet.network.cost import count_macs
from frenet.network.operations import PLAIN, MatrixOperations, Operations
from frenet.network.parts import Parts
from frenet.network.scales import scales_of
from frenet.network.unet import FrENet, tile_statistics

__all__ = [
    "AFPM",
    "FACM",
    "PLAIN",
    "PRESETS",
    "SCA",
    "Blueprint",
    "Code",
    "FeedForward",
    "FrEBlock",
    "FrENet",
    "MatrixOperations",
    "NetworkConfig",
    "Operations",
    "Parts",
    "blueprint_of",
    "config_of",
    "count_macs",
    "first_edit",
    "scales_of",
    "tile_statistics",
]
