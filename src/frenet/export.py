"""A network as an ONNX graph, kept only if ONNX Runtime agrees with PyTorch."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from frenet.atomic import atomic_path
from frenet.errors import FrenetError
from frenet.network import scales_of

TOLERANCE = 1e-4
"""Of the outputs' range, or of white if that is larger."""


def export_onnx(network: nn.Module, tile_shape: tuple[int, int, int], path: Path) -> float:
    """Write a graph from `tiles` to `restored` for any batch. Gives its largest difference from PyTorch."""
    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise FrenetError("ONNX needs an extra: pip install 'frenet-deblur[onnx]'")
    import onnxruntime

    network = _FullSize(network).eval()
    tiles = torch.rand(3, *tile_shape, generator=torch.Generator().manual_seed(0))
    with atomic_path(path) as partial:
        with _quietly():
            try:
                program = torch.onnx.export(
                    network,
                    (tiles[:2],),
                    input_names=["tiles"],
                    output_names=["restored"],
                    dynamic_shapes=({0: torch.export.Dim("batch")},),
                    verbose=False,
                )
            except torch.onnx.OnnxExporterError as error:
                cause = str(error.__cause__ or error).partition("\n")[0]
                raise FrenetError(f"PyTorch cannot export this network: {cause}") from error
        assert program is not None
        graph = program.model_proto
        for node in graph.graph.node:
            del node.metadata_props[:]  # Stack traces, which name the exporting machine's folders.
        partial.write_bytes(graph.SerializeToString())
        session = onnxruntime.InferenceSession(partial.read_bytes(), providers=["CPUExecutionProvider"])
        with torch.no_grad():
            expected = network(tiles)
        # Neither batch size is the one that was traced.
        outputs = [torch.from_numpy(session.run(None, {"tiles": tiles[:size].numpy()})[0]) for size in (1, 3)]
        difference = float((torch.cat(outputs) - torch.cat([expected[:1], expected])).abs().max())
        if not difference <= TOLERANCE * max(1.0, float(expected.abs().max())):
            raise FrenetError(
                f"{path}: not written, since ONNX Runtime differs from PyTorch by {difference:.2g}"
            )
    return difference


class _FullSize(nn.Module):
    """Of a network's several scales, a graph gives only the result."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, tiles: Tensor) -> Tensor:
        return scales_of(self.network(tiles), tiles)[0]


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, and of optional packages that no graph here needs."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
