"""Running a formula: as a compiled loop where its tensors allow, and otherwise as the PyTorch that it is."""

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor

from frenet.errors import warn_of_slow_path
from frenet.fusion.lanes import LANES, Real, Sum
from frenet.fusion.loops import Kind, Loop, compile_loop

_KINDS: dict[torch.dtype, Kind] = {torch.float32: "real", torch.complex64: "complex"}


def summed(terms: Any) -> Any:
    """Each item's sum, with the other axes kept. A formula can only return it."""
    return Sum(terms) if isinstance(terms, Real) else terms.sum(tuple(range(1, terms.ndim)), keepdim=True)


def fused(formula: Callable[..., Any]) -> Callable[..., Any]:
    """One pass over memory for a formula that uses only what `lanes` has.

    The first axis is a batch. Each argument is a number, a whole batch, one item for all, or one value for
    each item, and each result must depend on a whole batch. A list among the results comes back stacked.
    """

    @wraps(formula)
    def run(*arguments: Tensor | float) -> Any:
        plan = _plan(formula, *map(_described, arguments))
        if plan is None:
            given = formula(*arguments)
            results = [_stacked(result) for result in (given if isinstance(given, tuple) else [given])]
        else:
            results = plan.run([argument for argument in arguments if isinstance(argument, Tensor)])
        return results[0] if len(results) == 1 else tuple(results)

    return run


def _stacked(result: Tensor | list[Tensor]) -> Tensor:
    return torch.stack(result) if isinstance(result, list) else result


def _described(argument: Tensor | float) -> tuple[torch.Size, torch.dtype | None] | float:
    if not isinstance(argument, Tensor):
        return argument
    return argument.shape, argument.dtype if argument.is_cpu and not argument.requires_grad else None


@dataclass(frozen=True)
class _Plan:
    loop: Loop
    shape: tuple[int, ...]
    batched: list[bool]
    """For each tensor among the arguments."""

    def run(self, tensors: list[Tensor]) -> list[Tensor]:
        count, size, table, results = self.shape[0], math.prod(self.shape[1:]), array("q"), []
        tensors = [tensor.resolve_conj().resolve_neg().contiguous() for tensor in tensors]
        for tensor, batched in zip(tensors, self.batched, strict=True):
            table.extend((tensor.data_ptr(), tensor.nbytes // count if batched else 0))
        for kind, height in self.loop.results:
            shape = (count, *[1] * (len(self.shape) - 1)) if kind == "single" else self.shape
            dtype = torch.complex64 if kind == "complex" else torch.float32
            result = torch.empty((height, *shape) if height else shape, dtype=dtype, device="cpu")
            part = result.nbytes // (height or 1)
            for index in range(height or 1):
                table.extend((result.data_ptr() + index * part, part // count))
            results.append(result)
        self.loop.run(count, size, table.buffer_info()[0])
        return results


@lru_cache(maxsize=512)
def _plan(formula: Callable[..., Any], *arguments: Any) -> _Plan | None:
    """None if a loop cannot take these arguments. Since a loop checks no bounds, this checks every shape."""
    shape = np.broadcast_shapes(*(argument[0] for argument in arguments if isinstance(argument, tuple)))
    if math.prod(shape[1:]) < LANES or not shape[0]:
        return None
    kinds: list[Kind | float] = []
    batched = []
    for argument in arguments:
        if not isinstance(argument, tuple):
            kinds.append(argument)
            continue
        count, *item = (1,) * (len(shape) - len(argument[0])) + tuple(argument[0])
        kind = _KINDS.get(argument[1])
        if kind == "real" and math.prod(item) == 1:
            kind = "single"
        elif kind is None or tuple(item) != shape[1:]:
            return None
        kinds.append(kind)
        batched.append(count > 1)
    try:
        return _Plan(compile_loop(formula, tuple(kinds)), shape, batched)
    except (ImportError, OSError, RuntimeError) as error:  # LLVM does not load, or refuses this processor
        warn_of_slow_path(error)
        return None
