"""Reading the next file while this one is worked on."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def reading_ahead[Item, Read](
    read: Callable[[Item], Read], items: Sequence[Item]
) -> Iterator[Iterator[Read]]:
    """`map(read, items)`, one item ahead. The first starts at once, and so overlaps with loading PyTorch."""
    with ThreadPoolExecutor(1, "read") as reader:
        pending = [reader.submit(read, item) for item in items[:1]]

        def results() -> Iterator[Read]:
            for following in range(1, len(items) + 1):
                pending[0].exception()  # waits
                pending.extend(reader.submit(read, item) for item in items[following : following + 1])
                yield pending.pop(0).result()

        yield results()
