"""The network alone: ours, plain, the machine's limit, and the routes that PyTorch offers."""

import time
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, nn

from frenet import weights
from frenet.benchmarks import speed_frames
from frenet.benchmarks.speed_bench import Bench, Row
from frenet.deblurrer import Deblurrer
from frenet.engine import Engine
from frenet.engine.devices import choose_precision
from frenet.errors import FrenetError
from frenet.export import export_onnx
from frenet.network import MatrixOperations, count_macs


def network(bench: Bench) -> Iterator[Row]:
    plain, batch = bench.plain
    yield Row("a tile: plain", plain, plain, note=f"batch {batch}")
    for precision in _precisions(bench):
        deblur = Deblurrer(bench.reference, device=str(bench.device), precision=precision)
        side = _side(deblur.engine)
        seconds = bench.time(partial(deblur, speed_frames.raw(2 * side, 2 * side)))
        yield Row(
            f"a tile: through Deblurrer, {precision}", seconds / deblur.engine.count_tiles(side, side), plain
        )
        rate = _product_rate(bench, getattr(torch, precision))
        limit = count_macs(bench.reference) / rate
        yield Row(f"a tile: its MACs alone, {precision}", limit, plain, note=f"at {rate / 1e9:.0f} GMAC/s")
    for name in weights.SHIPPED:
        shipped = weights.load(name)
        engine = Engine(shipped, tile=shipped.config.tile, device=bench.device)
        side = _side(engine)
        seconds = bench.time(partial(engine, torch.rand(shipped.config.input_channels, side, side)))
        note = f"{count_macs(shipped) / 1e9:.2f} GMAC, {engine.precision}"
        yield Row(f"a tile: the shipped {name} model", seconds / engine.count_tiles(side, side), note=note)


def rivals(bench: Bench) -> Iterator[Row]:
    yield _onnx_runtime(bench)
    for precision in _precisions(bench):
        yield _compiled(bench, precision)


def _precisions(bench: Bench) -> list[str]:
    return list(dict.fromkeys(["float32", choose_precision(None, bench.device)]))


def _side(engine: Engine) -> int:
    """Of planes that hold enough whole tiles to keep the device busy."""
    across = 48 if engine.device.type != "cpu" else 8 if torch.get_num_threads() <= 4 else 16
    return engine.overlap + across * (engine.tile - engine.overlap)


def _product_rate(bench: Bench, dtype: torch.dtype) -> float:
    """Multiply-accumulates a second in large square products.

    They are also timed as a 1×1 convolution, whose library is twice as fast on some processors.
    """
    size = 1536 if bench.device.type == "cpu" else 8192
    left, right, out = torch.rand(3, size, size, dtype=dtype, device=bench.device)
    image = left.view(1, 32, -1, size).permute(0, 3, 1, 2)
    ways = partial(torch.mm, left, right, out=out), partial(torch.conv2d, image, right[:, :, None, None])
    return size**3 / min(map(bench.time, ways))


def _onnx_runtime(bench: Bench) -> Row:
    case, config, path = (
        "a tile: ONNX Runtime, float32",
        bench.options.reference,
        bench.folder / "reference.onnx",
    )
    try:
        export_onnx(type(bench.reference)(config), (config.input_channels, config.tile, config.tile), path)
    except FrenetError as error:
        return Row(case, None, note=str(error))
    import onnxruntime

    provider = f"{'CUDA' if bench.device.type == 'cuda' else 'CPU'}ExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        return Row(case, None, note="needs onnxruntime-gpu")
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, settings, providers=[provider])
    seconds, batch = bench.best_batch(lambda tiles: session.run(None, {"tiles": tiles.cpu().numpy()}))
    return Row(case, seconds, bench.plain[0], note=f"batch {batch}")


class _RealArithmetic(nn.Module):
    """The compiler generates no code for complex tensors, so it gets the DFT as matrix products."""

    def __init__(self, network: nn.Module, bfloat16: bool) -> None:
        super().__init__()
        self.network, self.mixed, self.ops = network, bfloat16, MatrixOperations()

    def forward(self, tiles: Tensor) -> Tensor:
        with torch.autocast(tiles.device.type, torch.bfloat16, enabled=self.mixed):
            return self.network(tiles, self.ops)


@torch.no_grad()
def _compiled(bench: Bench, precision: str) -> Row:
    case, (plain, batch) = f"a tile: torch.compile, {precision}", bench.plain
    tiles = bench.tiles(bench.options.reference, batch).contiguous(memory_format=torch.channels_last)
    compiled, start = (
        torch.compile(_RealArithmetic(bench.reference, precision == "bfloat16")),
        time.perf_counter(),
    )
    try:
        compiled(tiles)
    except RuntimeError as error:  # it needs a C++ compiler, or Triton
        return Row(case, None, note=str(error).strip().partition("\n")[0])
    note = f"batch {batch}, after {time.perf_counter() - start:.0f} s of compiling"
    return Row(case, bench.time(partial(compiled, tiles)) / batch, plain, note=note)
