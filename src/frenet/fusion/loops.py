"""A formula as machine code: a loop over a batch's items, and within it over their vectors.

It is built with llvmlite, Numba's own back end, in milliseconds. Nothing needs caching or a C compiler.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from llvmlite import ir

from frenet.fusion.lanes import FLOATS, LANES, WORDS, Complex, Real, Sum

Kind = Literal["real", "complex", "single"]
"""What an item holds: real values, complex ones, or one real value for all its places."""

_INDEX = ir.IntType(64)
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)


@dataclass(frozen=True)
class Loop:
    run: Callable[[int, int, int], None]
    """Takes the number of items, their size, and the address of a table of 64-bit integers.

    That has an address and the bytes between items for each tensor, arguments first. It releases the GIL.
    """
    results: list[tuple[Kind, int | None]]
    """Each one's kind and, if it is a stack, its height."""
    engine: object
    """It owns the code."""


@contextmanager
def _counting(builder: ir.IRBuilder, stop: Any, step: int) -> Iterator[Any]:
    """A loop from 0 that runs at least once."""
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(_INDEX)
    index.add_incoming(_INDEX(0), before)
    yield index
    following, after = builder.add(index, _INDEX(step)), builder.append_basic_block()
    index.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, stop), body, after)
    builder.position_at_end(after)


class _Item:
    """The code for one item of the batch. What does not depend on the place goes before the inner loop."""

    def __init__(self, builder: ir.IRBuilder, table: Any, item: Any) -> None:
        self.builder, self.table, self.item = builder, table, item
        self.before, self.tensors = builder.block, 0
        self.sums: list[tuple[Any, Any]] = []

    def _start(self) -> Any:
        """Of the next tensor in the table."""
        builder, row = self.builder, 2 * self.tensors
        self.tensors += 1
        with builder.goto_block(self.before):
            first, stride = (builder.load(builder.gep(self.table, [_INDEX(row + at)])) for at in (0, 1))
            start = builder.add(first, builder.mul(stride, self.item))
            return builder.inttoptr(start, ir.FloatType().as_pointer())

    def _address(self, place: Any, parts: int) -> Any:
        first = self.builder.gep(self._start(), [self.builder.mul(place, _INDEX(parts))])
        return self.builder.bitcast(first, ir.VectorType(ir.FloatType(), parts * LANES).as_pointer())

    def _shuffle(self, first: Any, second: Any, order: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(WORDS.element, len(order))(order))

    def _spread(self, value: Any) -> Any:
        first = self.builder.insert_element(FLOATS(None), value, _INDEX(0))
        return self._shuffle(first, first, [0] * LANES)

    def load(self, kind: Kind, place: Any) -> Real | Complex:
        builder = self.builder
        if kind == "single":
            start = self._start()
            with builder.goto_block(self.before):
                return Real(builder, self._spread(builder.load(start)))
        values = builder.load(self._address(place, 1 if kind == "real" else 2), align=4)
        if kind == "real":
            return Real(builder, values)
        parts = (self._shuffle(values, values, list(range(part, 2 * LANES, 2))) for part in (0, 1))
        return Complex(*(Real(builder, part) for part in parts))

    def store(self, result: Real | Complex | Sum, place: Any, repeated: Any) -> Kind:
        """The first `repeated` lanes were in the vector before, and count in a sum only once."""
        builder = self.builder
        if isinstance(result, Real):
            builder.store(result.vector, self._address(place, 1), align=4)
            return "real"
        if isinstance(result, Complex):
            order = [lane + part * LANES for lane in range(LANES) for part in (0, 1)]
            values = self._shuffle(result.real.vector, result.imag.vector, order)
            builder.store(values, self._address(place, 2), align=4)
            return "complex"
        with builder.goto_entry_block():
            running = builder.alloca(FLOATS)
        with builder.goto_block(self.before):
            builder.store(FLOATS(None), running)
        lanes = Real(builder, FLOATS([lane + 0.5 for lane in range(LANES)]))
        fresh = lanes > Real(builder, self._spread(builder.sitofp(repeated, ir.FloatType())))
        builder.store((result.terms.where(fresh, 0) + Real(builder, builder.load(running))).vector, running)
        self.sums.append((running, self._start()))
        return "single"

    def finish(self) -> None:
        for running, target in self.sums:
            vector, total = self.builder.load(running), ir.FloatType()(0)
            for lane in range(LANES):
                total = self.builder.fadd(total, self.builder.extract_element(vector, _INDEX(lane)))
            self.builder.store(total, target)


@cache
def compile_loop(formula: Callable[..., Any], arguments: tuple[Kind | float, ...]) -> Loop:
    """Numbers among the arguments become constants. Items must hold a whole vector at least."""
    module = ir.Module()
    kind = ir.FunctionType(ir.VoidType(), [_INDEX, _INDEX, _INDEX.as_pointer()])
    function = ir.Function(module, kind, "loop")
    (items, size, table), builder = function.args, ir.IRBuilder(function.append_basic_block())
    results: list[tuple[Kind, int | None]] = []
    with _counting(builder, items, 1) as index:
        item, last = _Item(builder, table, index), builder.sub(size, _INDEX(LANES))
        with _counting(builder, size, LANES) as wanted:
            # Where the size is not a whole number of vectors, the last one overlaps the one before.
            place = builder.select(builder.icmp_signed("<", wanted, last), wanted, last)
            given = formula(*(item.load(a, place) if isinstance(a, str) else a for a in arguments))
            for result in given if isinstance(given, tuple) else [given]:
                stack = result if isinstance(result, list) else [result]
                kinds = [item.store(part, place, builder.sub(wanted, place)) for part in stack]
                results.append((kinds[0], len(stack) if stack is result else None))
        item.finish()
    builder.ret_void()
    engine = _assemble(module)
    return Loop(_ENTRY(engine.get_function_address("loop")), results, engine)


def _assemble(module: ir.Module) -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), jit=True
    )
    # Its own context, so that threads can compile at once, and beside Numba.
    code = binding.parse_assembly(str(module), binding.create_context())
    engine = binding.create_mcjit_compiler(code, machine)
    engine.finalize_object()
    return engine
