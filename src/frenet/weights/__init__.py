"""Weights on disk: our safetensors, which say what builds them, runs, and the authors' checkpoints."""

from frenet.weights.files import SHIPPED, load, load_part, locate, read, read_notes, save, save_part
from frenet.weights.stored import FORMAT_VERSION, ForeignWeights, Stored, write

__all__ = [
    "FORMAT_VERSION",
    "SHIPPED",
    "ForeignWeights",
    "Stored",
    "load",
    "load_part",
    "locate",
    "read",
    "read_notes",
    "save",
    "save_part",
    "write",
]
