"""The lens corrections that a camera embeds in its RAW file, as tags of a DNG's raw image.

No maker documents them. The meanings here are those on which ExifTool and darktable agree.
"""

import struct

import numpy as np
from numpy.typing import NDArray

from frenet.formats import opcodes
from frenet.formats.maker_notes import OLYMPUS_PROCESSING, MakerNote
from frenet.formats.names import T
from frenet.formats.tags import UNDEFINED, Directory, Tag

Values = NDArray[np.float64]
Warp = tuple[Values, Values]
"""Radii in the corrected picture, and where each colour has them on the sensor. A corner is at 1."""

MAKERS_OWN = frozenset({*range(0x7031, 0x7038), 0xC7D5})
"""Sony's and Nikon's tags, which editors read in a DNG as they do in the original."""

_RADII = np.linspace(0, 1, 65)[1:]
_MOST_SHIFT, _MOST_GAIN = 0.5, 16  # past these, the values were not what they were taken for


def dng_tags(
    directories: list[Directory], note: MakerNote, make: str, centre: Values, aspect: float
) -> Directory:
    """`centre` is the optical axis as fractions of width and height; `aspect` is width over height."""
    tags = {code: value for each in directories for code, value in each.tags.items()}
    found, sensor = Directory(tags), Directory({code: tags[code] for code in MAKERS_OWN & tags.keys()})
    warp: Warp | None = None
    shading = None
    with np.errstate(all="ignore"):
        if note.maker == "olympus":
            warp = _olympus(note.tags.child(OLYMPUS_PROCESSING))
        elif "fuji" in make.lower():
            # In the sports finder's modes the tables still describe the whole sensor.
            stretch = 1.25 if note.tags.integer(0x104D) in (2, 4) else 1
            warp, shading = _fuji_warp(found, stretch), _fuji_shading(found, stretch)
        elif len(found.data(0x119)) == 32:
            warp = _panasonic(found.data(0x119))
        bodies = {
            opcodes.FIX_VIGNETTE: None if shading is None else _vignette(shading),
            opcodes.WARP: None if warp is None else _rectilinear(*warp, aspect),
        }
    made = [
        opcodes.optional(kind, body + struct.pack(">2d", *centre)) for kind, body in bodies.items() if body
    ]
    if made:
        sensor.tags[T.OpcodeList3] = Tag(UNDEFINED, opcodes.join(made))
    return sensor


def _olympus(processing: Directory) -> Warp:
    distortion, fringes = processing.numbers(0x150A), processing.numbers(0x150C)
    if distortion.size != 4 or not distortion[:3].any():
        distortion = np.array([0.0, 0, 0, 1])
    red, blue = fringes.reshape(2, 3) if fringes.size == 6 else np.zeros((2, 3))
    scaled = _RADII * distortion[3]
    green = scaled * _even((1, *distortion[:3]), scaled)
    return _RADII, green * (1 + np.array([_even(red, green), 0 * green, _even(blue, green)]))


def _panasonic(record: bytes) -> Warp | None:
    words = np.frombuffer(record, "<i2")
    if words[7] & 15 != 1:
        return None
    values = words / 32768
    corrected = _RADII * (1 + _even((0, *values[[8, 4, 11]]), _RADII) / (1 + values[5]))
    return corrected, np.tile(_RADII, (3, 1))


def _fuji_warp(sensor: Directory, stretch: float) -> Warp:
    percent = _fuji_table(sensor.numbers(0xF00B), 1, stretch)
    red, blue = _fuji_table(sensor.numbers(0xF00F), 2, stretch)
    return _RADII / (1 + percent[0] / 100), _RADII * (1 + np.array([red, 0 * red, blue]))


def _fuji_shading(sensor: Directory, stretch: float) -> Values:
    return 100 / _fuji_table(sensor.numbers(0xF010), 1, stretch, neutral=100)[0]


def _fuji_table(values: Values, curves: int, stretch: float, neutral: float = 0) -> Values:
    """Curves over the sensor's radii. One number is followed by the knots, then each curve's values."""
    count = (len(values) - 1) // (curves + 1)
    if count < 2:
        return np.full((curves, len(_RADII)), float(neutral))
    knots, *rows = values[1 : 1 + count * (curves + 1)].reshape(-1, count)
    inner = int(knots[0] > 0)
    return np.array(
        [
            np.interp(_RADII, np.r_[[0] * inner, knots * stretch], np.r_[[neutral] * inner, row])
            for row in rows
        ]
    )


def _even(coefficients: Values | tuple[float, ...], radii: Values) -> Values:
    return np.polyval(coefficients[::-1], radii**2).astype(np.float64)


def _rectilinear(corrected: Values, on_sensor: Values, aspect: float) -> bytes | None:
    """WarpRectilinear's coefficients, enlarged where the picture would reach past the sensor's edge."""
    ratios = on_sensor / corrected
    if not (1e-6 < np.abs(ratios - 1).max() < _MOST_SHIFT):
        return None
    at_edge = (corrected >= min(aspect, 1) / np.hypot(aspect, 1)) & (on_sensor[1] <= 1)
    corrected = corrected * ratios[1, at_edge].max(initial=1)
    shown = corrected <= max(1.02, corrected[8])
    fit = np.linalg.lstsq(corrected[shown, None] ** (1, 3, 5, 7), on_sensor[:, shown].T)[0]
    return struct.pack(">I", 3) + np.pad(fit.T, ((0, 0), (0, 2))).astype(">f8").tobytes()


def _vignette(gains: Values) -> bytes | None:
    """FixVignetteRadial's coefficients."""
    if not (1e-6 < np.abs(gains - 1).max() < _MOST_GAIN and gains.min() > 0):
        return None
    return np.linalg.lstsq(_RADII[:, None] ** (2, 4, 6, 8, 10), gains - 1)[0].astype(">f8").tobytes()
