"""Choosing the fastest implementation of the network's operations for a device."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from frenet.engine.audit import is_foldable
from frenet.engine.portable import PortableOperations
from frenet.errors import warn_of_slow_path
from frenet.network import FrENet, Operations, scales_of

TileFunction = Callable[[Tensor], Tensor]

# In positions, so that they hold for any tile. These are 2, 16 and 256 of the paper's RAW tiles.
_THREAD_GROUP = 2 * 64**2
_THREAD_BATCH = 16 * 64**2
_GPU_BATCH = 256 * 64**2


def batch_size(network: nn.Module, tile: int, device: torch.device) -> int:
    """Large on a GPU, where launches cost most. On a CPU, whatever runs at once must stay in cache."""
    if device.type != "cpu":
        return max(1, _GPU_BATCH // (4 if device.type == "mps" else 1) // tile**2)
    if _is_fusable(network, device) and is_foldable(network):
        return torch.get_num_threads() * max(1, _THREAD_BATCH // tile**2)
    return max(1, torch.get_num_threads() * _THREAD_GROUP // tile**2)


def for_inference(network: nn.Module, device: torch.device, precision: str) -> TileFunction:
    """Float32 tiles to float32 tiles on the device. The network itself is left as it is."""
    bfloat16 = precision == "bfloat16"
    if not (isinstance(network, FrENet) and is_foldable(network)):
        return partial(_run_plainly, _copy(network, device).eval(), bfloat16)
    if any(weights.device != device or weights.dtype != torch.float32 for weights in network.parameters()):
        network = _copy(network, device)
    if not network.config.feedback_channels:
        return _folded(network, device, bfloat16)
    planes = network.config.input_channels
    first, later = (_folded(each, device, bfloat16) for each in (_first_pass(network), network))
    return lambda tiles: (first if tiles.shape[1] == planes else later)(tiles)


def _first_pass(network: FrENet) -> FrENet:
    """A copy that spends nothing on feedback planes, which are zeros in a first pass, or on their gates."""
    first = _copy(network, network.intro.weight.device)
    first.config = replace(network.config, feedback_channels=0, gates=min(network.config.gates, 1))
    intro, ending = first.intro, first.ending
    intro.in_channels, ending.out_channels = first.config.ends
    intro.weight = nn.Parameter(intro.weight[:, : intro.in_channels].clone())
    for name, values in list(ending.named_parameters()):
        setattr(ending, name, nn.Parameter(values[: ending.out_channels].clone()))
    return first


def _folded(network: FrENet, device: torch.device, bfloat16: bool) -> TileFunction:
    portable = partial(network, ops=PortableOperations(torch.bfloat16 if bfloat16 else torch.float32))
    return _Fused(network, bfloat16, portable) if _is_fusable(network, device) else portable


class _Fused:
    """The kernels, which compile as they are first called. If one cannot, the portable path takes over."""

    def __init__(self, network: FrENet, bfloat16: bool, portable: TileFunction) -> None:
        self._network, self._bfloat16, self._portable = network, bfloat16, portable
        self._run: TileFunction | None = None

    def __call__(self, tiles: Tensor) -> Tensor:
        if self._run is self._portable:
            return self._portable(tiles)
        try:
            self._run = self._run or self._kernels()
            return self._run(tiles)
        except Exception as error:
            result = self._portable(tiles)  # raises too, if the fault lay with the tiles
            warn_of_slow_path(error)
            self._run = self._portable
            return result

    def _kernels(self) -> TileFunction:
        from frenet.engine.fused.inference import InferenceOperations, Rounding  # Numba is slow to import

        config = self._network.config
        group = max(1, _THREAD_GROUP // config.tile**2)
        # Normalised tiles are rounded only to a share of their own contrast.
        rounding = Rounding(self._bfloat16, self._bfloat16 and config.normalise_tiles)
        return partial(self._network, ops=InferenceOperations(config.ends[1], group, rounding))


def for_training(network: nn.Module, device: torch.device | str, *, compiled: bool = False) -> nn.Module:
    """A module that shares the network's parameters, and gives the same results and gradients sooner.

    Save and evaluate the network itself. Any module but an unedited FrENet comes back unchanged.
    """
    if not (isinstance(network, FrENet) and is_foldable(network)):
        return network
    if _is_fusable(network, torch.device(device)):
        try:
            return _fused_for_training(network)
        except Exception as error:
            warn_of_slow_path(error)
    return _Tuned(network, PortableOperations(None, compiled))


@torch.enable_grad()
def _fused_for_training(network: FrENet) -> nn.Module:
    """One tile goes there and back now, since a kernel that fails to compile within a step would lose it."""
    from frenet.engine.fused.training import TrainingOperations

    config = network.config
    tuned = _Tuned(network, TrainingOperations(config.ends[1]))
    tile = torch.zeros(1, config.input_channels, config.tile, config.tile, requires_grad=True)
    torch.autograd.grad(tuned(tile).sum(), tile)
    return tuned


class _Tuned(nn.Module):
    def __init__(self, network: FrENet, ops: Operations) -> None:
        super().__init__()
        self.network, self.ops = network, ops

    def forward(self, tiles: Tensor) -> Tensor:
        return self.network(tiles, self.ops)


def _is_fusable(network: nn.Module, device: torch.device) -> bool:
    """The kernels take whole vectors of eight channels."""
    return device.type == "cpu" and type(network) is FrENet and network.config.width % 8 == 0


def _copy[Network: nn.Module](network: Network, device: torch.device) -> Network:
    # Pruning and caches leave computed tensors on a layer, which `deepcopy` refuses.
    held = (value for layer in network.modules() for value in vars(layer).values())
    memo = {id(value): value.detach() for value in held if isinstance(value, Tensor) and not value.is_leaf}
    return deepcopy(network, memo).float().to(device)


def _run_plainly(network: nn.Module, bfloat16: bool, tiles: Tensor) -> Tensor:
    with torch.autocast(tiles.device.type, torch.bfloat16, enabled=bfloat16):
        return scales_of(network(tiles), tiles)[0].float()
