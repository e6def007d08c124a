"""One pair of files, and its pixels as its data set defines them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from frenet import formats
from frenet.errors import FrenetError
from frenet.frame import Frame, Planes, RawFrame

DEBLUR_RAW_WHITE = 16383
"""The paper divides by the 14-bit range, whatever the files' white tag says."""


@dataclass(frozen=True)
class Pair:
    dataset: str
    name: str
    blurred: Path
    sharp: Path

    @property
    def lowest(self) -> float:
        """Deblur-RAW clamps at black. Elsewhere noise below black is kept."""
        return 0.0 if self.dataset == "deblur-raw" else -np.inf

    def misfit(self) -> FrenetError:
        return FrenetError(f"{self.blurred} and {self.sharp} differ in size, kind or Bayer order")


def read_frame(pair: Pair, path: Path) -> Frame:
    """One of the pair's files, or a method's result for it: a Bayer mosaic, or three channels."""
    frame = formats.read(path)
    if isinstance(frame, RawFrame):
        return replace(frame, white=DEBLUR_RAW_WHITE) if pair.dataset == "deblur-raw" else frame
    if pair.dataset == "deblur-raw":
        raise FrenetError(f"{path}: not a Bayer RAW file")
    if frame.pixels.shape[2] == 3:
        return frame
    black, white = zip(*frame.levels * 3, strict=True)
    return replace(frame, pixels=frame.pixels.repeat(3, 2), black=black, white=white, saturation=None)


def planes_of(pair: Pair, frame: Frame) -> Planes:
    planes = frame.planes()
    return np.maximum(planes, pair.lowest, out=planes)


def check_sizes(files: Sequence[tuple[Path, Path]]) -> None:
    """Name the first two files that should match and do not. Only headers are read."""
    with ThreadPoolExecutor(8) as pool:
        shapes = pool.map(lambda two: (_describe(two[0]), _describe(two[1])), files)
        faults = [
            f"{first} is {ours}, but {second} is {theirs}"
            for (first, second), (ours, theirs) in zip(files, shapes, strict=True)
            if ours != theirs
        ]
    refuse(faults)


def refuse(faults: Sequence[str]) -> None:
    if faults:
        raise FrenetError(faults[0] + (f" (and {len(faults) - 1} more like it)" if len(faults) > 1 else ""))


def _describe(path: Path) -> str:
    import rawpy  # Training on synthetic samples needs no codecs.

    try:
        if path.suffix.lower() == ".npy":
            shape = np.load(path, "r").shape
            scale = 2 if len(shape) == 3 else 1
            return f"a {scale * shape[-1]}×{scale * shape[-2]} RAW"
        if formats.result_suffix(path) == ".dng":
            with rawpy.imread(str(path)) as raw:
                return f"a {raw.sizes.width}×{raw.sizes.height} RAW"
        with Image.open(path) as picture:
            return f"a {picture.width}×{picture.height} picture"
    except (OSError, ValueError, EOFError, IndexError, rawpy.LibRawError, Image.DecompressionBombError):
        # The full reader knows more formats, and words the cause if the file is bad.
        height, width = formats.read(path).size
        return f"a {width}×{height} {'RAW' if formats.result_suffix(path) == '.dng' else 'picture'}"
