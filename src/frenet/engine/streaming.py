"""Planes of any size through a network of one tile size, a batch at a time."""

from collections.abc import Callable
from functools import partial
from itertools import product
from threading import Lock

import torch
from torch import Tensor, nn

from frenet.engine.devices import choose_device, choose_precision, on_device_thread
from frenet.engine.edits import Snapshot
from frenet.engine.tuning import TileFunction, batch_size, for_inference
from frenet.errors import FrenetError
from frenet.network import tile_statistics
from frenet.tiling import blend_weights, pad_to_tile, tile_starts


class Engine:
    """Runs any module that maps tiles to corrected tiles. An unedited FrENet takes the tuned path."""

    def __init__(
        self,
        network: nn.Module,
        *,
        tile: int,
        overlap: int | None = None,
        device: str | torch.device | None = None,
        precision: str | None = None,
    ) -> None:
        self.network, self.tile = network, tile
        self.overlap = tile // 4 if overlap is None else overlap
        if not 0 <= self.overlap < tile:
            raise FrenetError(f"the overlap must be from 0 to {tile - 1} for this model's tiles of {tile}")
        self.device = choose_device(device)
        self.precision = choose_precision(precision, self.device)
        self.batch = batch_size(network, tile, self.device)
        """Tiles at a time. It halves whenever the device runs out of memory."""
        self._tuned: tuple[Snapshot, TileFunction] | None = None
        self._tuning = Lock()

    def count_tiles(self, height: int, width: int) -> int:
        return len(self._starts(height)) * len(self._starts(width))

    @torch.no_grad()
    def __call__(
        self,
        planes: Tensor,
        *,
        progress: Callable[[int, int], None] | None = None,
        guard: float | None = None,
        wanted: Tensor | None = None,
        tuned: TileFunction | None = None,
    ) -> Tensor:
        """The corrected planes, always finite. `progress` gets the tiles done and their total.

        A tile whose output is not finite is left as it came. With `guard`, a correction fades out
        as its RMS goes from `guard` times the tile's own deviation to twice that.
        With a mask of where the output is `wanted`, tiles that lie outside it are left as they came too.
        Many calls may share one `tuned()`, which saves looking for changes to the network each time.
        """
        tile, (height, width) = self.tile, planes.shape[1:]
        source = pad_to_tile(planes.to(torch.float32), tile)
        tops, lefts = self._starts(height), self._starts(width)
        down, across = (blend_weights(starts, tile) for starts in (tops, lefts))
        run = tuned or self.tuned()

        @torch.no_grad()
        def weighted(tiles: Tensor, places: list[tuple[int, int]]) -> Tensor:
            corrections = _corrections(run, tiles.to(self.device), guard)
            rows, columns = torch.tensor(places).unbind(1)
            corrections *= down[rows, None, :, None].to(self.device) * across[columns, None, None, :].to(
                self.device
            )
            return corrections.to(source.device)

        every = [
            (row, column)
            for (row, y), (column, x) in product(enumerate(tops), enumerate(lefts))
            if wanted is None or wanted[y : y + tile, x : x + tile].any()
        ] or [(0, 0)]
        result, done, total = None, 0, len(every)
        while done < total:
            places = every[done : done + self.batch]
            corners = [(tops[row], lefts[column]) for row, column in places]
            try:
                tiles = torch.stack([source[:, y : y + tile, x : x + tile] for y, x in corners])
                corrections = on_device_thread(self.device, partial(weighted, tiles, places))
            except RuntimeError as error:
                self._shrink_batch(error, len(places))
                continue
            if result is None:
                result = source[: corrections.shape[1]].clone(memory_format=torch.contiguous_format)
            # Blending corrections, not outputs, keeps every bit of what the network leaves alone.
            for (y, x), correction in zip(corners, corrections, strict=True):
                result[:, y : y + tile, x : x + tile].add_(correction)
            done += len(places)
            if progress:
                progress(done, total)
        assert result is not None
        return result[:, :height, :width].nan_to_num_(0, 1, 0).contiguous()

    def tuned(self) -> TileFunction:
        return on_device_thread(self.device, self._tile_function)

    def _starts(self, length: int) -> list[int]:
        return tile_starts(length, self.tile, self.overlap)

    def _tile_function(self) -> TileFunction:
        """The tuned path is made again after any change to the network."""
        now = Snapshot(self.network)
        with self._tuning:
            if self._tuned is None or not self._tuned[0].matches(now):
                self._tuned = now, for_inference(self.network, self.device, self.precision)
            return self._tuned[1]

    def _shrink_batch(self, error: RuntimeError, tried: int) -> None:
        # MPS raises a bare RuntimeError.
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
            raise error
        if tried == 1:
            raise FrenetError(
                f"{self.device} has too little memory for one tile: try --device cpu"
            ) from error
        self.batch = tried // 2


def _corrections(run: TileFunction, tiles: Tensor, guard: float | None) -> Tensor:
    outputs = run(tiles)
    first = tiles[:, : outputs.shape[1]]
    corrections = outputs - first
    rms = torch.linalg.vector_norm(corrections, dim=(1, 2, 3), keepdim=True) / corrections[0].numel() ** 0.5
    trust = rms.isfinite().float()
    if guard is not None:
        trust = (2 - rms / (guard * tile_statistics(first)[1])).nan_to_num_(0).clamp_(0, 1)
    return corrections.nan_to_num_(0, 0, 0).mul_(trust)
