"""Failures in words for the page."""

import errno
import logging
import tempfile
from pathlib import Path

import torch

from frenet.errors import FrenetError, cause


class Superseded(Exception):
    """The work is no longer wanted."""


def plainly(error: Exception, path: Path) -> str:
    """`formats` explains the faults of the user's own files, so a bare OSError is of the temporary ones."""
    if isinstance(error, FrenetError):
        return cause(error, path)
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return "there is not enough memory; close other programs"
    if isinstance(error, OSError) and error.strerror:
        folder = f"the temporary folder {tempfile.gettempdir()}"
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return f"the disk that holds {folder} is full; free some space, or remove photos from the page"
        return f"{folder} cannot be used ({error.strerror.lower()})"
    logging.getLogger(__name__).error("An unexpected fault:", exc_info=error)
    return "frenet met a fault of its own; its terminal shows the details, for a bug report"
