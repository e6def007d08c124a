"""One network, with the deconvolution and the tiling that let it restore planes of any size."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from frenet.colour import decode_srgb, encode_srgb
from frenet.deblurrer.measuring import guide_device
from frenet.encoding import Encoding
from frenet.engine import Engine
from frenet.errors import FrenetError
from frenet.frame import Window
from frenet.judge.verdict import Blur
from frenet.network import FrENet, config_of
from frenet.progress import Progress
from frenet.solve.halving import at_half_size
from frenet.solve.planes import check_planes
from frenet.solve.regions import Layout, Placed
from frenet.solve.solver import Network, Solver

_GUIDED_OVERLAP = 4
"""A guided network only tidies up, and needs less context than a blind one."""
_GUARD = 2.0
"""The largest believable correction of a tile, in units of its own contrast."""


_LONG, _LONG_AT_NIGHT = (52, 5e6), (28, 10e6)
"""From this length of shake and this area on, both in sensor pixels, a frame is solved at half size."""
_MOSAIC = 0.7
"""A mosaic's share of those lengths. At half size its red and blue lose nothing."""


def _suits_half_size(blur: Blur, bayer: bool) -> bool:
    length, least = _LONG_AT_NIGHT if blur.lamps else _LONG
    return (
        blur.length >= length * (_MOSAIC if bayer else 1)
        and math.prod(blur.size) >= least
        and not blur.region
    )


class Model:
    def __init__(
        self,
        network: nn.Module,
        tile: int | None,
        overlap: int | None,
        device: str | None,
        precision: str | None,
    ) -> None:
        config = config_of(network)
        self.for_colours: Callable[[], Model | None] = lambda: None
        """What solves its mosaics at half size, where they have three colours."""
        self.guided = config is not None and config.guide_channels > 0
        self._channels = config.channels if config else None
        self._feedback = config is not None and config.feedback_channels > 0
        if config:
            tile = config.tile if tile is None or type(network) is FrENet else tile
            if self.guided:
                check_planes(config.channels, config.guide_channels, config.feedback_channels)
        elif tile is None:
            raise FrenetError("a network that is not a FrENet needs its tile size: pass tile=")
        if overlap is None and self.guided:
            overlap = min(_GUIDED_OVERLAP, tile // 4)
        self.engine = Engine(network, tile=tile, overlap=overlap, device=device, precision=precision)

    def context(self, blur: Blur | None) -> tuple[int, int]:
        """The rim that a crop is restored with, and the filter's margin around that, in sensor pixels."""
        if blur is None or not self.guided:
            return self.engine.tile, 0
        margin = Layout.plan(blur.operator, blur.size).margin
        return 16 + self._feedback * margin, 2 * margin

    def check_kind(self, bayer: bool) -> None:
        if self._channels not in ((None, 4) if bayer else (None, 12 if self.guided else 3)):
            has, wants = ("a Bayer RAW file", "raw") if bayer else ("not a Bayer RAW file", "rgb")
            raise FrenetError(f"the model does not suit this photo, which is {has}: use the model {wants!r}")

    @torch.no_grad()
    def restore(
        self,
        planes: Tensor,
        encoding: Encoding,
        blur: Blur | None,
        strength: float,
        progress: Progress,
        part: tuple[slice, slice] = (slice(0, None), slice(0, None)),
        corner: tuple[int, int] = (0, 0),
    ) -> Tensor:
        """The restored `part` of planes that start at `corner` of their file."""
        cell, before = encoding.cell, planes[:, part[0], part[1]]
        if blur is None or not self.guided:
            after = self._blind(before, encoding, progress)
        else:
            placed = Placed(
                blur.operator.to(guide_device(self.engine.device)), blur.size, blur.within(corner)
            )
            height, width = (length * cell + length * cell % 2 for length in before.shape[1:])
            window = part[0].start * cell, part[1].start * cell, height, width
            after = self._solved(Solver(planes, encoding, placed), window, blur, progress)
            after = after[:, : before.shape[1], : before.shape[2]]
        return after if strength == 1 else after.lerp_(before, 1 - strength)

    def _solved(self, solver: Solver, window: Window, blur: Blur, progress: Progress) -> Tensor:
        if not self._feedback:
            return solver.in_one_pass(window, self._network(), progress)
        bayer = self._channels == 4
        if _suits_half_size(blur, bayer) and (model := self.for_colours() if bayer else self):
            return at_half_size(solver, window, model._network(), progress)
        # Away from lights, a second pass gains nothing on a shake.
        thorough = blur.finding == "defocused" or blur.region is not None
        return solver.in_passes(window, self._network(), thorough, progress)

    def _network(self) -> Network:
        run = partial(self.engine, guard=_GUARD, tuned=self.engine.tuned())
        return lambda planes, wanted: run(planes, wanted=wanted)

    def _blind(self, planes: Tensor, encoding: Encoding, progress: Progress) -> Tensor:
        """The paper's way: every tile, as it is. A picture model sees linear light sRGB-encoded."""
        tiles = encode_srgb(planes) if encoding.kind == "linear" else planes
        tiles = tiles.expand(3, -1, -1) if len(planes) == 1 else tiles
        output = self.engine(tiles, progress=lambda done, total: progress(done / total))
        output = output.mean(0, keepdim=True) if len(planes) == 1 else output
        return decode_srgb(output) if encoding.kind == "linear" else output
