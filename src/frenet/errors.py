"""The one error, and the one warning, that users are meant to see."""

import warnings
from pathlib import Path


class FrenetError(Exception):
    """A fault in a file, an option or the machine, with a one-line message that names the cause."""


class SlowPathWarning(RuntimeWarning):
    """A fast path does not work on this computer. The results are the same, and take longer."""


def warn_of_slow_path(cause: Exception) -> None:
    message = f"a fast path does not work here ({first_line(cause)}), so a slower one is used"
    warnings.warn(message, SlowPathWarning, stacklevel=1)


def first_line(error: Exception) -> str:
    """Compilers and drivers explain themselves at length."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def cause(error: Exception, path: Path) -> str:
    """`error` in one line, for a message that already names `path`."""
    if isinstance(error, MemoryError):
        return "not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = str(error) if isinstance(error, FrenetError) else f"{type(error).__name__}: {error}"
    return " ".join(text.removeprefix(f"{path}: ").removeprefix(f"{path.name}: ").split())
