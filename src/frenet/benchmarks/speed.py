"""The speed benchmark. docs/speed.md gives its method."""

import platform
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from frenet.benchmarks import speed_command, speed_interfaces, speed_network, speed_training
from frenet.benchmarks.speed_bench import Bench, Options, Row
from frenet.engine import describe_devices
from frenet.errors import FrenetError
from frenet.version import __version__

PARTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "network": speed_network.network,
    "rivals": speed_network.rivals,
    "training": speed_training.training,
    "startup": speed_command.startup,
    "command": speed_command.command,
    "batch": speed_command.batch,
    "api": speed_interfaces.api,
    "page": speed_interfaces.page,
}
_COMPARED = ("command", "batch", "page")


def measure(parts: Sequence[str], options: Options) -> Iterator[tuple[str, Row]]:
    """Each row of the named parts, or of all of them, as soon as it is measured."""
    if unknown := [part for part in parts if part not in PARTS]:
        raise FrenetError(f"there is no part {unknown[0]!r}: choose from {', '.join(PARTS)}")
    return _measure(parts or list(PARTS), options)


def _measure(parts: Sequence[str], options: Options) -> Iterator[tuple[str, Row]]:
    with tempfile.TemporaryDirectory(prefix="frenet-speed-") as folder:
        bench = Bench(options, Path(folder))
        for part in dict.fromkeys(parts):
            rows = PARTS[part](bench)
            if options.against and part in _COMPARED:
                others = PARTS[part](Bench(options, Path(folder), PYTHONPATH=str(options.against.resolve())))
                rows = (replace(row, other=other) for row, other in zip(rows, others, strict=True))
            yield from ((part, row) for row in rows)


def describe_machine() -> dict[str, str]:
    return {
        "frenet": __version__,
        "torch": torch.__version__,
        "system": platform.system(),
        "processor": str(torch.cpu.get_capabilities().get("cpu_name", platform.processor())),
        "devices": "; ".join(describe_devices()),
    }
