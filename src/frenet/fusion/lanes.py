"""Stand-ins for tensors. A formula that is called with them writes its own LLVM code."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

LANES = 16
"""Two registers of AVX2, so that one long chain of steps need not wait for itself."""
FLOATS, WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)

_FUSABLE = ("contract",)
_ROUNDER = 1.5 * 2**23
"""Adding it rounds a float to a whole number, and leaves that in the low bits."""
_ROOT_HALF = 0x3F3504F3
"""The bits of √½."""


@dataclass(frozen=True, eq=False)
class Real:
    """A few neighbouring values of a float32 tensor, or the result of comparing them."""

    builder: ir.IRBuilder
    vector: Any

    def _of(self, other: Real | float) -> Any:
        return other.vector if isinstance(other, Real) else FLOATS(float(other))

    def _like(self, vector: Any) -> Real:
        return Real(self.builder, vector)

    def _combine(self, name: str, left: Any, right: Any) -> Any:
        if isinstance(left, Complex) or isinstance(right, Complex):
            return NotImplemented
        return self._like(getattr(self.builder, name)(self._of(left), self._of(right), flags=_FUSABLE))

    def __add__(self, other: Any) -> Any:
        return self._combine("fadd", self, other)

    def __sub__(self, other: Any) -> Any:
        return self._combine("fsub", self, other)

    def __rsub__(self, other: float) -> Any:
        return self._combine("fsub", other, self)

    def __mul__(self, other: Any) -> Any:
        return self._combine("fmul", self, other)

    def __truediv__(self, other: Any) -> Any:
        return self._combine("fdiv", self, other)

    def __rtruediv__(self, other: float) -> Any:
        return self._combine("fdiv", other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __gt__(self, other: Real | float) -> Real:
        return self._like(self.builder.fcmp_ordered(">", self.vector, self._of(other)))

    def __lt__(self, other: Real | float) -> Real:
        return self._like(self.builder.fcmp_ordered("<", self.vector, self._of(other)))

    def where(self, condition: Real, other: Real | float) -> Real:
        return self._like(self.builder.select(condition.vector, self.vector, self._of(other)))

    def clamp(self, min: Real | float | None = None, max: Real | float | None = None) -> Real:
        """As in PyTorch, NaN stays NaN."""
        held = self if min is None else self._like(self._of(min)).where(self < min, self)
        return held if max is None else self._like(self._of(max)).where(held > max, held)

    def square(self) -> Real:
        return self * self

    def sqrt(self) -> Real:
        root = self.builder.module.declare_intrinsic(
            f"llvm.sqrt.v{LANES}f32", fnty=ir.FunctionType(FLOATS, [FLOATS])
        )
        return self._like(self.builder.call(root, [self.vector]))

    def exp(self) -> Real:
        """2ⁿ times a Taylor series. Results beyond e⁻⁸⁷ and e⁸⁸ are held there."""
        builder, x = self.builder, self.clamp(-87, 88)
        rounded = x * (1 / math.log(2)) + _ROUNDER
        whole = rounded - _ROUNDER
        rest = x - whole * (355 / 512) - whole * (math.log(2) - 355 / 512)
        exponent = builder.shl(builder.add(builder.bitcast(rounded.vector, WORDS), WORDS(127)), WORDS(23))
        series = _polynomial(rest, [1 / math.factorial(power) for power in range(7)])
        return series * self._like(builder.bitcast(exponent, FLOATS))

    def log(self) -> Real:
        """Of positive, finite values: their exponent, and the series of artanh for the rest."""
        builder = self.builder
        bits = builder.bitcast(self.vector, WORDS)
        exponent = builder.ashr(builder.sub(bits, WORDS(_ROOT_HALF)), WORDS(23))
        rest = self._like(builder.bitcast(builder.sub(bits, builder.shl(exponent, WORDS(23))), FLOATS))
        ratio = (rest - 1) / (rest + 1)
        series = _polynomial(ratio.square(), [2 / odd for odd in (1, 3, 5, 7)])
        return ratio * series + self._like(builder.sitofp(exponent, FLOATS)) * math.log(2)

    def __pow__(self, power: float) -> Real:
        """Of positive values."""
        return (self.log() * power).exp()


@dataclass(frozen=True, eq=False)
class Complex:
    real: Real
    imag: Real

    def conj(self) -> Complex:
        return Complex(self.real, self.imag * -1)

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Complex | Real | float) -> Complex:
        if not isinstance(other, Complex):
            return Complex(self.real * other, self.imag * other)
        return Complex(
            self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real
        )

    __rmul__ = __mul__


@dataclass(frozen=True, eq=False)
class Sum:
    """Of `terms`, over one item of the batch. It can only be returned."""

    terms: Real


def _polynomial(x: Real, coefficients: list[float]) -> Real:
    value = x * coefficients[-1] + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        value = value * x + coefficient
    return value
