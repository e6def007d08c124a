"""Jobs side by side, each on one thread. That beats sharing each of their small operations among threads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from itertools import islice
from threading import Barrier

import torch
from torch import Tensor

_PART = 2
"""Windows that stay in the cache together."""


def _one_thread(gradients: bool) -> None:
    torch.get_num_threads()  # PyTorch sets a thread up on first use, which would undo the next line.
    torch.set_num_threads(1)
    torch.set_grad_enabled(gradients)


@contextmanager
def streamed[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], device: torch.device
) -> Iterator[Iterator[Result]]:
    """`map(work, items)`. On a CPU, PyTorch's number of threads work a few items ahead of the reader."""
    threads = torch.get_num_threads()
    if device.type != "cpu" or (workers := min(threads, len(items))) < 2:
        yield map(work, items)
        return

    def results() -> Iterator[Result]:
        coming = (pool.submit(work, item) for item in items)
        pending = deque(islice(coming, 2 * workers))
        while pending:
            yield pending.popleft().result()
            pending.extend(islice(coming, 1))

    pool = ThreadPoolExecutor(workers, initializer=_one_thread, initargs=(torch.is_grad_enabled(),))
    try:
        started = Barrier(workers)
        wait([pool.submit(started.wait) for _ in range(workers)])
        torch.set_num_threads(threads)  # The workers' setting would be the default for new threads too.
        with closing(results()) as each:  # type: ignore[type-var]
            yield each
    finally:
        pool.shutdown(cancel_futures=True)


def side_by_side[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], device: torch.device
) -> list[Result]:
    with streamed(work, items, device) as results:
        return list(results)


def in_parts(work: Callable[..., Sequence[Tensor]], *batches: Tensor) -> list[Tensor]:
    """`work(*batches)`, whose results are batches too, with a part of them on each thread."""
    device = batches[0].device
    if device.type != "cpu" or torch.is_grad_enabled():
        return list(work(*batches))
    parts = list(zip(*(batch.split(_PART) for batch in batches), strict=True))
    return [
        torch.cat(each) for each in zip(*side_by_side(lambda part: work(*part), parts, device), strict=True)
    ]
