"""Which sidecars are a photo's, and what their copies are called.

`IMG.NEF` may have `IMG.xmp` (Adobe, Capture One), `IMG.NEF.xmp` (darktable, digiKam), `IMG_01.NEF.xmp`
(a duplicate in darktable) and `IMG.NEF.pp3` (RawTherapee).
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from frenet.formats import read_provenance, result_suffix
from frenet.paths import folded, name_fits


@dataclass(frozen=True)
class Sidecar:
    path: Path
    duplicate: str
    """As in `_01`, or empty."""
    by_stem: bool
    """Whether its name lacks the photo's ending."""

    @property
    def suffix(self) -> str:
        """In lower case, the only one that darktable and RawTherapee look for."""
        return self.path.suffix.lower()

    def beside(self, photo: Path) -> Path:
        ending = "" if self.by_stem else photo.suffix
        return photo.with_name(f"{photo.stem}{self.duplicate}{ending}{self.suffix}")


def sidecars_of(photo: Path) -> list[Sidecar]:
    """In any letter case. Of two that differ only in that, the one that editors read comes first."""
    form = re.compile(
        rf"{re.escape(folded(photo.stem))}(?:(_\d{{2,4}})?({re.escape(folded(photo.suffix))}))?\.(?:xmp|pp3)"
    )
    near, found = _near(photo), []
    others = [path for path in near if result_suffix(path) and folded(path.name) != folded(photo.name)]
    namesakes = [path for path in near if folded(path.name) == folded(photo.name)]
    for path in near:
        if not ((match := form.fullmatch(folded(path.name))) and path.is_file()):
            continue
        sidecar = Sidecar(path, match[1] or "", not match[2])
        # Cameras and exports number photos as darktable numbers duplicates.
        numbered = folded(photo.stem + sidecar.duplicate)
        if sidecar.duplicate and any(folded(other.stem) == numbered for other in others):
            continue
        # Where a drive holds both IMG.NEF and img.nef, only the exact name tells whose it is.
        if len(namesakes) < 2 or path.stem == sidecar.beside(photo).stem:
            found.append(sidecar)
    return sorted(found, key=lambda sidecar: sidecar.path != sidecar.beside(photo))


def free_name(sidecar: Sidecar, result: Path) -> Path | None:
    """For the copy. None if that name is in use, in any letter case, or would attach it to another photo."""
    copy = sidecar.beside(result)
    for path in _near(result):
        if folded(path.name) == folded(copy.name):
            return None
        shares_it = folded(copy.stem) in (folded(path.stem), folded(path.name)) and result_suffix(path)
        if shares_it and read_provenance(path) is None:
            return None
    return copy if name_fits(copy) else None


def _near(photo: Path) -> list[Path]:
    """The files in its folder whose names begin with its stem."""
    stem = folded(photo.stem)
    names = os.listdir(photo.parent)  # noqa: PTH208  a path for every name of a large shoot is slow
    return [photo.parent / name for name in sorted(name for name in names if folded(name).startswith(stem))]
