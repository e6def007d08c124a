"""The passes over a frame: the first from the photo alone, and later ones where they are still of use."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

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
from frenet.threads import streamed

Network = Callable[[Tensor, Tensor | None], Tensor]
"""From planes, and perhaps a mask of where its output is wanted."""

PASSES = 4
_BLOCK = {"cpu": 728, "cuda": 4200}
"""On a CPU, six tiles. Small blocks stay in the cache, and share out well among threads."""
_SEAM = 8
"""A later pass fades in over this. Blocks overlap by two such fades, so one has full weight."""
_FIRST_SHARE = 0.5
"""A guess at the first pass's share of the time, for a photo with clipped lights."""


@dataclass(frozen=True, eq=False)
class Solver:
    """Windows are even, and in sensor pixels of the planes. The work is done on the blur's device."""

    planes: Tensor
    encoding: Encoding
    blur: Placed

    def in_one_pass(self, window: Window, network: Network, progress: Progress) -> Tensor:
        """For a network with no feedback planes. It cannot restore lamps, so the photo is kept there."""
        encoding, length = self.encoding, float(self.blur.operator.to("cpu").extents(CENTRE)[0])

        def restore(block: Window) -> Tensor:
            estimate, photo, mild = self._first(block, network)
            return safeguard(estimate.minimum(encoding.levels(photo)), photo, mild, encoding, length)

        return in_blocks(window, encoding.cell, self._longest, restore, progress, self._device)

    def in_passes(self, window: Window, network: Network, thorough: bool, progress: Progress) -> Tensor:
        """If `thorough`, the second pass covers all of the window, and not only its lights."""
        agenda = Agenda(window, self.encoding, self.blur.operator.to("cpu").reach(CENTRE))

        def first(block: Window) -> Tensor:
            estimate, photo, _ = self._first(block, network)
            agenda.note(block, photo, estimate)
            return estimate

        done = _FIRST_SHARE if thorough or self.encoding.full(self.planes[:, ::8, ::8]).any() else 0.9
        estimate = in_blocks(
            window, self.encoding.cell, self._longest, first, stage(progress, 0, done), self._device
        )
        for left in range(PASSES - 1, 0, -1):
            agenda.advance(everywhere=thorough and left == PASSES - 1)
            report = stage(progress, done, done := done + 2 * (1 - done) / (left + 1))
            self._improve(estimate, window, agenda, network, report)
        progress(1)
        return estimate.clamp_(max=self.encoding.levels(estimate))

    def deconvolved(self, window: Window) -> list[Tensor]:
        """Both of the photo's deconvolutions, as light."""
        regions, encoding = Regions(window, self.blur, self._layout), self.encoding
        photo, outside = (part.to(self._device) for part in cut(self.planes, regions.window, encoding.cell))
        edges = taper(regions.shape, 0.7 * regions.margin, self._device)

        def filtered(kernels: Tensor, light: Tensor, beyond: Tensor, clipped: Tensor) -> Sequence[Tensor]:
            filters = Filters(kernels, regions.shape, encoding.cell == 2)
            return filters.of_photo(_levelled(light, edges), beyond, clipped)

        return regions.map(filtered, encoding.light(photo), outside, encoding.clipped(photo))

    @property
    def _device(self) -> torch.device:
        return self.blur.operator.device

    @cached_property
    def _layout(self) -> Layout:
        return Layout.plan(self.blur.operator, self.blur.size)

    @property
    def _longest(self) -> int:
        """A long blur needs larger blocks, or their margins would be most of the work."""
        return _BLOCK[self._device.type] * (1 + (self._layout.margin > 100))

    def _photo(self, window: Window) -> Tensor:
        return cut(self.planes, window, self.encoding.cell)[0].to(self._device)

    def _first(self, block: Window, network: Network) -> tuple[Tensor, Tensor, Tensor]:
        """The first estimate, and the photo and the mild deconvolution that it came from."""
        (mild, second), photo = self.deconvolved(block), self._photo(block)
        output = network(first_input(photo, mild, second, self.encoding), None)
        return estimate_of(output, photo, self.encoding), photo, mild

    def _improve(
        self, estimate: Tensor, window: Window, agenda: Agenda, network: Network, progress: Progress
    ) -> None:
        """One later pass, in place."""
        cell, waiting = self.encoding.cell, deque[tuple[Window, Tensor, Tensor]]()
        wanted = [
            (whole[0], part) for whole in blocks_of(window, self._longest) if (part := agenda.within(whole))
        ]

        def improved(block: Window) -> tuple[Window, Tensor, Tensor]:
            weights, before = agenda.weights(block), part_of(estimate, block, window, cell)
            after = self._later(block, estimate, window, partial(_where, network, weights, cell))
            agenda.note(block, before, before.lerp(after, weights))
            return block, after, weights * fade(block, window, cell, _SEAM)

        def keep(above: float) -> None:
            """A block's result waits until no other block will read the estimate there."""
            while waiting and waiting[0][0][0] + waiting[0][0][2] + self._layout.margin <= above:
                block, after, weights = waiting.popleft()
                part_of(estimate, block, window, cell).lerp_(after, weights)

        with streamed(improved, [part for _, part in wanted], self._device) as results:
            for index, ((top, _), result) in enumerate(zip(wanted, results, strict=True)):
                keep(top)
                waiting.append(result)
                progress((index + 1) / len(wanted))
        keep(math.inf)

    def _later(
        self, block: Window, estimate: Tensor, window: Window, network: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """The next estimate of a block, from the last one of the whole window."""
        regions, encoding, device = Regions(block, self.blur, self._layout), self.encoding, self._device
        top, left, height, width = around = regions.window
        rise, inside = 4 + 2 * regions.reach, (top - window[0], left - window[1], height, width)
        photo, last = self._photo(around), cut(estimate, inside, encoding.cell)[0].to(device)
        # Near the edge of the window, and of a region, light came in from where nothing is estimated.
        down, across = (
            _trust(inside[axis], inside[2 + axis], window[2 + axis], rise, device) for axis in (0, 1)
        )
        edges, light = (
            taper(regions.shape, min(rise, regions.margin), device).square(),
            light_of(last, encoding),
        )

        def stepped(kernels: Tensor, seen: Tensor, guess: Tensor, trust: Tensor) -> Steps:
            filters = Filters(kernels, regions.shape, encoding.cell == 2)
            return steps_of(seen, guess, trust * edges, filters, encoding)

        steps = Steps(*regions.map(stepped, encoding.light(photo), light, down[None, :, None] * across))
        photo, light = part_of(photo, block, around, encoding.cell), part_of(light, block, around, 1)
        return estimate_of(network(later_input(photo, light, steps, encoding)), photo, encoding).cpu()


def _where(network: Network, weights: Tensor, cell: int, planes: Tensor) -> Tensor:
    return network(planes, weights[:: 2 // cell, :: 2 // cell] > 0)


def _trust(start: int, length: int, whole: int, rise: int, device: torch.device) -> Tensor:
    """A stretch of a ramp over `whole` pixels, which is zero beyond them."""
    return torch.nn.functional.pad(ramp(whole, rise, device), (-start, start + length - whole))


def _levelled(regions: Tensor, window: Tensor) -> Tensor:
    """Regions faded to their own mean colour at the edges, so that they wrap around smoothly."""
    cells = regions[..., ::2, ::2], regions[..., ::2, 1::2], regions[..., 1::2, ::2], regions[..., 1::2, 1::2]
    means = torch.stack([cell[..., ::3, ::3].mean((2, 3)) for cell in cells], dim=-1).unflatten(-1, (2, 2))
    return means.repeat(1, 1, window.shape[0] // 2, window.shape[1] // 2).lerp_(regions, window)
