"""The folded passes in PyTorch alone: for GPUs, and for widths that the CPU's kernels do not take."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from frenet.engine.folded import FoldedOperations, Weights
from frenet.network import Operations
from frenet.network.operations import dft_matrices


class PortableOperations(FoldedOperations):
    """With a `dtype`, for inference. With none, for training: in bfloat16 if autocast asks for it.

    Only the gates are `compiled`: they move the most memory, and the whole network would take minutes.
    """

    def __init__(self, dtype: torch.dtype | None, compiled: bool = False) -> None:
        self._passes = _Passes(dtype or torch.float32, dtype is not None, compiled)
        super().__init__(self._passes)

    def run(self, function: Callable[[Tensor, Operations], Tensor], tiles: Tensor) -> Tensor:
        kind = tiles.device.type
        if not self._passes.frozen:
            # Never float16, which overflows in an unnormalised DFT.
            mixed = torch.is_autocast_enabled(kind) and torch.get_autocast_dtype(kind) == torch.bfloat16
            self._passes.dtype = torch.bfloat16 if mixed else torch.float32
        with torch.autocast(kind, enabled=False):
            return function(tiles.float().permute(0, 2, 3, 1).contiguous(), self).permute(0, 3, 1, 2)


class _Passes:
    """The residual stream stays float32. All that branches from it is in `dtype`."""

    steps = (1, 8)

    def __init__(self, dtype: torch.dtype, frozen: bool, compiled: bool) -> None:
        self.dtype, self.frozen = dtype, frozen
        self._compiled = torch.compile(_gate) if compiled else None
        self._constants: dict[Hashable, Any] = {}

    def constant(self, key: Hashable, function: Callable[[], Any]) -> Any:
        return self._keep(key, function) if self.frozen else function()

    def prepare(self, matrix: Tensor, bias: Tensor, exact: bool) -> Weights:
        dtype = torch.float32 if exact else self.dtype
        return Weights(matrix.to(dtype).contiguous(), bias[0].to(dtype))

    def add(self, first: Tensor, second: Tensor) -> Tensor:
        return first + second

    def convolve(
        self, x: Tensor, weights: Weights, size: int, gain: Tensor | None, skip: Tensor | None
    ) -> Tensor:
        x = x.to(weights.matrix.dtype)
        if gain is not None:
            x = (_patches(x, gain.shape[1]) * gain[:, :, None, :, None]).flatten(3, 4).flatten(1, 2)
        if size > 1:
            kernel = weights.matrix.unflatten(0, (size, size, -1)).permute(3, 2, 0, 1)
            return _conv2d(x, kernel, weights.bias, stride=2 if size == 2 else 1, padding=size - 2).float()
        out = F.linear(x, weights.matrix.T, weights.bias)
        if skip is None:
            return out
        if skip.shape[1] > out.shape[1]:
            shuffled = out.unflatten(3, (2, 2, -1)).transpose(2, 3)
            return (_patches(skip, out.shape[1]) + shuffled).reshape(skip.shape)
        return skip + out

    def gate(self, x: Tensor, weights: Weights, taps: Tensor, options: tuple[float, bool]) -> Tensor:
        if self._compiled:
            torch._dynamo.maybe_mark_dynamic(x, 0)
            for fixed, first in ((x, 1), (weights.matrix, 0), (weights.bias, 0), (taps, 0)):
                torch._dynamo.mark_static(fixed, list(range(first, fixed.ndim)))
        return (self._compiled or _gate)(x, weights.matrix, weights.bias, taps, *options)

    def transform(self, x: Tensor, skip: Tensor | None, power: int) -> Tensor:
        (batch, side, _, channels), (down, across) = x.shape, self._dft(x, power)
        columns = _multiply(down, x.to(self.dtype).flatten(2))
        spectrum = _multiply(across, columns.view(-1, 2 * side, channels)).view(batch, side, side, -1)
        return spectrum if skip is None else spectrum + skip

    def invert(self, spectrum: Tensor, skip: Tensor, scale: Tensor, power: int) -> Tensor:
        (batch, side, _, channels), (down, across) = skip.shape, self._dft(skip, power)
        columns = _multiply(across.T, spectrum.reshape(-1, 2 * side, channels))
        return torch.addcmul(
            skip, _multiply(down.T, columns.view(batch, 2 * side, -1)).view(skip.shape), scale
        )

    def pool(self, f: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
        # As one product with a block-sparse matrix, f is read once and nothing of its size is written.
        cells = torch.eye(len(biases), dtype=f.dtype, device=f.device).repeat_interleave(
            len(weights) // len(biases), 1
        )
        matrix = (
            (cells[:, None, :, None] * cells[None, :, None, :] * weights.to(f.dtype)).flatten(2).flatten(0, 1)
        )
        return _multiply(matrix, f.flatten(1, 2)).unflatten(1, biases.shape) + biases[:, :, None].to(f.dtype)

    def _keep(self, key: Hashable, function: Callable[[], Any]) -> Any:
        if key not in self._constants:
            self._constants[key] = function()
        return self._constants[key]

    def _dft(self, like: Tensor, power: int) -> list[Tensor]:
        """Matrices ordered so that two products give real parts then imaginary ones, with no copy between."""

        def make() -> list[Tensor]:
            side = like.shape[1]
            real, imaginary = (part * side ** (power / 2) for part in dft_matrices(side))
            down = np.stack([real, imaginary], 1)
            across = np.stack([np.hstack([real, -imaginary]), np.hstack([imaginary, real])], 1)
            with torch.inference_mode(False):
                return [like.new_tensor(x.reshape(2 * side, -1), dtype=self.dtype) for x in (down, across)]

        return self._keep((like.shape[1], power, like.device, self.dtype), make)


def _gate(x: Tensor, matrix: Tensor, bias: Tensor, taps: Tensor, epsilon: float, gelu: bool) -> Tensor:
    expanded = F.linear(F.layer_norm(x, x.shape[3:], eps=epsilon).to(matrix.dtype), matrix.T, bias)
    kernel, bias = taps[:9].T.reshape(-1, 1, 3, 3).to(matrix.dtype), taps[9].to(matrix.dtype)
    first, second = _conv2d(expanded, kernel, bias, padding=1, groups=len(kernel)).chunk(2, dim=3)
    return (F.gelu(first) if gelu else first) * second


def _patches(x: Tensor, grid: int) -> Tensor:
    return x.unflatten(2, (grid, -1)).unflatten(1, (grid, -1))


def _multiply(matrix: Tensor, batch: Tensor) -> Tensor:
    return torch.bmm(matrix.expand(len(batch), -1, -1), batch)


def _conv2d(x: Tensor, kernel: Tensor, bias: Tensor, **options: int) -> Tensor:
    return F.conv2d(x.permute(0, 3, 1, 2), kernel, bias, **options).permute(0, 2, 3, 1)
