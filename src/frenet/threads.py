"""Small jobs side by side. Their tensors are too small for PyTorch to share among threads with profit."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from frenet.progress import Progress

Result = TypeVar("Result")


def _one_thread() -> None:
    torch.get_num_threads()  # PyTorch sets a thread up on first use, which would undo the next line.
    torch.set_num_threads(1)


def side_by_side(
    jobs: Sequence[Callable[[], Result]], progress: Progress = lambda done: None
) -> list[Result]:
    """The jobs' results in order. If `progress` raises, jobs that have not begun never do."""
    threads, results = torch.get_num_threads(), []
    progress(0)
    if len(jobs) == 1:
        return [jobs[0]()]
    pool = ThreadPoolExecutor(min(threads, len(jobs)), initializer=_one_thread)
    try:
        for future in [pool.submit(job) for job in jobs]:
            results.append(future.result())
            progress(len(results) / len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # The workers' setting is also the default for new threads.
    return results
