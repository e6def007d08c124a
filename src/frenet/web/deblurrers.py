"""A job may stand still in the middle of a frame while another runs, so each borrows its own `Deblurrer`."""

from collections.abc import Iterator
from contextlib import contextmanager

from frenet.deblurrer import Deblurrer
from frenet.settings import Settings


class Deblurrers:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._idle = [Deblurrer.of(settings)]  # A wrong setting is refused now.

    @contextmanager
    def borrowed(self) -> Iterator[Deblurrer]:
        try:
            deblurrer = self._idle.pop()
        except IndexError:
            deblurrer = Deblurrer.of(self.settings)
        try:
            yield deblurrer
        finally:
            self._idle.append(deblurrer)
