"""A training step: plain, tuned, and tuned with its samples made as it goes."""

import json
import sys
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import torch
from torch import Tensor, nn

from frenet import formats, weights
from frenet.benchmarks import speed_frames
from frenet.benchmarks.speed_bench import Bench, Options, Row
from frenet.benchmarks.speed_process import finished
from frenet.engine import for_training
from frenet.network import FrENet
from frenet.runtime import TUNED
from frenet.training.synthetic import SyntheticData, SyntheticSamples

_SYNTHESIS_STEPS = 8
"""Timed together, since one synthesized crop feeds several steps."""


def training(bench: Bench) -> Iterator[Row]:
    for seed in range(4):
        formats.write(speed_frames.picture(speed_frames.scene(seed)), bench.folder / "photos" / f"{seed}.jpg")
    network, synthesize = _lesson(bench)
    fixed = synthesize()
    size, plain = len(fixed[0]), _step(bench, network, lambda: fixed)
    # The settings of `frenet train` need a new process.
    tuned = finished(__name__, bench.folder, bench.device, bench.options.repeats, **TUNED)
    for case, seconds in {"plain step": plain, **json.loads(tuned.output)}.items():
        note = f"{size / seconds:.1f} a second, batch {size}"
        yield Row(f"a sample of raw: {case}", seconds / size, plain / size, note=note)


def _lesson(bench: Bench) -> tuple[FrENet, Callable[[], tuple[Tensor, Tensor]]]:
    """The shipped network, and a source of its batches."""
    network, size = weights.load("raw").to(bench.device).train(), 8 if bench.device.type == "cpu" else 128
    samples = SyntheticSamples(
        SyntheticData(photos=str(bench.folder / "photos")), network.config, bench.device
    )
    batches = (samples.batch(0, range(first, first + size)) for first in count(0, size))
    return network, batches.__next__


def _tuned_steps(bench: Bench) -> dict[str, float]:
    network, synthesize = _lesson(bench)
    fixed, tuned = synthesize(), for_training(network, bench.device)
    return {
        "tuned step": _step(bench, tuned, lambda: fixed),
        "tuned step with synthesis": _step(bench, tuned, synthesize, _SYNTHESIS_STEPS),
    }


def _step(
    bench: Bench, module: nn.Module, batch: Callable[[], tuple[Tensor, Tensor]], steps: int = 1
) -> float:
    optimiser = torch.optim.AdamW(module.parameters(), 1e-5, fused=True)

    def learn() -> None:
        for _ in range(steps):
            inputs, targets = batch()
            optimiser.zero_grad()
            nn.functional.l1_loss(module(inputs), targets).backward()
            optimiser.step()

    return bench.time(learn) / steps


if __name__ == "__main__":
    folder, device, repeats = sys.argv[1:]
    json.dump(_tuned_steps(Bench(Options(repeats=int(repeats), device=device), Path(folder))), sys.stdout)
