"""The parts of an ICC profile that state a tone curve (ICC.1:2022)."""

import struct

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

_HEADER = 128
_PARAMETER_COUNTS = (1, 3, 4, 5, 7)


def tags_of(profile: bytes) -> dict[bytes, bytes]:
    """Whatever can be read of the tag table (7.3)."""
    count = int.from_bytes(profile[_HEADER : _HEADER + 4])
    table = profile[_HEADER + 4 : _HEADER + 4 + 12 * min(count, 256)]
    entries = struct.iter_unpack(">4sII", table[: len(table) // 12 * 12])
    return {name: profile[at : at + size] for name, at, size in entries}


def light_of(curve: bytes, signal: Values) -> Values | None:
    """A curve tag (10.6) or a parametric one (10.18) at `signal`. None for anything else."""
    count, kind = int.from_bytes(curve[8:12]), int.from_bytes(curve[8:10])
    if curve.startswith(b"curv") and len(curve) >= 12 + 2 * count:
        table = np.frombuffer(curve, ">u2", count, 12)
        if count > 1:
            return np.interp(signal, np.linspace(0, 1, count), table / 65535)
        return signal ** (table[0] / 256 if count else 1)
    if not curve.startswith(b"para") or kind > 4 or len(curve) < 12 + 4 * _PARAMETER_COUNTS[kind]:
        return None
    given = np.frombuffer(curve, ">i4", _PARAMETER_COUNTS[kind], 12) / 65536
    g, a, b, c, d, e, f = (*given, *(1, 1, 0, 0, 0, 0, 0)[len(given) :])
    with np.errstate(all="ignore"):
        power = (a * signal + b).clip(0) ** g
    return power + c if kind < 3 else np.where(signal >= d, power + e, c * signal + f)
