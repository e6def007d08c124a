"""One network, with the deconvolution and the tiling that let it restore planes of any size."""

import torch
from torch import Tensor, nn

from frenet.colour import decode_srgb, encode_srgb
from frenet.deblurrer.blocks import in_blocks
from frenet.deblurrer.measuring import guide_device
from frenet.encoding import NETWORK_PLANES, Encoding
from frenet.engine import Engine
from frenet.errors import FrenetError
from frenet.frame import Window
from frenet.judge.verdict import Blur
from frenet.network import FrENet, config_of
from frenet.progress import Progress
from frenet.solve.deconvolve import Layout, cut, deconvolve
from frenet.solve.safeguard import safeguard

_GUIDED_OVERLAP = 4
"""A guided network only tidies up, and needs less context than a blind one."""
_GUARD = 2.0
"""The largest believable correction of a tile, in units of its own contrast."""
_BLOCK = {"cpu": 1600, "cuda": 4200}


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
        self.guided = config is not None and config.guide_channels > 0
        self._channels = config.channels if config else None
        if config:
            tile = config.tile if tile is None or type(network) is FrENet else tile
            if self.guided and (config.channels, config.guide_channels) not in NETWORK_PLANES.values():
                raise FrenetError("a guided network has 4 channels and 8 guide channels, or 12 and 16")
        elif tile is None:
            raise FrenetError("a network that is not a FrENet needs its tile size: pass tile=")
        if overlap is None and self.guided:
            overlap = min(_GUIDED_OVERLAP, tile // 4)
        self.engine = Engine(network, tile=tile, overlap=overlap, device=device, precision=precision)

    def context(self, blur: Blur | None) -> tuple[int, int]:
        """The rim that a crop is restored with, and the filter's margin around that, in sensor pixels."""
        if blur is None or not self.guided:
            return self.engine.tile, 0
        return 16, Layout.plan(blur.operator, blur.size).side // 2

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
            device = guide_device(self.engine.device)
            operator = blur.operator.to(device)

            def block(window: Window, report: Progress) -> Tensor:
                mild, second = deconvolve(planes, window, encoding, operator, blur.size, blur.within(corner))
                report(0.3)
                photo = cut(planes, window, cell)[0].to(device)
                tiles = encoding.network_input(photo, mild, second)
                output = self.engine(tiles, progress=lambda n, of: report(0.3 + 0.7 * n / of), guard=_GUARD)
                return safeguard(encoding.from_network(output, photo), photo, mild, encoding, blur.length)

            height, width = (length * cell + length * cell % 2 for length in before.shape[1:])
            window = part[0].start * cell, part[1].start * cell, height, width
            after = in_blocks(window, cell, _BLOCK[device.type], block, progress)
            after = after[:, : before.shape[1], : before.shape[2]]
        return after if strength == 1 else after.lerp_(before, 1 - strength)

    def _blind(self, planes: Tensor, encoding: Encoding, progress: Progress) -> Tensor:
        """The paper's way: every tile, as it is. A picture model sees linear light sRGB-encoded."""
        tiles = encode_srgb(planes) if encoding.kind == "linear" else planes
        tiles = tiles.expand(3, -1, -1) if len(planes) == 1 else tiles
        output = self.engine(tiles, progress=lambda done, total: progress(done / total))
        output = output.mean(0, keepdim=True) if len(planes) == 1 else output
        return decode_srgb(output) if encoding.kind == "linear" else output
