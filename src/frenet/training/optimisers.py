"""A recipe's optimisers, stepped as one, with their state keyed by parameter name."""

import torch
from torch import Tensor, nn

from frenet.training.muon import Muon, is_matrix
from frenet.training.recipe import Optimiser


class Optimisers:
    def __init__(self, settings: Optimiser, network: nn.Module) -> None:
        self.names: dict[Tensor, str] = {
            value: name for name, value in network.named_parameters() if value.requires_grad
        }
        self.parts: list[torch.optim.Optimizer] = []
        rest = list(self.names)
        if settings.name == "muon" and (matrices := [value for value in rest if is_matrix(value)]):
            rest = [value for value in rest if not is_matrix(value)]
            self.parts.append(
                Muon(matrices, settings.rate, settings.momentum, settings.weight_decay, settings.iterations)
            )
        if rest:
            adam = torch.optim.Adam if settings.name == "adam" else torch.optim.AdamW
            self.parts.append(
                adam(rest, settings.rate, settings.betas, weight_decay=settings.weight_decay, fused=True)
            )

    def step(self, rate: float) -> None:
        for part in self.parts:
            part.param_groups[0]["lr"] = rate
            part.step()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{self.names[parameter]}/{key}": value
            for part in self.parts
            for parameter, state in part.state.items()
            for key, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        homes = {self.names[p]: (part, p) for part in self.parts for p in part.param_groups[0]["params"]}
        for full_name, value in tensors.items():
            name, _, key = full_name.rpartition("/")
            part, parameter = homes[name]
            # The fused step needs each moment laid out in memory like its parameter.
            part.state[parameter][key] = (
                value.to(parameter.device, copy=True)
                if key == "step"
                else torch.empty_like(parameter).copy_(value.view_as(parameter))
            )
