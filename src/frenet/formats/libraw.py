"""LibRaw: opening a file, and getting at what it knows but applies only when it develops."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from frenet.errors import FrenetError
from frenet.formats.faults import check_size, damaged
from frenet.frame import Counts


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    """The unpacked file. Its arrays die with the block."""
    import rawpy

    with rawpy.RawPy() as raw:
        try:
            # These very bytes: rawpy lets go of them after unpacking, and LibRaw reads them again to develop.
            raw.open_buffer(SimpleNamespace(read=lambda: data))  # type: ignore[arg-type]
            check_size(raw.sizes.raw_height, raw.sizes.raw_width)
            raw.unpack()
            yield raw
        except (rawpy.LibRawFileUnsupportedError, rawpy.NotSupportedError, rawpy.LibRawUnspecifiedError):
            raise FrenetError(
                "this is not a RAW file that LibRaw can decode; if it came from a camera, "
                "convert it with Adobe DNG Converter and use the DNG"
            ) from None
        except rawpy.LibRawError:
            raise damaged() from None


def is_whole(data: bytes) -> bool:
    """Whether LibRaw finds every sample of a suspect file. It is asked in a process apart, as it prints."""
    program = [sys.executable, "-P", str(Path(__file__).with_name("libraw_check.py"))]
    return subprocess.run(program, input=data, capture_output=True, check=False).returncode == 0


def develops_its_counts(data: bytes) -> bool:
    """Whether this is Phase One's format, whose black levels, flat fields and defects are applied late."""
    return bool(re.search(rb"IIII.waR|MMMMRaw", data[:40], re.DOTALL))


def developed_counts(raw: Any) -> Counts:
    """The visible mosaic with LibRaw's corrections, and black at 0."""
    if raw.num_colors == 1:
        return _develop(raw, half_size=False)[..., 0]
    colours = np.array([0, 1, 2, 1], np.uint8)[raw.raw_colors_visible]
    return np.take_along_axis(_develop(raw, half_size=False), colours[..., None], 2)[..., 0]


def marks_dead_pixels(raw: Any) -> bool:
    """Whether a count of 0 stands for a dead pixel, as in Panasonic's files. This spoils `raw`.

    rawpy does not say, so one is planted among bright neighbours, to see if it is filled in.
    """
    corner = raw.raw_image_visible[:8, :8]
    y, x = np.argwhere(raw.raw_colors_visible[2:4, 2:4] == 0)[0] + 2
    corner[...] = raw.white_level
    corner[y, x] = 0
    return bool(_develop(raw, half_size=True)[1, 1, 0])


def _develop(raw: Any, half_size: bool) -> Counts:
    import rawpy

    return as_counts(raw, demosaic_algorithm=rawpy.DemosaicAlgorithm.LINEAR, half_size=half_size)


def as_counts(raw: Any, **options: Any) -> Counts:
    """Developed with no change of colour, scale, curve or orientation."""
    import rawpy

    return raw.postprocess(
        output_color=rawpy.ColorSpace.raw,
        output_bps=16,
        gamma=(1, 1),
        no_auto_scale=True,
        no_auto_bright=True,
        user_flip=0,
        **options,
    )
