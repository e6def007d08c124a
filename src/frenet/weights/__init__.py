"""Weights on disk: our safetensors, which carry their configuration, and the authors' checkpoints."""

from frenet.weights.files import FORMAT_VERSION, SHIPPED, load, load_part, locate, read_notes, save, save_part

__all__ = ["FORMAT_VERSION", "SHIPPED", "load", "load_part", "locate", "read_notes", "save", "save_part"]
