"""Noticing that a network has changed, since the tuned paths hold copies of it."""

from itertools import chain
from operator import is_

import torch
from torch import nn

from frenet.network import Operations


class Snapshot:
    def __init__(self, network: nn.Module) -> None:
        self._objects: list[object] = list(vars(Operations).values())
        for layer in network.modules():
            self._objects += type(layer), vars(type(layer)).get("forward")
            for value in vars(layer).values():  # Layers, weights and hooks are in dicts.
                self._objects.append(value)
                if isinstance(value, dict | list) and value:
                    self._objects += value.values() if isinstance(value, dict) else value
        tensors = list(chain(network.parameters(), network.buffers()))
        self._versions = [(x.data_ptr(), 0 if x.is_inference() else x._version) for x in tensors]
        # A write through `.data` leaves the version as it was.
        sums = [x.detach().sum().real.float() for x in tensors]
        self._sums = torch.stack(sums).nan_to_num_().tolist() if sums else []

    def matches(self, other: "Snapshot") -> bool:
        return (
            (self._versions, self._sums, len(self._objects))
            == (other._versions, other._sums, len(other._objects))
        ) and all(map(is_, self._objects, other._objects))
