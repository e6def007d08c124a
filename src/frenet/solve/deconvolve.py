"""Deconvolution of a window of a frame, in overlapping regions that each have the kernel of their place."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import product

import torch
from torch import Tensor

from frenet.blur.operator import Operator, places_in
from frenet.blur.spectra import taper
from frenet.encoding import Encoding
from frenet.frame import Window
from frenet.solve.wiener import wiener
from frenet.threads import side_by_side
from frenet.tiling import blend_weights, tile_starts

_SIDES = (96, 128, 160, 192, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1280, 1536)
"""Sides at which the FFT is fast."""
_WORK = 40e6
"""Pixels that a frame may have filtered, overlaps included, before its regions must grow."""
_LEAST_WORK = 3.4
"""The same for a large frame, as a multiple of its size. Larger regions lose a roll, and save no time."""
_CPU_BATCH, _GPU_BATCH = 2**17, 2**24
_CORNERS = torch.tensor([[0.7, 0.7], [0.7, -0.7], [-0.7, 0.7], [-0.7, -0.7], [0.0, 0.0]])


@dataclass(frozen=True)
class Layout:
    """A region is a core of `step`, shares `blend` with each neighbour, and has a `margin` to throw away."""

    side: int
    margin: int
    blend: int

    @property
    def step(self) -> int:
        return self.side - 2 * self.margin - self.blend

    @classmethod
    def plan(cls, blur: Operator, size: tuple[int, int]) -> "Layout":
        """Regions small enough that the kernel hardly changes across one, as far as the work allows."""
        offsets = blur.to("cpu").offsets(_CORNERS)
        weights = blur.weights.cpu()
        spread = float((offsets.square().sum(-1) @ weights).max().sqrt())
        change = float(((offsets - offsets[-1]).square().sum(-1) @ weights).max().sqrt())
        margin = max(2 * round(10 + 2 * spread), 2 * (blur.to("cpu").reach(_CORNERS) // 2 + 2))
        wanted = min(0.4 * math.hypot(*size) / 2 / (change + 1e-3), 320)
        overlap = max(_WORK / math.prod(size), _LEAST_WORK)
        for side in (*_SIDES, 256 * math.ceil(margin / 32)):
            layout = cls(side, margin, 2 * ((side - 2 * margin) // 8))
            whole = layout.step + layout.blend >= max(size) and wanted >= layout.step
            if layout.step >= 32 and (whole or layout.step >= max(wanted, side / math.sqrt(overlap))):
                break
        return layout


def _mirrored(planes: Tensor, axis: int, start: int, stop: int) -> tuple[Tensor, Tensor]:
    """A range along one axis, mirrored where it leaves the planes, and the places for which it did."""
    length, parts = planes.shape[axis], []
    for copy in range(start // length, (stop - 1) // length + 1):
        first, last = max(start - copy * length, 0), min(stop - copy * length, length)
        part = planes.narrow(axis, length - last if copy % 2 else first, last - first)
        parts.append(part.flip(axis) if copy % 2 else part)
    places = torch.arange(start, stop, device=planes.device)
    return torch.cat(parts, axis) if len(parts) > 1 else parts[0], (places < 0) | (places >= length)


def cut(planes: Tensor, window: Window, cell: int) -> tuple[Tensor, Tensor]:
    """A window of the planes, mirrored where it leaves them, and the sensor pixels for which it did."""
    top, left, height, width = (value // cell for value in window)
    # Columns that the mirror cannot reach go first, or the rows would be copied across the whole frame.
    first = max(0, min(left, 2 * planes.shape[2] - left - width))
    part, above = _mirrored(planes[:, :, first : max(left + width, -left)], 1, top, top + height)
    part, beside = _mirrored(part, 2, left - first, left - first + width)
    return part, above.repeat_interleave(cell)[:, None] | beside.repeat_interleave(cell)


def _levelled(regions: Tensor, window: Tensor) -> Tensor:
    """Regions faded to their own mean colour at the edges, so that they wrap around smoothly."""
    cells = regions[..., ::2, ::2], regions[..., ::2, 1::2], regions[..., 1::2, ::2], regions[..., 1::2, 1::2]
    means = torch.stack([cell[..., ::3, ::3].mean((2, 3)) for cell in cells], dim=-1).unflatten(-1, (2, 2))
    return means.repeat(1, 1, len(window) // 2, len(window) // 2).lerp_(regions, window)


def deconvolve(
    planes: Tensor,
    window: Window,
    encoding: Encoding,
    blur: Operator,
    size: tuple[int, int],
    corner: tuple[int, int],
) -> tuple[Tensor, Tensor]:
    """Both of `wiener`'s deconvolutions of an even window, as light on the blur's device.

    `planes` are the part of a frame of `size` that starts at `corner`.
    """
    layout, device = Layout.plan(blur, size), blur.device
    side, margin, kept = layout.side, layout.margin, layout.step + layout.blend
    # The regions close up to fit the window, so that each has the kernel of a place where it is used.
    tops, lefts = (
        [2 * start for start in tile_starts(n // 2, kept // 2, layout.blend // 2)] for n in window[2:]
    )
    spans = tops[-1] + kept, lefts[-1] + kept
    top, left = window[0] - margin, window[1] - margin
    part, outside = cut(planes, (top, left, spans[0] + 2 * margin, spans[1] + 2 * margin), encoding.cell)
    part, outside = part.to(device), outside.to(device)
    light, clipped = encoding.light(part), encoding.clipped(part)

    starts = list(product(tops, lefts))
    middle = (torch.tensor(window[2:]).clamp(max=kept) - 1) / 2
    places = places_in(size, torch.tensor(starts) + torch.tensor(window[:2]) + torch.tensor(corner) + middle)
    places = places.to(device)
    kernels = blur.kernels(places, min(2 * blur.reach(places) + 1, side - 1))
    fade = taper((side, side), 0.7 * margin, device)
    shares = [dict(zip(axis, blend_weights(axis, kept).to(device), strict=True)) for axis in (tops, lefts)]

    def filtered(some: slice) -> tuple[Tensor, Tensor]:
        regions, beyond, full = (
            torch.stack([whole[..., y : y + side, x : x + side] for y, x in starts[some]])
            for whole in (light, outside, clipped)
        )
        return wiener(_levelled(regions, fade), kernels[some], beyond, full, encoding.cell == 2)

    batch = max(1, (_CPU_BATCH if device.type == "cpu" else _GPU_BATCH) // side**2)
    batches = [slice(first, first + batch) for first in range(0, len(starts), batch)]
    results = light.new_zeros(len(light), *spans), light.new_zeros(1, *spans)
    for some, both in zip(batches, side_by_side([partial(filtered, some) for some in batches]), strict=True):
        for index, (y, x) in enumerate(starts[some]):
            weight = shares[0][y][:, None] * shares[1][x]
            for total, result in zip(results, both, strict=True):
                total[:, y : y + kept, x : x + kept].addcmul_(
                    result[index, :, margin:-margin, margin:-margin], weight
                )
    return results[0][:, : window[2], : window[3]], results[1][:, : window[2], : window[3]]
