"""The few operations that the network is written in, as ordinary PyTorch.

The modules hold the weights and say what is applied to what. `frenet.engine` passes them faster
implementations of these same operations. Maps are B×c×n×n. A spectrum is centred, and has c real parts
and then c imaginary ones.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Operations:
    """Plain: eager, channels first, with `torch.fft`."""

    def run(self, function: Callable[[Tensor, "Operations"], Tensor], tiles: Tensor) -> Tensor:
        """Call a function that is written in these operations."""
        return function(tiles, self)

    def constant[T](self, function: Callable[[], T]) -> T:
        """Call a function that depends on weights alone."""
        return function()

    def convolve(self, convolution: nn.Conv2d, x: Tensor) -> Tensor:
        return convolution(x)

    def add_upsampled(self, skip: Tensor, convolution: nn.Conv2d, x: Tensor) -> Tensor:
        return skip + F.pixel_shuffle(self.convolve(convolution, x), 2)

    def add_convolved(self, skip: Tensor, scale: Tensor, convolution: nn.Conv2d, x: Tensor) -> Tensor:
        return skip + scale[:, None, None] * self.convolve(convolution, x)

    def spectrum(self, x: Tensor, skip: Tensor | None, orthonormal: bool) -> Tensor:
        """The spectrum of x, plus the skip spectrum."""
        spectrum = self._transform(x, orthonormal)
        return spectrum if skip is None else spectrum + skip

    def add_inverse(self, skip: Tensor, scale: Tensor, spectrum: Tensor, orthonormal: bool) -> Tensor:
        """The skip, plus the scaled real part of the inverse DFT."""
        return skip + scale[:, None, None] * self._invert(spectrum, orthonormal)

    def gate(
        self, norm: nn.LayerNorm, expand: nn.Conv2d, depthwise: nn.Conv2d, x: Tensor, *, gelu: bool
    ) -> Tensor:
        """LayerNorm over channels, a 1×1 and a depthwise convolution, and one half times the other."""
        first, second = depthwise(self.convolve(expand, self._normalise(norm, x))).chunk(2, dim=1)
        return (F.gelu(first) if gelu else first) * second

    def patch_sums(self, f: Tensor, kernels: Tensor, biases: Tensor) -> Tensor:
        """Each patch weighted by its kernel (g×g×p×p) and summed, plus its bias (g×g): B×c×g×g."""
        weighted = _patches(f, len(kernels)) * kernels.transpose(1, 2)
        return weighted.sum((3, 5)) + biases

    def patch_means(self, f: Tensor, grid: int) -> Tensor:
        return _patches(f, grid).mean((3, 5))

    def modulate(self, f: Tensor, gain: Tensor) -> Tensor:
        """Each patch times its gain, which is B×c×g×g."""
        return (_patches(f, gain.shape[-1]) * gain[:, :, :, None, :, None]).flatten(4, 5).flatten(2, 3)

    def convolve_modulated(self, convolution: nn.Conv2d, f: Tensor, gains: Sequence[Tensor]) -> Tensor:
        """The convolution of the sum of gain ⊙ f over the gains, or of f itself if there are none."""
        return self.convolve(convolution, self.modulate(f, sum(gains[1:], gains[0])) if gains else f)

    def _normalise(self, norm: nn.LayerNorm, x: Tensor) -> Tensor:
        if type(norm) is not nn.LayerNorm:  # a researcher's own, which takes maps as they are
            return norm(x)
        centred = x - x.mean(1, keepdim=True)
        normalised = centred * (centred.square().mean(1, keepdim=True) + norm.eps).rsqrt()
        return normalised * norm.weight[:, None, None] + norm.bias[:, None, None]

    def _transform(self, x: Tensor, orthonormal: bool) -> Tensor:
        spectrum = torch.fft.fft2(_at_least_float32(x), norm="ortho" if orthonormal else "backward")
        spectrum = torch.fft.fftshift(spectrum, dim=(2, 3))
        return torch.cat([spectrum.real, spectrum.imag], dim=1)

    def _invert(self, spectrum: Tensor, orthonormal: bool) -> Tensor:
        spectrum = torch.complex(*_at_least_float32(spectrum).chunk(2, dim=1))
        spectrum = torch.fft.ifftshift(spectrum, dim=(2, 3))
        return torch.fft.ifft2(spectrum, norm="ortho" if orthonormal else "backward").real


class MatrixOperations(Operations):
    """With the DFT as real matrix products: no complex tensors, so it exports to ONNX."""

    def _dft(self, like: Tensor, scale: float) -> tuple[Tensor, Tensor]:
        real, imaginary = (torch.from_numpy(part * scale).to(like) for part in dft_matrices(like.shape[-1]))
        return real, imaginary

    def _transform(self, x: Tensor, orthonormal: bool) -> Tensor:
        real, imaginary = self._dft(x, x.shape[-1] ** -0.5 if orthonormal else 1)
        a, b = x @ real.T, x @ imaginary.T
        return torch.cat([real @ a - imaginary @ b, imaginary @ a + real @ b], dim=1)

    def _invert(self, spectrum: Tensor, orthonormal: bool) -> Tensor:
        real, imaginary = self._dft(spectrum, spectrum.shape[-1] ** (-0.5 if orthonormal else -1))
        a, b = spectrum.chunk(2, dim=1)
        return (real.T @ a + imaginary.T @ b) @ real + (real.T @ b - imaginary.T @ a) @ imaginary


PLAIN = Operations()


def dft_matrices(side: int) -> tuple[np.ndarray, np.ndarray]:
    """The real and imaginary parts of the DFT matrix, with its rows centred as `fftshift` does."""
    angles = 2 * np.pi / side * np.outer(np.arange(side) - side // 2, np.arange(side))
    return np.cos(angles), -np.sin(angles)


def _patches(f: Tensor, grid: int) -> Tensor:
    """Equation 4, as a view: B×c×g×p×g×p."""
    return f.unflatten(3, (grid, -1)).unflatten(2, (grid, -1))


def _at_least_float32(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))
