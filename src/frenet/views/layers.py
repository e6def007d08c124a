"""The plain convolutional layers of the estimator and the judge."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation)
        self.second = nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return x.add(self.second(self.first(x).relu_()), alpha=0.5)


def as_input(maps: Tensor, layers: nn.Module) -> Tensor:
    """In the layout that is fastest, and the layers' own precision."""
    return maps.to(next(layers.parameters()).dtype, memory_format=torch.channels_last)


def _add_upsampled(skip: Tensor, layer: nn.Conv2d, x: Tensor) -> Tensor:
    """skip + pixel_shuffle(layer(x), 2). With the outputs in another order, the shuffle is only a view."""
    assert layer.bias is not None
    weight, bias = (
        part.unflatten(0, (-1, 4)).transpose(0, 1).flatten(0, 1) for part in (layer.weight, layer.bias)
    )
    cells = (
        functional.linear(x.permute(0, 2, 3, 1), weight.flatten(1), bias)
        .unflatten(3, (2, 2, -1))
        .transpose(2, 3)
    )
    return (
        (skip.permute(0, 2, 3, 1).reshape(cells.shape) + cells)
        .flatten(3, 4)
        .flatten(1, 2)
        .permute(0, 3, 1, 2)
    )


class UNet(nn.Module):
    """Three scales. It gives its output maps, and the mean of each channel at the coarsest scale."""

    def __init__(self, inputs: int, outputs: int, width: int, deep: bool) -> None:
        super().__init__()
        wide = 2 * width
        self.fine = nn.Sequential(nn.Conv2d(inputs, width, 3, padding=1), Residual(width))
        self.middle = nn.Sequential(nn.Conv2d(width, wide, 2, 2), *([Residual(wide)] if deep else []))
        blocks = (Residual(wide, dilation) for dilation in (1, 1, 2)[: 2 + deep])
        self.coarse = nn.Sequential(nn.Conv2d(wide, wide, 2, 2), *blocks)
        self.to_middle, self.to_fine = nn.Conv2d(wide, 4 * wide, 1), nn.Conv2d(wide, 4 * width, 1)
        self.ending = nn.Sequential(Residual(width), nn.Conv2d(width, outputs, 1))

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(as_input(maps, self))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = _add_upsampled(middle, self.to_middle, coarse).relu_()
        output = self.ending(_add_upsampled(fine, self.to_fine, middle))
        return output.float(), coarse.float().mean((2, 3))
