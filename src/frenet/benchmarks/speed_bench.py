"""What the parts of the speed benchmark share: the options, the clock, the test files and the baseline."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from frenet import formats
from frenet.benchmarks import speed_frames
from frenet.engine import Engine, choose_device
from frenet.errors import FrenetError
from frenet.network import FrENet, NetworkConfig


@dataclass(frozen=True)
class Options:
    megapixels: tuple[float, ...] = (2.4, 24)
    files: int = 50
    repeats: int = 3
    device: str | None = None
    reference: NetworkConfig = field(default_factory=NetworkConfig)
    """The network that plain runs: the paper's `frenet` preset."""
    against: Path | None = None
    """The `src` folder of another version, whose whole processes are timed by turns with this one's."""

    def __post_init__(self) -> None:
        most = formats.MAX_PIXELS / 1e6
        if not all(0.05 <= size <= most for size in self.megapixels):
            raise FrenetError(f"--megapixels must be from 0.05 to {most:g}")
        choose_device(self.device)
        if self.against and not (self.against / "frenet").is_dir():
            raise FrenetError(f"{self.against}: holds no frenet package; name the src folder of a checkout")


@dataclass(frozen=True)
class Row:
    case: str
    seconds: float | None
    """None if it could not be measured, and then `note` says why."""
    plain_seconds: float | None = None
    """What plain takes for the same tiles or samples."""
    peak_bytes: int | None = None
    stages: dict[str, float] = field(default_factory=dict)
    note: str = ""
    other: "Row | None" = None
    """The same case in the version that it is timed `against`."""

    @property
    def times_plain(self) -> float | None:
        return self.plain_seconds / self.seconds if self.plain_seconds and self.seconds else None


class Bench:
    def __init__(self, options: Options, folder: Path, **environment: str) -> None:
        self.environment = environment
        """Of the processes that are timed."""
        self.options, self.folder, self.device = options, folder, choose_device(options.device)

    def time(self, work: Callable[[], object]) -> float:
        """The least wall time of the repeats, after one call to warm up."""
        times = []
        for _ in range(self.options.repeats + 1):
            start = time.perf_counter()
            work()
            if self.device.type != "cpu":
                torch.accelerator.synchronize(self.device)
            times.append(time.perf_counter() - start)
        return min(times[1:])

    @cached_property
    def reference(self) -> FrENet:
        return FrENet(self.options.reference).to(self.device).eval()

    def tiles(self, config: NetworkConfig, count: int) -> Tensor:
        return torch.rand(count, config.input_channels, config.tile, config.tile, device=self.device)

    @torch.no_grad()
    def best_batch(self, run: Callable[[Tensor], object]) -> tuple[float, int]:
        """Seconds a tile of the reference's shape at the best batch size, and that size."""

        def seconds(size: int) -> float:
            tiles = self.tiles(self.options.reference, size)
            return self.time(lambda: run(tiles)) / size

        return min(
            (seconds(size), size) for size in ((2, 4, 8, 16) if self.device.type == "cpu" else (16, 64, 256))
        )

    @cached_property
    def plain(self) -> tuple[float, int]:
        return self.best_batch(self.reference)

    def plain_for(self, megapixels: float) -> float:
        """Plain's seconds for the tiles of a RAW frame."""
        height, width = frame_size(megapixels)
        engine = Engine(self.reference, tile=self.options.reference.tile, device=self.device)
        return self.plain[0] * engine.count_tiles(height // 2, width // 2)

    def photo(self, kind: str, megapixels: float) -> Path:
        """A file of one of `speed_frames.KINDS`, made on first use."""
        path = self.folder / f"{kind} {megapixels:g}{'.jpg' if 'JPEG' in kind else '.dng'}"
        if not path.exists():
            formats.write(speed_frames.KINDS[kind](*frame_size(megapixels)), path)
        return path


def frame_size(megapixels: float) -> tuple[int, int]:
    """Even sides at 3:2."""
    unit = round(math.sqrt(megapixels * 1e6 / 24))
    return 4 * unit, 6 * unit
