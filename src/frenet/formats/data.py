"""A file's bytes, fetched only as they are sliced.

A memory map would do the same, but ends the process with SIGBUS if its file shrinks or its card is pulled.
"""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from threading import Lock

from frenet.errors import FrenetError


class LazyBytes:
    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._fetch = size, fetch

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, where: slice) -> bytes:
        start, stop, _ = where.indices(self._size)
        return self._fetch(start, stop) if start < stop else b""


Data = bytes | LazyBytes


@contextmanager
def opened(path: Path) -> Iterator[Data]:
    """The file's bytes. If it is written to meanwhile, what was made of them is refused."""
    changed = FrenetError("the file changed while it was read; check the card or drive, and try again")
    with path.open("rb") as file:
        before, seeking = os.fstat(file.fileno()), Lock()

        def fetch(start: int, stop: int) -> bytes:
            with seeking:
                file.seek(start)
                found = file.read(stop - start)
            if len(found) < stop - start:
                raise changed
            return found

        yield LazyBytes(before.st_size, fetch)
        after = os.fstat(file.fileno())
        if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            raise changed


def joined(pieces: list[bytes]) -> Data:
    """The pieces as one file, without a copy of them all."""
    starts = [0, *accumulate(map(len, pieces))]

    def fetch(start: int, stop: int) -> bytes:
        reached = range(bisect_right(starts, start) - 1, bisect_right(starts, stop - 1))
        return b"".join(pieces[n][max(0, start - starts[n]) : stop - starts[n]] for n in reached)

    return LazyBytes(starts[-1], fetch)
