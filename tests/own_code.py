"""What a researcher might write."""

import torch
from networks_under_test import TINY
from torch import nn
from torch.nn import functional as F

from frenet.network import AFPM, FrEBlock, FrENet


class Halved(FrENet):
    """Has a FrENet's tensors, and other results."""

    def __init__(self):
        super().__init__(TINY)

    def forward(self, tiles):
        return (tiles + super().forward(tiles)) / 2


class Pyramid(nn.Module):
    """Several scales, the coarsest first, from tied weights."""

    def __init__(self, guides=0):
        super().__init__()
        self.coarse, self.fine = (nn.Conv2d(4 + guides, 4, 3, padding=1) for _ in range(2))
        self.coarse.weight = self.fine.weight

    def forward(self, tiles):
        small = F.avg_pool2d(tiles, 2)
        return [small[:, :4] + self.coarse(small), tiles[:, :4] + 0.1 * self.fine(tiles)]


class Mixer(nn.Module):
    """Has buffers and dropout, and counts its calls."""

    def __init__(self, dim, side):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(dim, dim, 1), nn.BatchNorm2d(dim), nn.Dropout(0.1))
        self.place, self.calls = nn.Parameter(torch.zeros(side, side)), 0

    def forward(self, x):
        self.calls += 1
        return x + 0.1 * self.body(x) + self.place


class Bounded(AFPM):
    def forward(self, f, ops):
        return torch.sigmoid(super().forward(f, ops))


class Twice(FrEBlock):
    def forward(self, x, skip, ops):
        return super().forward(super().forward(x, skip, ops)[0], skip, ops)


class Gains(nn.Module):
    """Forgets to multiply."""

    def forward(self, f):
        return f.mean((2, 3), keepdim=True)


def per_sample(outputs, targets):
    return (outputs - targets).abs().mean((1, 2, 3))
