"""The passes over a frame: the first from the photo alone, and later ones where they are still of use."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from frenet.blur.operator import CENTRE
from frenet.blur.spectra import ramp, taper
from frenet.encoding import Encoding
from frenet.frame import Window
from frenet.progress import Progress, stage
from frenet.solve.agenda import Agenda
from frenet.solve.blocks import blocks_of, fade, in_blocks, part_of
from frenet.solve.planes import estimate_of, first_input, later_input, light_of
from frenet.solve.regions import Layout, Placed, Regions, cut
from frenet.solve.safeguard import safeguard
from frenet.solve.steps import Steps, steps_of
from frenet.solve.wiener import Filters

Network = Callable[[Tensor, Progress], Tensor]

PASSES = 4
_BLOCK = {"cpu": 1600, "cuda": 4200}
_LEAST_BLOCK = 728
"""Of a later pass on a CPU: six tiles. Small blocks follow the lamps closely, and stay in the cache."""
_SEAM = 12
"""A later pass fades in over this. Blocks overlap by more than two such fades, so one has full weight."""
_FIRST_SHARE = 0.5
"""A guess at the first pass's share of the time, for a photo with clipped lights."""
_FILTERING = 0.3
"""The share of a pass's time that comes before the network."""


@dataclass(frozen=True, eq=False)
class Solver:
    """Windows are even, and in sensor pixels of the planes. The work is done on the blur's device."""

    planes: Tensor
    encoding: Encoding
    blur: Placed

    def in_one_pass(self, window: Window, network: Network, progress: Progress) -> Tensor:
        """For a network with no feedback planes. It cannot restore lamps, so the photo is kept there."""
        length = float(self.blur.operator.to("cpu").extents(CENTRE)[0])

        def restore(block: Window, report: Progress) -> Tensor:
            estimate, photo, mild = self._first(block, network, report)
            return safeguard(
                estimate.minimum(self.encoding.levels(photo)), photo, mild, self.encoding, length
            )

        return in_blocks(window, self.encoding.cell, _BLOCK[self._device.type], restore, progress)

    def in_passes(self, window: Window, network: Network, progress: Progress) -> Tensor:
        cell, longest = self.encoding.cell, _BLOCK[self._device.type]
        agenda = Agenda(window, self.encoding, self.blur.operator.to("cpu").reach(CENTRE))

        def first(block: Window, report: Progress) -> Tensor:
            estimate, photo, _ = self._first(block, network, report)
            agenda.note(block, photo, estimate)
            return estimate

        done = _FIRST_SHARE if self.encoding.full(self.planes[:, ::4, ::4]).any() else 0.95
        estimate = in_blocks(window, cell, longest, first, stage(progress, 0, done))
        if self._device.type == "cpu":
            longest = min(max(_LEAST_BLOCK, 2 * Layout.plan(*self.blur[:2]).step), longest)
        for left in range(PASSES - 1, 0, -1):
            agenda.advance()
            blocks = list(filter(None, map(agenda.within, blocks_of(window, longest))))
            share = 2 * (1 - done) / (left + 1) / max(len(blocks), 1)
            for block in blocks:
                report = stage(progress, done, done := done + share)
                part = part_of(estimate, block, window, cell)
                weights = fade(block, window, cell, _SEAM) * agenda.weights(block)
                better = part.lerp(self._later(block, estimate, window, network, report), weights)
                agenda.note(block, part, better)
                part.copy_(better)
        progress(1)
        return estimate.clamp_(max=self.encoding.levels(estimate))

    def deconvolved(self, window: Window) -> list[Tensor]:
        """Both of the photo's deconvolutions, as light."""
        regions, encoding = Regions(window, self.blur), self.encoding
        photo, outside = (part.to(self._device) for part in cut(self.planes, regions.window, encoding.cell))
        shape = (regions.layout.side,) * 2
        edges = taper(shape, 0.7 * regions.layout.margin, self._device)

        def filtered(
            kernels: Tensor, light: Tensor, beyond: Tensor, clipped: Tensor
        ) -> tuple[Tensor, Tensor]:
            return Filters(kernels, shape, encoding.cell == 2).of_photo(
                _levelled(light, edges), beyond, clipped
            )

        return regions.map(filtered, encoding.light(photo), outside, encoding.clipped(photo))

    @property
    def _device(self) -> torch.device:
        return self.blur.operator.device

    def _photo(self, window: Window) -> Tensor:
        return cut(self.planes, window, self.encoding.cell)[0].to(self._device)

    def _first(self, block: Window, network: Network, progress: Progress) -> tuple[Tensor, Tensor, Tensor]:
        """The first estimate, and the photo and the mild deconvolution that it came from."""
        (mild, second), photo = self.deconvolved(block), self._photo(block)
        progress(_FILTERING)
        output = network(first_input(photo, mild, second, self.encoding), stage(progress, _FILTERING, 1))
        return estimate_of(output, photo, self.encoding), photo, mild

    def _later(
        self, block: Window, estimate: Tensor, window: Window, network: Network, progress: Progress
    ) -> Tensor:
        """The next estimate of a block, from the last one of the whole window."""
        regions, encoding, device = Regions(block, self.blur), self.encoding, self._device
        top, left, height, width = around = regions.window
        shape, rise = (regions.layout.side,) * 2, 4 + 2 * regions.reach
        inside = top - window[0], left - window[1], height, width
        photo, light = (
            self._photo(around),
            light_of(cut(estimate, inside, encoding.cell)[0].to(device), encoding),
        )
        # Near the edge of the window, and of a region, light came in from where nothing is estimated.
        down, across = (
            _trust(inside[axis], inside[2 + axis], window[2 + axis], rise, device) for axis in (0, 1)
        )
        edges = taper(shape, min(rise, regions.layout.margin), device).square()

        def stepped(kernels: Tensor, seen: Tensor, guess: Tensor, trust: Tensor) -> Steps:
            return steps_of(seen, guess, trust * edges, Filters(kernels, shape, encoding.cell == 2), encoding)

        steps = Steps(*regions.map(stepped, encoding.light(photo), light, down[None, :, None] * across))
        progress(_FILTERING)
        photo, light = part_of(photo, block, around, encoding.cell), part_of(light, block, around, 1)
        output = network(later_input(photo, light, steps, encoding), stage(progress, _FILTERING, 1))
        return estimate_of(output, photo, encoding).cpu()


def _trust(start: int, length: int, whole: int, rise: int, device: torch.device) -> Tensor:
    """A stretch of a ramp over `whole` pixels, which is zero beyond them."""
    return torch.nn.functional.pad(ramp(whole, rise, device), (-start, start + length - whole))


def _levelled(regions: Tensor, window: Tensor) -> Tensor:
    """Regions faded to their own mean colour at the edges, so that they wrap around smoothly."""
    cells = regions[..., ::2, ::2], regions[..., ::2, 1::2], regions[..., 1::2, ::2], regions[..., 1::2, 1::2]
    means = torch.stack([cell[..., ::3, ::3].mean((2, 3)) for cell in cells], dim=-1).unflatten(-1, (2, 2))
    return means.repeat(1, 1, len(window) // 2, len(window) // 2).lerp_(regions, window)
