"""`frenet export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from frenet.cli.terminal import say
from frenet.errors import FrenetError
from frenet.paths import expand_home, same_file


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

    from frenet import weights
    from frenet.export import export_onnx
    from frenet.training.checkpoint import is_checkpoint
    from frenet.training.models import open_model
    from frenet.weights.runs import WEIGHTS

    if output.exists():
        sources = expand_home(source), expand_home(source) / WEIGHTS
        if is_checkpoint(output) or any(same_file(output, path) for path in sources):
            raise FrenetError(f"{output} is the source or a training checkpoint: choose another name")
        if not overwrite:
            raise FrenetError(f"{output} exists: add --overwrite to replace it")
    warn = partial(say, err=True)
    checked, from_recipe = "", source.lower().endswith(".toml")
    if suffix == ".onnx":
        model = open_model(source, warn)
        say("Converting, which takes a few seconds for each block.", err=True)
        difference = export_onnx(model.network, model.tile_shape, output)
        checked = f"; ONNX Runtime is within {difference:.1e} of PyTorch"
    elif from_recipe or weights.read(source, tensors=False).blueprint:
        model = open_model(source, warn)
        weights.save(model.network, output, notes=model.notes, half=half, blueprint=model.blueprint)
    else:  # the estimator or the judge
        weights.write(weights.read(source), output, half)
    say(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB){checked}")
