"""The U-Net: section 3.1 and equation 1 of the paper."""

from typing import cast

import torch
from torch import Tensor, nn

from frenet.network.block import FrEBlock, through
from frenet.network.config import NetworkConfig
from frenet.network.operations import PLAIN, MatrixOperations, Operations

_DEVIATION_FLOOR = 2e-3


def tile_statistics(tiles: Tensor) -> tuple[Tensor, Tensor]:
    """Each plane's mean, and each tile's deviation from those, with a floor for flat tiles."""
    means = tiles.mean((2, 3), keepdim=True)
    # Unlike a square root's, the norm's gradient is finite on a flat tile.
    spread = torch.linalg.vector_norm(tiles - means, dim=(1, 2, 3), keepdim=True)
    return means, spread / (tiles.shape[1] * tiles.shape[2] * tiles.shape[3]) ** 0.5 + _DEVIATION_FLOOR


def _with_zeros(tiles: Tensor, planes: int) -> Tensor:
    missing = planes - tiles.shape[1]
    return nn.functional.pad(tiles, (0, 0, 0, 0, 0, missing)) if missing else tiles


class Stage(nn.ModuleList):
    """The FrE-Blocks of one scale: their output, and the last one's spectrum."""

    def __init__(self, blocks: int, depth: int, config: NetworkConfig) -> None:
        super().__init__(FrEBlock(config.width << depth, config.tile >> depth, config) for _ in range(blocks))

    def forward(self, x: Tensor, skip: Tensor | None, ops: Operations) -> tuple[Tensor, Tensor | None]:
        spectrum = None
        for block in self:
            x, spectrum = block(x, skip, ops) if isinstance(block, FrEBlock) else (through(block, x), None)
        return x, spectrum


class FrENet(nn.Module):
    """Tiles in (B × input_channels × tile × tile), tiles out (B × channels × tile × tile)."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        depths = range(len(config.encoder_blocks))
        widths = [config.width << depth for depth in depths]
        self.intro = nn.Conv2d(config.ends[0], config.width, 3, padding=1)
        self.encoders = nn.ModuleList(Stage(config.encoder_blocks[depth], depth, config) for depth in depths)
        self.downs = nn.ModuleList(nn.Conv2d(width, 2 * width, 2, stride=2) for width in widths)
        self.bottleneck = Stage(config.bottleneck_blocks, len(depths), config)
        self.ups = nn.ModuleList(nn.Conv2d(2 * width, 4 * width, 1, bias=False) for width in widths[::-1])
        self.decoders = nn.ModuleList(
            Stage(config.decoder_blocks[-1 - depth], depth, config) for depth in depths[::-1]
        )
        self.ending = nn.Conv2d(config.width, config.ends[1], 3, padding=1)
        if config.zero_ending:
            for parameter in self.ending.parameters():
                nn.init.zeros_(parameter)

    def forward(self, tiles: Tensor, ops: Operations | None = None) -> Tensor:
        config = self.config
        if tiles.shape[1:] not in [
            (n, config.tile, config.tile) for n in (config.input_channels, config.ends[0])
        ]:
            raise ValueError(
                f"this network takes B×{config.input_channels}×{config.tile}×{config.tile} tiles, "
                f"not {'×'.join(map(str, tiles.shape))}"
            )
        if ops is None:
            ops = MatrixOperations() if torch.compiler.is_exporting() else PLAIN
        first = tiles[:, : config.channels]
        if config.normalise_tiles:
            means, deviation = tile_statistics(first)
            y = (tiles - _with_zeros(means, tiles.shape[1])) / deviation
        else:
            y = tiles
        output = ops.run(self.correction, _with_zeros(y, config.ends[0]))
        correction, *gains = output.split(config.channels, 1) if config.gates else [output]
        result = first + (deviation * correction if config.normalise_tiles else correction)
        starts = range(config.input_channels - config.channels, tiles.shape[1], config.channels)
        for start, gain in zip(starts, gains, strict=False):
            result = result + gain * tiles[:, start : start + config.channels]
        return result

    def correction(self, y: Tensor, ops: Operations) -> Tensor:
        """Equation 1: encoders, the bottleneck and decoders, joined by spatial and frequency skips."""
        x = ops.convolve(self.intro, y)
        skips = []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            x, spectrum = encoder(x, None, ops)
            skips.append((x, spectrum if self.config.frequency_skip else None))
            x = ops.convolve(cast(nn.Conv2d, down), x)
        x, _ = self.bottleneck(x, None, ops)
        for decoder, up in zip(self.decoders, self.ups, strict=True):
            encoded, spectrum = skips.pop()
            x, _ = decoder(ops.add_upsampled(encoded, cast(nn.Conv2d, up), x), spectrum, ops)
        return ops.convolve(self.ending, x)
