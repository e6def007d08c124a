"""Files that appear whole or not at all."""

import hashlib
import os
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_ATTEMPTS = 8


def _prefix(path: Path) -> str:
    """How the partial files of `path` begin: a digest, since its own name may be as long as names can be."""
    return f".frenet-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden neighbour of `path` to write, and rename it to `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_prefix(path)}-{secrets.token_hex(4)}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with suppress(OSError):  # a read-only disk refuses even this, which would hide the first error
            partial.unlink()


def write_whole(path: Path, pieces: list[bytes], check: Callable[[], None] = lambda: None) -> None:
    """Write the file, unless `check` raises just before it would appear."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            with atomic_path(path) as partial:
                with partial.open("wb") as file:
                    file.writelines(pieces)
                check()
            return
        except FileNotFoundError:  # a second run, as it started, took the partial file for a leftover
            if not attempts_left:
                raise


def remove_leftovers(paths: Iterable[Path]) -> None:
    """Delete the partial files of `paths` that a killed process left. Those of other paths may be in use."""
    prefixes = defaultdict(set)
    for path in paths:
        prefixes[path.parent].add(_prefix(path))
    for folder, wanted in prefixes.items():
        with suppress(OSError):
            for partial in folder.glob(".frenet-*.partial"):
                if partial.name.rpartition("-")[0] in wanted:
                    partial.unlink()
