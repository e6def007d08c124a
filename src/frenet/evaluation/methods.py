"""Where the results to score come from: a model, another method's files, or the blurred input itself."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from frenet.datasets import Pair, check_sizes, match_results, planes_of, read_frame
from frenet.deblurrer import Deblurrer
from frenet.errors import FrenetError
from frenet.frame import Planes

Method = Callable[[Pair], Planes]


def blurred_input(pair: Pair) -> Planes:
    return planes_of(pair, read_frame(pair, pair.blurred))


class Restoring:
    """A model as a method. `force` makes a guided one correct the pairs that it finds sharp or doubtful."""

    def __init__(self, deblur: Deblurrer, force: bool = False) -> None:
        self.deblur, self.force = deblur, force
        self.left_alone: list[str] = []
        """The pairs that came back as they were, and so have their input's score."""

    def __call__(self, pair: Pair) -> Planes:
        blurred = blurred_input(pair)
        result = self.deblur.restore_planes(blurred, force=self.force)
        if np.array_equal(result, blurred):
            self.left_alone.append(pair.name)
        return result


def read_from(folder: Path, pairs: Sequence[Pair], only: Pair | None = None) -> Method:
    """Refuses at once if any result, or that of `only`, is missing or has the wrong size."""
    files = match_results(pairs, folder, only)
    check_sizes([(path, pair.sharp) for pair, path in files.items()])

    def read(pair: Pair) -> Planes:
        path = files[pair]
        return _read_array(path) if path.suffix.lower() == ".npy" else read_frame(pair, path).planes()

    return read


def _read_array(path: Path) -> Planes:
    """A RAW result that no file format has rounded: normalised floats, as an RGGB mosaic or its planes."""
    array = np.load(path)
    if (
        array.dtype.kind != "f"
        or array.ndim not in (2, 3)
        or (array.ndim == 2 and any(np.mod(array.shape, 2)))
    ):
        raise FrenetError(f"{path}: expected floats with white at 1, as an H×W mosaic or 4×h×w planes")
    if array.ndim == 2:
        array = np.stack([array[y::2, x::2] for y, x in np.ndindex(2, 2)])
    return array.astype(np.float32)
