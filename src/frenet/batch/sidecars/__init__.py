"""The files in which editors keep a photo's rating, keywords and edits, and how they follow it."""

from frenet.batch.sidecars.copying import copy_sidecars, with_adobe_sidecar

__all__ = ["copy_sidecars", "with_adobe_sidecar"]
