"""The network's operations as folded weights and a few larger passes, on maps of B×n×n×c."""

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import NamedTuple, Protocol

from torch import Tensor, nn

from frenet.engine import folding
from frenet.network import Operations


class Weights(NamedTuple):
    matrix: Tensor
    bias: Tensor
    bfloat16: bool = False


class Passes(Protocol):
    """What a fast path provides. A DFT, either way, is scaled by its side to the `power`."""

    steps: tuple[int, int]
    """What a convolution's outputs, and each half of a gate, are padded to a multiple of."""

    def constant[T](self, key: Hashable, function: Callable[[], T]) -> T: ...
    def prepare(self, matrix: Tensor, bias: Tensor, exact: bool) -> Weights: ...
    def add(self, first: Tensor, second: Tensor) -> Tensor: ...
    def gate(self, x: Tensor, weights: Weights, taps: Tensor, options: tuple[float, bool]) -> Tensor: ...
    def transform(self, x: Tensor, skip: Tensor | None, power: int) -> Tensor: ...
    def invert(self, spectrum: Tensor, skip: Tensor, scale: Tensor, power: int) -> Tensor: ...
    def pool(self, f: Tensor, weights: Tensor, biases: Tensor) -> Tensor: ...
    def convolve(
        self, x: Tensor, weights: Weights, size: int, gain: Tensor | None, skip: Tensor | None
    ) -> Tensor: ...


class FoldedOperations(Operations):
    """Folds each layer's weights, which `passes` keeps for as long as they hold, and calls its pass."""

    def __init__(self, passes: Passes) -> None:
        self.passes = passes

    def constant[T](self, function: Callable[[], T]) -> T:
        return self.passes.constant(function, function)

    def convolve(self, convolution: nn.Conv2d, x: Tensor) -> Tensor:
        return self._convolve(convolution, x)

    def add_upsampled(self, skip: Tensor, convolution: nn.Conv2d, x: Tensor) -> Tensor:
        def fold() -> Weights:
            return self.passes.prepare(*folding.shuffled(convolution), exact=False)

        return self.passes.convolve(x, self.passes.constant(convolution, fold), 1, None, skip)

    def add_convolved(self, skip: Tensor, scale: Tensor, convolution: nn.Conv2d, x: Tensor) -> Tensor:
        return self._convolve(convolution, x, scale=scale, skip=skip)

    def convolve_modulated(self, convolution: nn.Conv2d, f: Tensor, gains: Sequence[Tensor]) -> Tensor:
        return self._convolve(convolution, f, gain=reduce(self.passes.add, gains) if gains else None)

    def spectrum(self, x: Tensor, skip: Tensor | None, orthonormal: bool) -> Tensor:
        return self.passes.transform(x, skip, -1 if orthonormal else 0)

    def add_inverse(self, skip: Tensor, scale: Tensor, spectrum: Tensor, orthonormal: bool) -> Tensor:
        return self.passes.invert(spectrum, skip, scale, -1 if orthonormal else -2)

    def gate(
        self, norm: nn.LayerNorm, expand: nn.Conv2d, depthwise: nn.Conv2d, x: Tensor, *, gelu: bool
    ) -> Tensor:
        def fold() -> tuple[Weights, Tensor]:
            step = self.passes.steps[1] if gelu else 1  # only the feed-forward widths are odd
            matrix, bias, taps = folding.gated(norm, expand, depthwise, step)
            return self.passes.prepare(matrix, bias, exact=False), taps.contiguous()

        return self.passes.gate(x, *self.passes.constant(expand, fold), (float(norm.eps), gelu))

    def patch_sums(self, f: Tensor, kernels: Tensor, biases: Tensor) -> Tensor:
        return self.passes.pool(f, kernels.transpose(1, 2).reshape(f.shape[1:3]), biases)

    def patch_means(self, f: Tensor, grid: int) -> Tensor:
        side = f.shape[1]
        return self.passes.pool(f, f.new_full((side, side), (grid / side) ** 2), f.new_zeros(grid, grid))

    def _convolve(
        self,
        convolution: nn.Conv2d,
        x: Tensor,
        scale: Tensor | None = None,
        gain: Tensor | None = None,
        skip: Tensor | None = None,
    ) -> Tensor:
        size = convolution.kernel_size[0]

        def fold() -> Weights:
            matrix, bias = folding.dense(convolution, x.shape[3], self.passes.steps[0], scale)
            # Only the first and last are 3×3. They touch the pixels, which bfloat16 would round to 8 bits.
            return self.passes.prepare(matrix, bias, exact=size == 3)

        return self.passes.convolve(x, self.passes.constant(convolution, fold), size, gain, skip)
