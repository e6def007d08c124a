"""Running a network quickly: tiling, blending, devices and the fast paths of docs/speed.md."""

from frenet.engine.devices import (
    PRECISIONS,
    choose_device,
    choose_precision,
    describe_devices,
    on_device_thread,
)
from frenet.engine.streaming import Engine
from frenet.engine.tuning import for_training

__all__ = [
    "PRECISIONS",
    "Engine",
    "choose_device",
    "choose_precision",
    "describe_devices",
    "for_training",
    "on_device_thread",
]
