"""Whether the fast paths compute what a network does. They read its weights, and call none of its layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as torch_modules

from frenet.engine.portable import PortableOperations
from frenet.network import (
    AFPM,
    FACM,
    SCA,
    Blueprint,
    FeedForward,
    FrEBlock,
    FrENet,
    NetworkConfig,
    Operations,
)
from frenet.network.unet import Stage

_CLASSES = {FrENet, Stage, FrEBlock, FACM, AFPM, SCA, FeedForward}
_CLASSES |= {nn.ModuleList, nn.Sequential, nn.Conv2d, nn.LayerNorm, nn.Linear, nn.GELU}
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_STRIDE_AND_PADDING = {1: (1, 0), 2: (2, 0), 3: (1, 1)}
"""By kernel size."""


def is_foldable(network: nn.Module) -> bool:
    """False after any edit that a fast path would miss: to the instance, its classes or their source."""
    if type(network) is not FrENet or any(getattr(torch_modules, f"_global{name}") for name in _HOOKS):
        return False
    for layer in network.modules():
        if (
            type(layer) not in _CLASSES
            or "forward" in vars(layer)
            or any(vars(layer)[name] for name in _HOOKS)
        ):
            return False
    config = network.config
    try:
        output: Any = network.correction(_Map(config.ends[0]), _Audit(network))  # type: ignore[arg-type]
        return output == _Map(config.ends[1]) and _arithmetic_agrees(
            config.orthonormal, *vars(Operations).values()
        )
    except Exception:  # The plain path will raise it again, if the fault is the network's.
        return False


@dataclass(frozen=True)
class _Map:
    """Stands in for a tensor, so that any arithmetic outside the operations raises."""

    channels: int


class _Audit(Operations):
    """Follows the channels through the network, and raises at a layer that would not fold."""

    def __init__(self, network: FrENet) -> None:
        self.sizes = {network.intro: 3, network.ending: 3} | dict.fromkeys(network.downs, 2)
        self.width = network.config.width

    def constant(self, function: Callable[[], Any]) -> Any:
        return None, None

    def convolve(self, convolution: Any, x: Any) -> Any:
        result = _convolved(convolution, x, self.sizes.get(convolution, 1))
        return _provided(convolution.kernel_size == (3, 3) or result.channels % self.width == 0, result)

    def add_upsampled(self, skip: Any, convolution: Any, x: Any) -> Any:
        return _provided(
            _convolved(convolution, x).channels == 4 * skip.channels and convolution.bias is None, skip
        )

    def add_convolved(self, skip: Any, scale: Any, convolution: Any, x: Any) -> Any:
        return _provided(_convolved(convolution, x) == skip and scale.shape == (skip.channels,), skip)

    def spectrum(self, x: Any, skip: Any, orthonormal: bool) -> Any:
        return _provided(skip in (None, _Map(2 * x.channels)), _Map(2 * x.channels))

    def add_inverse(self, skip: Any, scale: Any, spectrum: Any, orthonormal: bool) -> Any:
        return _provided(spectrum.channels == 2 * skip.channels and scale.shape == (skip.channels,), skip)

    def gate(self, norm: Any, expand: Any, depthwise: Any, x: Any, *, gelu: bool) -> Any:
        expanded = _convolved(expand, x)
        half = _convolved(depthwise, expanded, 3, groups=expanded.channels).channels / 2
        holds = type(norm) is nn.LayerNorm and norm.weight.shape == norm.bias.shape == (x.channels,)
        holds &= expand.bias.shape == depthwise.bias.shape and half.is_integer()
        return _provided(holds and (gelu or half == x.channels), _Map(int(half)))

    def patch_sums(self, f: Any, kernels: Any, biases: Any) -> Any:
        return f

    def patch_means(self, f: Any, grid: int) -> Any:
        return f

    def convolve_modulated(self, convolution: Any, f: Any, gains: Sequence[Any]) -> Any:
        return _provided(all(gain == f for gain in gains), _convolved(convolution, f))


def _convolved(layer: nn.Conv2d, x: _Map, size: int = 1, groups: int = 1) -> _Map:
    stride, padding = _STRIDE_AND_PADDING[size]
    found = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups, layer.padding_mode
    expected = (size, size), (stride, stride), (padding, padding), (1, 1), groups, "zeros"
    fits = layer.weight.shape[1:] == (x.channels // groups, size, size)
    return _provided(found == expected and fits, _Map(len(layer.weight)))


def _provided(holds: bool, result: _Map) -> _Map:
    if not holds:
        raise ValueError("the fast paths have no such layer")
    return result


@cache
@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def _arithmetic_agrees(orthonormal: bool, *methods: object) -> bool:
    """Whether `Operations`, with these methods, still does what the fast paths do in its place."""
    config = NetworkConfig(4, 0, 2, (1,), 0, (1,), tile=4, orthonormal=orthonormal)
    network, generator = Blueprint(config).outline(), torch.Generator().manual_seed(0)

    def noise(*shape: int) -> torch.Tensor:
        return torch.rand(shape, generator=generator, device="cpu", dtype=torch.float32).sub_(0.5).mul_(2)

    network.load_state_dict({name: noise(*x.shape) for name, x in network.state_dict().items()}, assign=True)
    tiles = noise(2, 4, 4, 4)
    plain, folded = network(tiles), network(tiles, PortableOperations(torch.float32))
    return bool((plain - folded).norm() <= 1e-3 * plain.norm())
