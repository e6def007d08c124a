"""ICC profiles (ICC.1:2022): their tone curves read, and simple ones written."""

import struct

import numpy as np
from numpy.typing import ArrayLike, NDArray

Values = NDArray[np.float64]
Chromaticities = tuple[float, ...]
"""x and y of white, red, green and blue."""

_D50 = np.array([0.9642, 1, 0.8249])
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)  # annex E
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
    g, a, b, c, d, e, f = np.append(given, [1, 1, 0, 0, 0, 0, 0][len(given) :])
    with np.errstate(all="ignore"):
        power = (a * signal + b).clip(0) ** g
    return power + c if kind < 3 else np.where(signal >= d, power + e, c * signal + f)


def sampled(light: Values) -> bytes:
    return b"curv" + struct.pack(">II", 0, len(light)) + np.rint(65535 * light).astype(">u2").tobytes()


def parametric(*values: float) -> bytes:
    return b"para" + struct.pack(">IHH", 0, _PARAMETER_COUNTS.index(len(values)), 0) + _fixed(values)


def build(name: str, primaries: Chromaticities | None, curve: bytes, cicp: bytes = b"") -> bytes:
    """A display profile of a matrix and a curve (8.4.3) or, with no primaries, a grey one (8.4.4)."""
    tags = {b"desc": _text(name), b"cprt": _text("No copyright"), b"wtpt": b"XYZ " + bytes(4) + _fixed(_D50)}
    if primaries is None:
        tags[b"kTRC"] = curve
    else:
        x, y = np.reshape(primaries, (4, 2)).T
        white, colours = np.split(np.array([x, y, 1 - x - y]), [1], axis=1)
        white = white[:, 0] / y[0]
        adaptation = np.linalg.solve(_BRADFORD, np.diag(_BRADFORD @ _D50 / (_BRADFORD @ white)) @ _BRADFORD)
        columns = (adaptation @ (colours * np.linalg.solve(colours, white))).T
        tags[b"chad"] = b"sf32" + bytes(4) + _fixed(adaptation)
        for letter, column in zip((b"r", b"g", b"b"), columns, strict=True):
            tags |= {letter + b"XYZ": b"XYZ " + bytes(4) + _fixed(column), letter + b"TRC": curve}
    if cicp:
        tags[b"cicp"] = b"cicp" + bytes(4) + cicp
    start, table, bodies, places = _HEADER + 4 + 12 * len(tags), b"", b"", {}
    for signature, body in tags.items():
        if body not in places:
            places[body], bodies = start + len(bodies), bodies + body + bytes(-len(body) % 4)
        table += struct.pack(">4sII", signature, places[body], len(body))
    space = b"RGB " if primaries else b"GRAY"
    head = struct.pack(
        ">I4xI12s6H4s",
        start + len(bodies),
        0x04400000,
        b"mntr" + space + b"XYZ ",
        2022,
        1,
        1,
        0,
        0,
        0,
        b"acsp",
    )
    return (
        (head.ljust(68, b"\0") + _fixed(_D50)).ljust(_HEADER, b"\0") + len(tags).to_bytes(4) + table + bodies
    )


def _fixed(values: ArrayLike) -> bytes:
    return np.rint(65536 * np.ravel(values)).astype(">i4").tobytes()


def _text(text: str) -> bytes:
    encoded = text.encode("utf-16-be")
    return b"mluc" + struct.pack(">III4sII", 0, 1, 12, b"enUS", len(encoded), 28) + encoded
