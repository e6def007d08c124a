"""Real photos as a guided network sees them, for tuning one on pairs of files."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from frenet.datasets.cache import Decoder, open_entry
from frenet.datasets.crops import Tiles, draw
from frenet.datasets.pairs import Pair, read_frame, refuse
from frenet.deblurrer import even_planes, network_input
from frenet.encoding import Encoding
from frenet.frame import Planes
from frenet.network import NetworkConfig
from frenet.solve.planes import network_planes, white_of
from frenet.version import __version__


def guided_decoder(device: torch.device) -> Decoder:
    """Entries hold the input's planes and then the target's. Another release may have another guide."""
    return Decoder(f"guided {__version__}", partial(_decode, device=device))


class GuidedCrops:
    """Crops of those entries. They are never flipped, since their planes are cells of 2×2 pixels."""

    def __init__(self, entries: dict[Pair, Path], network: NetworkConfig) -> None:
        self.entries, self.network, faults = list(entries.values()), network, []
        for pair, entry in entries.items():
            planes, *sides = open_entry(entry).shape
            if planes != network.input_channels + network.channels:
                faults.append(f"{pair.blurred} is not the kind of photo that the recipe's network takes")
            elif min(sides) < network.tile:
                faults.append(
                    f"{pair.blurred} is smaller than the network's tile of {2 * network.tile} pixels"
                )
        refuse(faults)

    def __len__(self) -> int:
        return len(self.entries)

    def batch(self, seed: int, indices: range) -> tuple[Tiles, Tiles]:
        crops, tile = [], self.network.tile
        for index in indices:
            number, random = draw(len(self), seed, index)
            planes = open_entry(self.entries[number])
            top, left = (random.integers(length - tile + 1) for length in planes.shape[1:])
            crops.append(planes[:, top : top + tile, left : left + tile])
        split = self.network.input_channels
        return np.stack([crop[:split] for crop in crops]), np.stack([crop[split:] for crop in crops])


def _decode(pair: Pair, device: torch.device) -> Planes:
    blurred, sharp = (read_frame(pair, path) for path in (pair.blurred, pair.sharp))
    encoding, truth = Encoding.of(blurred), even_planes(sharp)
    if truth.shape != even_planes(blurred).shape:
        raise pair.misfit()
    inputs = torch.from_numpy(network_input(blurred, device=str(device)))
    target = network_planes(encoding.light(truth), encoding)
    # A file cannot say how far above white a lamp was, so the deconvolution's guess stands.
    blown = target >= 0.99 * white_of(encoding, target)
    return torch.cat([inputs, target.maximum(inputs[: len(target)]).where(blown, target)]).numpy()
