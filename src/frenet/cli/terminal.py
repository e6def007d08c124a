"""Text and signals at a terminal."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from unicodedata import category


def printable(text: object) -> str:
    """Spell out the line breaks, terminal escapes and undecodable bytes that a file name may hold."""
    return "".join(ascii(char)[1:-1] if category(char) in ("Cc", "Cs") else char for char in str(text))


def say(text: str, *, err: bool = False) -> None:
    """Print `text` as one line."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Let a polite kill, or the closing of the terminal, tidy up as Ctrl-C does."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stops = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]  # nohup stays in force
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)
