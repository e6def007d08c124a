"""The loss of a guided network that makes several passes."""

import torch
from torch import Tensor, nn

from frenet.blur.kernels import transfer
from frenet.solve.planes import estimate_of, later_input, light_of, network_planes, white_of
from frenet.solve.steps import blurred, steps_of
from frenet.solve.wiener import TOE, Filters
from frenet.training.losses import Criterion
from frenet.training.tasks.rescuing import MOST_PASSES, Sample, depth_inside, encoding_for, mirrored

_BEYOND = 0.2
"""How much a pixel's error still grows above white, where it does not show."""
_TRAILS, _SHADOWS = 0.3, 0.3
"""The weights of the error of the trails, and of a mosaic's error as a screen would show it."""


class SolverLoss(nn.Module):
    """Every pass is scored, so that the solver may stop after any. No gradient flows from one to another."""

    def __init__(self, network: nn.Module, tile: int, criterion: Criterion) -> None:
        super().__init__()
        self.network, self.tile, self._criterion = network, tile, [criterion]

    def forward(self, *batch: Tensor) -> Tensor:
        sample = Sample(*batch)
        order, moves = sample.passes.argsort(descending=True, stable=True), sample.moves[0].tolist()
        counts = (sample.passes[:, None] > torch.arange(MOST_PASSES, device=order.device)).sum(0).tolist()
        total, output = sample.inputs.new_zeros(()), None
        for count, (down, across) in zip(filter(None, counts), moves, strict=False):
            crops = _Crops(Sample(*(part[order[:count]] for part in sample)))
            inputs = crops.sample.inputs if output is None else crops.next_input(output[:count].detach())
            output = self._in_tiles(inputs.roll((down, across), (2, 3))).roll((-down, -across), (2, 3))
            total = total + count * crops.loss(output, self._criterion[0])
        return total / sum(counts)

    def _in_tiles(self, planes: Tensor) -> Tensor:
        count, tile = planes.shape[2] // self.tile, self.tile
        tiles = planes.unflatten(3, (count, tile)).unflatten(2, (count, tile)).permute(0, 2, 4, 1, 3, 5)
        output = self.network(tiles.flatten(0, 2)).float().unflatten(0, (-1, count, count))
        return output.permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)


class _Crops:
    """Those that take part in one pass."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.encoding = sample, encoding_for(sample.gains)
        self.light, self.white = self.encoding.light(sample.photo), white_of(self.encoding, sample.target)
        self.shape = self.light.shape[2], self.light.shape[3]
        self.depth = depth_inside(sample.edges, self.shape[0])

    @torch.no_grad()
    def next_input(self, output: Tensor) -> Tensor:
        sample, encoding = self.sample, self.encoding
        with torch.autocast(output.device.type, enabled=False):
            estimate = self._light(mirrored(output, sample.edges))
            taps = (torch.arange(self.shape[0] - 1, device=output.device) - (self.shape[0] // 2 - 1)).abs()
            reach = (torch.maximum(taps[:, None], taps) * (sample.kernel > 3e-4)).amax((1, 2))
            trust = (self.depth / (4 + 2 * reach)[:, None, None, None]).clamp(0, 1).mul(
                torch.pi / 2
            ).sin() ** 2
            filters = Filters(sample.kernel, self.shape, encoding.kind == "bayer")
            steps = steps_of(self.light, estimate, trust, filters, encoding)
            return later_input(sample.photo, estimate, steps, encoding)

    def loss(self, output: Tensor, criterion: Criterion) -> Tensor:
        target, white, inside = self.sample.target, self.white, self.depth[..., ::2, ::2] > 0
        output = output.where(inside, target)
        excess = (output - white).clamp(min=0)
        shown = output - excess * torch.where(target < 0.97 * white, 1 - _BEYOND, 1.0)
        loss = criterion(shown, target)
        if self.encoding.kind == "bayer":
            screen = [torch.asinh(planes / (4 * TOE)) / 6 for planes in (shown, target)]
            loss = loss.lerp(criterion(*screen), _SHADOWS)
        # No target says how far above white a lamp is. It is as bright as its trail needs it to be.
        trails = self._trails(excess, inside, criterion)
        return loss + _TRAILS * (trails - trails.detach())

    def _light(self, output: Tensor) -> Tensor:
        return light_of(estimate_of(output, self.sample.photo, self.encoding), self.encoding)

    def _trails(self, excess: Tensor, inside: Tensor, criterion: Criterion) -> Tensor:
        sample, encoding = self.sample, self.encoding
        lamps = self._light(self.white + excess) - self._light(self.white.expand_as(excess))
        again = blurred(self._light(sample.target) + lamps, transfer(sample.kernel, self.shape), encoding)
        again, seen = network_planes(again, encoding), network_planes(self.light, encoding)
        return criterion(again.where(seen < 0.97 * self.white, again.minimum(seen)).where(inside, seen), seen)
