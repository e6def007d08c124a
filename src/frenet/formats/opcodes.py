"""The DNG opcodes that must be understood and not only carried (DNG 1.7, chapter 7). Always big-endian."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from frenet.formats.faults import damaged

WARP, FIX_VIGNETTE, FIX_BAD_CONSTANT, FIX_BAD_LIST, MAP_TABLE, MAP_POLYNOMIAL, GAIN_MAP = 1, 3, 4, 5, 7, 8, 9
_WITH_AREA = range(7, 14)
_AREA = 48  # a header of 16 bytes, then top, left, bottom, right, plane, planes, row and column pitch


@dataclass(frozen=True)
class Opcode:
    data: bytes

    @property
    def kind(self) -> int:
        return int.from_bytes(self.data[:4])

    @property
    def area(self) -> tuple[int, ...]:
        return struct.unpack_from(">8I", self.data, 16)

    @property
    def planes(self) -> range:
        first, count = self.area[4:6]
        return range(first, min(3, first + count))

    def on_three_planes(self) -> "Opcode":
        """The same correction for a mosaic that has been demosaiced."""
        if self.kind not in _WITH_AREA:
            return self
        return Opcode(self.data[:32] + struct.pack(">II", 0, 3) + self.data[40:])

    @property
    def bad_constant(self) -> int:
        """The stored value by which FixBadPixelsConstant knows a bad pixel."""
        return int.from_bytes(self.data[16:20])

    def mark_listed(self, bad: NDArray[np.bool_]) -> None:
        """Set the points and rectangles of a FixBadPixelsList."""
        points, rectangles = struct.unpack_from(">II", self.data, 20)
        places = np.frombuffer(self.data, ">u4", 2 * points, 28).reshape(-1, 2)
        bad[tuple(places[(places < bad.shape).all(1)].T)] = True
        boxes = np.frombuffer(self.data, ">u4", 4 * rectangles, 28 + 8 * points).reshape(-1, 4)
        for top, left, bottom, right in boxes.tolist():
            bad[top:bottom, left:right] = True

    def is_curve(self, size: tuple[int, int]) -> bool:
        """Whether it maps every pixel of its planes through one curve."""
        if self.kind not in (MAP_TABLE, MAP_POLYNOMIAL):
            return False
        top, left, bottom, right, _, _, *pitch = self.area
        return top == left == 0 and bottom >= size[0] and right >= size[1] and pitch == [1, 1]

    def curve(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        count = int.from_bytes(self.data[_AREA : _AREA + 4])
        if self.kind == MAP_TABLE:
            table = np.frombuffer(self.data, ">u2", count, _AREA + 4)
            return table.take(np.rint(values * 65535).astype(int), mode="clip") / 65535
        coefficients = np.frombuffer(self.data, ">f8", count + 1, _AREA + 4)
        return np.polyval(coefficients[::-1], values).clip(0, 1)

    def gains(self, plane: int, ys: NDArray[np.float64], xs: NDArray[np.float64]) -> NDArray[np.float32]:
        """A GainMap at these rows and columns, given as fractions of the image."""
        rows, columns, step_y, step_x, top, left, depth = struct.unpack_from(">IIddddI", self.data, _AREA)
        points = np.frombuffer(self.data, ">f4", rows * columns * depth, _AREA + 44).astype(np.float32)
        grid = points.reshape(rows, columns, depth)[..., min(plane, depth - 1)]
        across = _interpolate(grid.T, (xs - left) / (step_x or 1))
        return _interpolate(np.ascontiguousarray(across.T), (ys - top) / (step_y or 1))


def _interpolate(rows: NDArray[np.float32], at: NDArray[np.float64]) -> NDArray[np.float32]:
    at = at.clip(0, len(rows) - 1)
    below = at.astype(int)
    weight = (at - below).astype(np.float32)[:, None]
    return rows[below] + weight * (rows[np.minimum(below + 1, len(rows) - 1)] - rows[below])


def optional(kind: int, parameters: bytes) -> Opcode:
    """An opcode of DNG 1.3 that a reader may skip if it does not know it."""
    return Opcode(struct.pack(">4I", kind, 0x01030000, 1, len(parameters)) + parameters)


def split(data: bytes) -> list[Opcode]:
    found, at = [], 4
    for _ in range(int.from_bytes(data[:4])):
        end = at + 16 + int.from_bytes(data[at + 12 : at + 16])
        opcode = Opcode(data[at:end])
        if end > len(data) or (opcode.kind in _WITH_AREA and end - at < _AREA):
            raise damaged()
        if opcode.kind == GAIN_MAP and not np.isfinite(opcode.gains(0, np.ones(1), np.ones(1))).all():
            raise damaged()
        found.append(opcode)
        at = end
    return found


def join(opcodes: list[Opcode]) -> bytes:
    return len(opcodes).to_bytes(4) + b"".join(opcode.data for opcode in opcodes)
