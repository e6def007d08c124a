"""`frenet export`."""

from pathlib import Path
from typing import Annotated

import typer

from frenet.cli.terminal import say
from frenet.errors import FrenetError
from frenet.paths import same_file


def export(
    source: Annotated[
        str, typer.Argument(help="A run's folder, a checkpoint (the authors' too), weights, raw or rgb.")
    ],
    output: Annotated[Path, typer.Argument(help="A .safetensors or .onnx file.")],
    half: Annotated[
        bool, typer.Option("--half", help="Store safetensors as float16, for half the size.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export.")] = False,
) -> None:
    """Write a model as release weights, or as ONNX."""
    suffix = output.suffix.lower()
    if suffix not in (".safetensors", ".onnx"):
        raise FrenetError(f"{output}: the name must end in .safetensors or .onnx")
    if half and suffix == ".onnx":
        raise FrenetError("--half is for .safetensors: float16 overflows in a graph's Fourier transforms")

    from frenet.export import export_onnx
    from frenet.training.checkpoint import is_checkpoint
    from frenet.training.models import open_model
    from frenet.training.networks import save_weights

    if output.exists():
        if is_checkpoint(output) or same_file(output, Path(source)):
            raise FrenetError(f"{output} is the source or a training checkpoint: choose another name")
        if not overwrite:
            raise FrenetError(f"{output} exists: add --overwrite to replace it")
    model, checked = open_model(source), ""
    if suffix == ".onnx":
        say("Converting, which takes a few seconds for each block.", err=True)
        difference = export_onnx(model.network, model.tile_shape, output)
        checked = f"; ONNX Runtime is within {difference:.1e} of PyTorch"
    else:
        save_weights(model.network, output, model.notes, half)
    say(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB){checked}")
