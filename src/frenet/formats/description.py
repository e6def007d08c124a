"""A frame in words."""

from frenet.formats import exif, lenses
from frenet.formats.metadata import Metadata, picture_metadata
from frenet.formats.names import T
from frenet.formats.tags import Directory
from frenet.frame import Frame, RawFrame

_TURNS = {2: "mirrored", 3: "upside down", 4: "mirrored vertically", 5: "mirrored, portrait"}
_TURNS |= {6: "turned 90° clockwise", 7: "mirrored, portrait", 8: "turned 90° anticlockwise"}


def describe(frame: Frame) -> dict[str, str]:
    """What is known of the photo, as labels and printable text."""
    source = frame.metadata if isinstance(frame.metadata, Metadata) else Metadata()
    root, (height, width) = source.tags, frame.size
    details = exif.portable(root).child(T.Exif)

    def number(code: int) -> float:
        return float(details.numbers(code, 0)[0])

    seconds, aperture, focal = number(T.ExposureTime), number(T.FNumber), number(T.FocalLength)
    facts = {
        "format": source.kind,
        "size": f"{width}×{height} ({height * width / 1e6:.1f} MP)",
        "pixels": _pixels(frame),
        "orientation": _TURNS.get(frame.orientation, ""),
        "camera": _camera(root),
        "lens": lenses.name(details),
        "ISO": f"{number(T.ISO):.0f}" if number(T.ISO) else "",
        "shutter": "" if seconds <= 0 else f"1/{1 / seconds:.0f} s" if seconds < 0.3 else f"{seconds:.3g} s",
        "aperture": f"f/{aperture:.2g}" if aperture else "",
        "focal length": f"{focal:.4g} mm" if focal else "",
        "taken": details.text(T.DateTimeOriginal).replace(":", "-", 2),
    }
    return {label: "".join(filter(str.isprintable, value)) for label, value in facts.items() if value}


def _camera(root: Directory) -> str:
    make, model = root.text(T.Make), root.text(T.Model)
    if model.lower().startswith(make.lower().partition(" ")[0]):
        return model or root.text(T.UniqueCameraModel)
    return f"{make} {model}".strip()


def _pixels(frame: Frame) -> str:
    black, white = frame.levels[0]
    levels = f"black {black:g}, white {white:g}"
    if isinstance(frame, RawFrame):
        return f"Bayer {frame.order}, {levels}"
    colours = "grey" if len(frame.levels) == 1 else "RGB"
    if frame.linear:
        return f"linear {colours}, {levels}"
    alpha = "" if picture_metadata(frame).alpha is None else " with alpha"
    return f"{8 * frame.pixels.itemsize}-bit {colours}{alpha}"
