"""Scenes for a GPU, which learns faster than they are drawn: each is used until newer ones displace it."""

from collections.abc import Callable, Iterator
from itertools import count
from threading import Lock, Thread

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

Parts = tuple[Tensor, ...]
Draw = Callable[[np.random.Generator], Parts]

_KEPT, _AT_ONCE = 2048, 8


class _Endless(IterableDataset[Parts]):
    def __init__(self, draw: Draw, seed: list[int]) -> None:
        self.draw, self.seed = draw, seed

    def __iter__(self) -> Iterator[Parts]:
        cv2.setNumThreads(1)
        worker = info.id if (info := get_worker_info()) else 0
        return (self.draw(np.random.default_rng([*self.seed, worker, index])) for index in count())


class Replay:
    def __init__(self, draw: Draw, seed: list[int], workers: int, device: torch.device) -> None:
        self._coming = iter(DataLoader(_Endless(draw, seed), _AT_ONCE, num_workers=workers))
        self._device, self._lock = device, Lock()
        self._scenes: list[Parts] = []
        self._fetch()
        self._fetching = Thread(target=self._keep_fetching, daemon=True)
        self._open = True
        self._fetching.start()

    def some(self, count: int, rng: np.random.Generator) -> Parts:
        if not self._fetching.is_alive():
            raise RuntimeError("the processes that draw scenes have stopped")
        with self._lock:
            scenes = [self._scenes[index] for index in rng.integers(len(self._scenes), size=count)]
        return tuple(torch.stack(part) for part in zip(*scenes, strict=True))

    def close(self) -> None:
        self._open = False
        self._fetching.join()
        del self._coming

    def _fetch(self) -> None:
        scenes = zip(*(part.to(self._device, copy=True).unbind() for part in next(self._coming)), strict=True)
        with self._lock:
            self._scenes = [*self._scenes, *scenes][-_KEPT:]

    def _keep_fetching(self) -> None:
        while self._open:
            self._fetch()
