"""A model's results as files, named so that `--results` finds them again."""

from collections.abc import Sequence
from pathlib import Path

from frenet import formats
from frenet.datasets import Pair, read_frame
from frenet.datasets.pairs import refuse
from frenet.evaluation.scoring import Keep
from frenet.frame import Planes
from frenet.paths import check_writable
from frenet.version import __version__


def saver(folder: Path, pairs: Sequence[Pair], model: str, force: bool) -> Keep:
    """Refuses at once if any of the files exists, so that it replaces neither data nor earlier results."""
    paths = {
        pair: folder / (pair.name + (".dng" if formats.result_suffix(pair.blurred) == ".dng" else ".png"))
        for pair in pairs
    }
    refuse([f"{path} exists: choose another folder to save in" for path in paths.values() if path.exists()])
    check_writable(paths[pairs[0]])
    made = formats.Provenance(__version__, Path(model).name, 1.0, settings="force=yes" if force else "")

    def keep(pair: Pair, result: Planes) -> None:
        formats.write(read_frame(pair, pair.blurred).with_planes(result), paths[pair], provenance=made)

    return keep
