"""The fused passes, recorded once and replayed: no Python in the modules runs for a tile."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from frenet.engine.folded import FoldedOperations, Weights
from frenet.engine.folding import round_up
from frenet.engine.fused.layouts import pack
from frenet.engine.fused.passes import ForwardPasses, Memory, Shape
from frenet.engine.fused.workers import share
from frenet.engine.kernels.simd import NARROW
from frenet.network import Operations

Body = Callable[[Tensor, Operations], Tensor]


class Rounding(NamedTuple):
    """Which convolutions take their operands in bfloat16."""

    inner: bool
    ends: bool


class InferenceOperations(Operations):
    """Each thread replays the passes on a few tiles at a time, in buffers of its own."""

    def __init__(self, channels: int, group: int, rounding: Rounding) -> None:
        self.channels, self.group, self.rounding = channels, group, rounding
        self._constants: dict[Hashable, Any] = {}
        self._idle: dict[int, SimpleQueue[_Program]] = defaultdict(SimpleQueue)

    def run(self, function: Body, tiles: Tensor) -> Tensor:
        workers = min(torch.get_num_threads(), len(tiles))
        group = min(self.group, -(-len(tiles) // workers))
        result = tiles.new_empty(len(tiles), self.channels, *tiles.shape[2:])
        sources, targets = tiles.numpy(), result.numpy()
        programs = [self._program(function, (group, *tiles.shape[1:])) for _ in range(workers)]
        starts = iter(range(0, len(tiles), group))

        def work(index: int) -> None:
            for start in starts:
                programs[index](sources[start : start + group], targets[start : start + group])

        share(work, workers)
        for program in programs:
            self._idle[group].put(program)
        return result

    def _program(self, function: Body, shape: Shape) -> "_Program":
        try:
            return self._idle[shape[0]].get_nowait()
        except Empty:
            return _Program(function, shape, self._constants, self.rounding)


class _Program(ForwardPasses):
    """The list of kernel calls that a function makes on tiles of one shape."""

    def __init__(
        self, function: Body, shape: Shape, constants: dict[Hashable, Any], rounding: Rounding
    ) -> None:
        super().__init__(Memory(), self._record)
        self._constants, self._rounding = constants, rounding
        self._steps: list[tuple[Callable[..., Any], list[Any]]] = []
        self._input = self.memory.take(shape[0], *shape[2:], round_up(shape[1], NARROW)).zero_()
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            self._output = function(self._input, FoldedOperations(self))

    def __call__(self, tiles: np.ndarray, out: np.ndarray) -> None:
        count = len(tiles)
        self._input.numpy()[:count, :, :, : tiles.shape[1]] = tiles.transpose(0, 2, 3, 1)
        for kernel, arguments in self._steps:
            kernel(*arguments)
        out[:] = self._output.numpy()[:count, :, :, : out.shape[1]].transpose(0, 3, 1, 2)

    def constant(self, key: Hashable, function: Callable[[], Any]) -> Any:
        if key not in self._constants:
            self._constants[key] = function()
        return self._constants[key]

    def prepare(self, matrix: Tensor, bias: Tensor, exact: bool) -> Weights:
        bfloat16 = self._rounding.ends if exact else self._rounding.inner
        return Weights(pack(matrix, bfloat16), bias, bfloat16)

    def add(self, first: Tensor, second: Tensor) -> Tensor:
        out = self.memory.take(*np.broadcast_shapes(first.shape, second.shape))
        self._steps.append((_add, [self.memory.matrix(x).reshape(x.shape) for x in (first, second, out)]))
        return out

    def _record(
        self,
        kernel: Callable[..., None],
        maps: Sequence[Any],
        constants: Sequence[Any],
        scratch: Sequence[Shape],
    ) -> None:
        values = [*maps, *constants, *(self.memory.take(*shape) for shape in scratch)]
        self._steps.append(
            (kernel, [self.memory.matrix(x) if isinstance(x, Tensor | None) else x for x in values])
        )


_add = np.errstate(all="ignore")(np.add)
