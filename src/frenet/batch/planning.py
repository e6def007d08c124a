"""Which file each photo's result goes to.

The plan depends on the originals alone, never on which results exist, so a second run, and a process that
starts late, make the same plan as the first.
"""

import itertools
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from frenet.batch.finding import Found, find_photos
from frenet.batch.outcome import Outcome, Status
from frenet.errors import FrenetError
from frenet.formats import result_suffix
from frenet.paths import expand_home, folded, name_fits, same_file

MARK = "-deblurred"
"""Ends the name of a result that lies in its original's folder."""


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path


def plan(inputs: Sequence[Path], output: str | Path | None = None) -> tuple[list[Job], list[Outcome]]:
    """The work to do, and the outcome of each input that is settled without any."""
    out = None if output is None else expand_home(output)
    photos, settled = [], []
    for found in find_photos(inputs, exclude=out):
        if found.problem:
            settled.append(Outcome(found.path, Status.FAILED, found.problem))
        elif found.is_result:
            settled.append(Outcome(found.path, Status.SKIPPED, "it is itself a result of frenet"))
        else:
            photos.append(found)
    if out is None or not _names_a_file(str(output), inputs):
        return _name_results(photos, out), settled
    if len(photos) > 1 or any(path.is_dir() for path in inputs):
        raise FrenetError(f"{out} names one file: give a folder as the output, or one photo as the input")
    for photo in photos:
        _check_format(photo.path, out)
    return [Job(photo.path, out) for photo in photos], settled


def _check_format(source: Path, target: Path) -> None:
    """Refuse before the work, not after it."""
    suffix, is_raw = target.suffix.lower(), result_suffix(source) == ".dng"
    if suffix != (result_suffix(target) or "none").lower() or (suffix == ".dng" and not is_raw):
        choices = f"{'.dng, ' * is_raw}.jpg, .png, .tif, .webp or .heic"
        raise FrenetError(f"{source} cannot be written as {target}: end the name in {choices}")


def _names_a_file(output: str, inputs: Sequence[Path]) -> bool:
    path = expand_home(output)
    if not all(map(name_fits, (path, *path.parents))):
        raise FrenetError(f"the name {path} is too long; choose a shorter one")
    if output.endswith(("/", os.sep)) or path.is_dir():
        return path.is_file()
    # `-o sharp.bmp` for one photo asks for a format, so it gets a refusal and not a folder of that name.
    one_photo = len(inputs) == 1 and not inputs[0].is_dir()
    like_a_format = one_photo and re.fullmatch(r"\.[a-zA-Z][a-zA-Z0-9]{2,3}", path.suffix)
    return bool(path.exists() or result_suffix(path) or like_a_format)


def _name_results(photos: list[Found], out: Path | None) -> list[Job]:
    """Give each photo the plainest name that no original has and no other photo wants."""
    folders = {photo: out / photo.relative.parent if out else photo.path.parent for photo in photos}
    marks = {photo: MARK if same_file(folders[photo], photo.path.parent) else "" for photo in photos}

    def name(photo: Found, tag: str) -> Path:
        return _fitted(folders[photo], photo.path.stem + tag, f"{marks[photo]}{result_suffix(photo.path)}")

    taken = {_key(photo.path) for photo in photos}
    targets: dict[Found, Path] = {}
    for tag in _TAGS:
        wishes = {photo: name(photo, tag(photo.path)) for photo in photos if photo not in targets}
        keys = {photo: _key(wish) for photo, wish in wishes.items()}
        claims = Counter(keys.values())
        targets |= {
            photo: wishes[photo] for photo, key in keys.items() if claims[key] == 1 and key not in taken
        }
        taken |= claims.keys()
    for photo in photos:
        if photo not in targets:
            numbered = (name(photo, f"-{number}") for number in itertools.count(1))
            targets[photo] = next(wish for wish in numbered if _key(wish) not in taken)
            taken.add(_key(targets[photo]))
    return [Job(photo.path, targets[photo]) for photo in photos]


def _fitted(folder: Path, stem: str, ending: str) -> Path:
    """Where the name is too long for the drive, a checksum of the stem takes the place of its end."""
    check = f"~{zlib.crc32(os.fsencode(stem)):08x}"
    stems = itertools.chain([stem], (stem[:length] + check for length in range(len(stem), 0, -1)))
    return next(filter(name_fits, (folder / (kept + ending) for kept in stems)), folder / (stem + ending))


_TAGS: tuple[Callable[[Path], str], ...] = (
    lambda source: "",
    lambda source: f"-{source.suffix[1:].lower()}",
    lambda source: f"-{source.parent.resolve().name}",
)


def _key(path: Path) -> str:
    return folded(str(Path(os.path.realpath(path.parent), path.name)))
