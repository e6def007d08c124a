"""Naming the lens in EXIF, where a camera did so only in its maker note."""

from collections.abc import Iterable, Sequence

from frenet.formats.maker_notes import MakerNote
from frenet.formats.names import T
from frenet.formats.tags import RATIONAL, Directory, Tag, tag, text


def complete(details: Directory, note: MakerNote, ranges: Iterable[Sequence[float]] = ()) -> None:
    """Add the lens's part of `note` to an Exif directory, and the first valid range if it has none."""
    if (part := note.of_lens()) is not None:
        details.tags[T.MakerNote] = part
    known = next(filter(_valid, (note.lens_specification(), *ranges)), None)
    if known and not _valid(details.numbers(T.LensSpecification).tolist()):
        # Exif 2.32: 0/0 stands for an aperture that is not known.
        values = (tag(RATIONAL, round(x, 2)).data if 0 < x < 1e5 else bytes(8) for x in known)
        details.tags[T.LensSpecification] = Tag(RATIONAL, b"".join(values))
    # Editors prefer LensModel, so a mere description there would hide the name that they can look up.
    if not (note.identifies_lens or details.text(T.LensModel)) and name(details):
        details.tags[T.LensModel] = text(name(details))


def name(details: Directory) -> str:
    """The lens's name, or else a description such as `18-55mm f/3.5-5.6`, or nothing."""
    known = details.numbers(T.LensSpecification).tolist()
    if details.text(T.LensModel) or not _valid(known):
        return details.text(T.LensModel)
    focal, aperture = (
        "-".join(dict.fromkeys(f"{round(x, 1):g}" for x in pair if x > 0)) for pair in (known[:2], known[2:])
    )
    return f"{focal}mm f/{aperture}" if aperture else f"{focal}mm"


def _valid(specification: Sequence[float]) -> bool:
    return len(specification) == 4 and 0 < specification[0] <= specification[1] < 1e5
