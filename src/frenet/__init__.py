"""Remove camera shake from RAW files and JPEGs with FrENet."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from frenet.errors import FrenetError
from frenet.version import __version__

if TYPE_CHECKING:
    from frenet.deblurrer import Deblurrer, measure_blur, network_input, network_result
    from frenet.formats import read, write
    from frenet.frame import RawFrame, RgbFrame
    from frenet.judge.verdict import Blur
    from frenet.network import FrENet, NetworkConfig

__all__ = [
    "Blur",
    "Deblurrer",
    "FrENet",
    "FrenetError",
    "NetworkConfig",
    "RawFrame",
    "RgbFrame",
    "__version__",
    "measure_blur",
    "network_input",
    "network_result",
    "read",
    "write",
]

# Resolved on first use, so that `frenet --help` loads no torch.
_HOMES = {
    "Blur": "judge.verdict",
    "Deblurrer": "deblurrer",
    "FrENet": "network",
    "NetworkConfig": "network",
    "RawFrame": "frame",
    "RgbFrame": "frame",
    "measure_blur": "deblurrer",
    "network_input": "deblurrer",
    "network_result": "deblurrer",
    "read": "formats",
    "write": "formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'frenet' has no attribute {name!r}")
    return getattr(import_module(f"frenet.{_HOMES[name]}"), name)
