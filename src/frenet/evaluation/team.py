"""The processes that torchrun started, or this one alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed

from frenet.engine import choose_device

# Processes may finish their shares of decoding or scoring far apart.
_PATIENCE = timedelta(hours=6)


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the process that writes and reports."""
        return self.rank == 0

    def share[T](self, items: Sequence[T]) -> Sequence[T]:
        """This process's items. None is repeated to even out the shares."""
        return items[self.rank :: self.size]

    def gather[T](self, items: list[T]) -> list[T]:
        """Every process's items, on every process."""
        if self.size == 1:
            return items
        shares: list[list[T]] = [[] for _ in range(self.size)]
        distributed.all_gather_object(shares, items)
        return [item for share in shares for item in share]

    def mean(self, *values: float) -> list[float]:
        if self.size == 1:
            return list(values)
        total = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(total)
        return (total / self.size).tolist()

    def wait(self) -> None:
        """Return once every process has come here."""
        self.mean(0)


@contextmanager
def join_team(device_name: str | None = None) -> Iterator[Team]:
    device, size = choose_device(device_name), int(os.environ.get("WORLD_SIZE", 1))
    if size == 1:
        yield Team(device)
        return
    backend = "gloo"
    if device.type == "cuda":
        torch.cuda.set_device(device)
        if distributed.is_nccl_available():
            backend = "cpu:gloo,cuda:nccl"
    elif device.type == "mps":
        device = torch.device("cpu")  # No backend carries its tensors.
    distributed.init_process_group(backend, timeout=_PATIENCE)
    try:
        yield Team(device, distributed.get_rank(), size)
    finally:
        distributed.destroy_process_group()
