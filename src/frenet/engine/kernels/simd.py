"""Vectors of float32 for Numba, so that kernels say what stays in registers.

LLVM turns them into AVX-512, AVX2 or NEON. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from frenet.engine.kernels.caching import KernelCache

FEATURES = set((numba.config.CPU_FEATURES or get_host_cpu_features()).split(","))  # type: ignore[attr-defined]
NARROW = 8
WIDE = 16 if "+avx512f" in FEATURES else 8

Matrix = types.Array(types.float32, 2, "A")

# Without reference counts or checks for division by zero, a loop is nothing but its arithmetic.
_BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
intrinsic: Any = numba.extending.intrinsic  # its own annotations count the typing context as an argument


def kernel(function: Callable[..., Any], signature: Any = None, **options: Any) -> Any:
    """Compile a function, and keep the result for later runs if there is anywhere to write it."""
    compiled = numba.njit(nogil=True, **_BARE, **options)(function)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        compiled._cache = KernelCache(function)
    if signature is not None:
        compiled.compile(signature)
        compiled.disable_compile()
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**_BARE, **options)(function)


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, floats(vector.lanes))


def floats(lanes: int) -> ir.VectorType:
    return ir.VectorType(ir.FloatType(), lanes)


def integers(lanes: int, bits: int = 32) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), lanes)


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.VectorType(scalar.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, integers(lanes)(None))


def call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    """Call an LLVM intrinsic."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, fastmath=flags)


def address(builder: Any, matrix: Any, row: Any, column: Any, kind: Any) -> Any:
    """A pointer into a matrix whose columns are adjacent."""
    # Code in vectors gains nothing from LLVM's unrolling, which spills registers and doubles the compiling.
    builder.function.attributes.add("optsize")
    offset = builder.mul(row, builder.extract_value(matrix.strides, 0))
    return cgutils.pointer_add(builder, builder.gep(matrix.data, [column]), offset, kind.as_pointer())


def prefetch(builder: Any, pointer: Any) -> None:
    """Ask for data in the second-level cache. Any address is safe."""
    read, level, data = map(ir.IntType(32), (0, 2, 1))
    call(
        builder,
        "llvm.prefetch.p0",
        ir.VoidType(),
        builder.bitcast(pointer, cgutils.voidptr_t),
        read,
        level,
        data,
    )


def _loader(lanes: int) -> Any:
    @intrinsic
    def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            array = context.make_array(matrix)(context, builder, values[0])
            return builder.load(address(builder, array, values[1], values[2], floats(lanes)), align=4)

        return Vector(lanes)(matrix, types.intp, types.intp), generate

    return load


def _zero(lanes: int) -> Any:
    return intrinsic(lambda _: (Vector(lanes)(), lambda *_: floats(lanes)(None)))


load, load_wide = _loader(NARROW), _loader(WIDE)
zero, zero_wide = _zero(NARROW), _zero(WIDE)


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        array = context.make_array(matrix)(context, builder, values[0])
        builder.store(values[3], address(builder, array, values[1], values[2], values[3].type), align=4)

    return types.void(matrix, types.intp, types.intp, vector), generate


@intrinsic
def store_bfloat16(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Round to nearest, and store two values in the place of each float32."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        words, halves = integers(vector.lanes), integers(vector.lanes, 16)
        rounded = builder.lshr(builder.add(builder.bitcast(values[3], words), words(0x8000)), words(16))
        array = context.make_array(matrix)(context, builder, values[0])
        builder.store(
            builder.trunc(rounded, halves), address(builder, array, values[1], values[2], halves), align=4
        )

    return types.void(matrix, types.intp, types.intp, vector), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}f32"
        return call(builder, name, ir.FloatType(), ir.FloatType()(-0.0), values[0], flags=("reassoc",))

    return types.float32(vector), generate


def _lanewise(emit: Callable[..., Any], *functions: Callable[..., Any]) -> None:
    """Define a function of two vectors, either of which may be a number."""

    def typer(left: Any, right: Any) -> Vector | None:
        return next((kind for kind in (left, right) if isinstance(kind, Vector)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = signature.return_type.lanes
        operands = [
            value
            if isinstance(kind, Vector)
            else splat(builder, context.cast(builder, value, kind, types.float32), lanes)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *operands)

    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(function, *kinds)(generate)


def minimum(left: Any, right: Any) -> Any:
    """The lesser in each lane. Only kernels can call it."""


def copysign(magnitude: Any, sign: Any) -> Any:
    """One's magnitude with the other's sign. Only kernels can call it."""


_lanewise(lambda builder, a, b: builder.fadd(a, b, flags=("contract",)), operator.add, operator.iadd)
_lanewise(lambda builder, a, b: builder.fsub(a, b, flags=("contract",)), operator.sub)
_lanewise(lambda builder, a, b: builder.fmul(a, b, flags=("contract",)), operator.mul, operator.imul)
_lanewise(lambda builder, a, b: builder.fdiv(a, b), operator.truediv)
_lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), minimum)
_lanewise(lambda builder, a, b: call(builder, f"llvm.copysign.v{a.type.count}f32", a.type, a, b), copysign)
