"""Pointwise formulas that are written once, for tensors, and run on a CPU as one loop of vectors."""

from frenet.fusion.formulas import fused, summed

__all__ = ["fused", "summed"]
