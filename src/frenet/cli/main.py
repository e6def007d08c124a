"""The `frenet` command. Verbs import the library when they run, so that help is instant."""

import atexit
import gc
import sys
import warnings
from typing import Annotated

import typer

from frenet.cli import (
    benchmark,
    darktable,
    deblur,
    evaluate,
    export,
    info,
    plot,
    serve,
    synthesize,
    tabulate,
    train,
)
from frenet.errors import FrenetError
from frenet.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(deblur.deblur)
app.command()(serve.serve)
app.command()(info.info)
app.command()(synthesize.synthesize)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(tabulate.tabulate)
app.command()(export.export)
app.add_typer(darktable.app, name="darktable")
app.add_typer(plot.app, name="plot")
app.add_typer(benchmark.app, name="benchmark")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"frenet {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Remove camera shake from RAW files and JPEGs."""


def main() -> None:
    # PyTorch's import makes many objects that never die. Searching them for cycles only costs time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"frenet: {message}\n"
    try:
        app(prog_name="frenet")
    except (FrenetError, OSError) as error:
        typer.echo(f"frenet: {error}", err=True)
        sys.exit(1)
