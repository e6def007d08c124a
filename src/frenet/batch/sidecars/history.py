"""darktable's history, whose step "raw black/white point" describes the file rather than the edit."""

import base64
import re
import struct
import zlib
from pathlib import Path

from frenet.formats.data import opened
from frenet.formats.names import T
from frenet.formats.tags import images
from frenet.formats.xmp import value_of, with_values

_HISTORY = re.compile(rb"<darktable:history>.*?</darktable:history>", re.DOTALL)
_STEP = re.compile(rb"<rdf:li\b[^<>]*?(?:/>|>.*?</rdf:li>)", re.DOTALL)
_LEVELS = struct.Struct("<16x4HH")
"""How the parameters of `rawprepare` begin: four margins, four black levels and white."""

# Decoders differ a little on one sensor's levels: darktable often takes the largest count for white.
_BLACK_APART, _WHITE_APART = 0.005, 0.25
"""As shares of the range. Levels that lie further apart are those of other numbers."""


def fitted(xmp: bytes, result: Path) -> bytes:
    """The packet, less any black and white points that do not suit the counts in the DNG `result`.

    darktable then takes the DNG's own. Those that suit are kept, and with them its exact crop and exposure.
    """
    history = _HISTORY.search(xmp)
    if not history:
        return xmp
    steps, levels = _STEP.findall(history[0]), _bayer_levels(result)
    dropped = [
        place
        for place, step in enumerate(steps)
        if value_of(b"darktable:operation", step) == b"rawprepare" and not _suits(step, levels)
    ]
    if not dropped:
        return xmp

    def renumbered(number: bytes) -> bytes:
        return b"%d" % (int(number) - sum(at < int(number) for at in dropped)) if number.isdigit() else number

    kept = (b"" if place in dropped else step for place, step in enumerate(steps))
    xmp = xmp[: history.start()] + _STEP.sub(lambda _: next(kept), history[0]) + xmp[history.end() :]
    return with_values(b"darktable:(?:num|mask_num|history_end)", renumbered, xmp)


def _bayer_levels(dng: Path) -> tuple[float, float] | None:
    """Black and white. Any other layout may have lost its margins and its black level on the way."""
    with opened(dng) as data:
        sensor = next(image for image in images(data) if image.holds_sensor_data)
        if sensor.integer(T.CFARepeatPatternDim) != 2:
            return None
        return float(sensor.numbers(T.BlackLevel, 0).mean()), float(sensor.integer(T.WhiteLevel))


def _suits(step: bytes, levels: tuple[float, float] | None) -> bool:
    if levels is None:
        return False
    coded = value_of(b"darktable:params", step)
    try:
        packed = coded.startswith(b"gz")  # then two digits, and zlib's stream in base 64
        *blacks, white = _LEVELS.unpack_from(
            zlib.decompress(base64.b64decode(coded[4:])) if packed else bytes.fromhex(coded.decode())
        )
    except (ValueError, zlib.error, struct.error):
        return False
    span = levels[1] - levels[0]
    return (
        abs(sum(blacks) / 4 - levels[0]) <= _BLACK_APART * span
        and abs(white - levels[1]) <= _WHITE_APART * span
    )
