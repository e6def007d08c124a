"""`frenet tabulate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from frenet.cli.terminal import say
from frenet.errors import FrenetError


def tabulate(
    sources: Annotated[
        list[Path], typer.Argument(help="Runs' folders, or files from `frenet evaluate --json`.")
    ],
    form: Annotated[
        str, typer.Option("--format", metavar="NAME", help="markdown, csv or latex.")
    ] = "markdown",
) -> None:
    """Print several results as a table: the settings in which they differ, their cost and their scores."""
    from frenet.evaluation.table import lay_out, read_scores
    from frenet.evaluation.table_formats import FORMATS

    write = FORMATS.get({"md": "markdown", "tex": "latex"}.get(form.lower(), form.lower()))
    if write is None:
        raise FrenetError(f"there is no format {form!r}: choose from {', '.join(FORMATS)}")
    rows = []
    for source in sources:
        if source.is_dir():
            from frenet.training.results import read_run

            rows.append(read_run(source, partial(say, err=True)))
        else:
            rows.append(read_scores(source))
    for line in write(lay_out(rows)):
        say(line)
