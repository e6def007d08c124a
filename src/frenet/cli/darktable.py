"""`frenet darktable`."""

from pathlib import Path
from typing import Annotated

import typer

from frenet.cli.terminal import say, termination_as_interrupt
from frenet.runtime import tune_runtime

app = typer.Typer(no_args_is_help=True, help="Deblur from within darktable.")

ConfigDir = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="darktable's configuration folder.", show_default="the usual one"),
]


@app.command()
def install(configdir: ConfigDir = None) -> None:
    """Add frenet's buttons to darktable."""
    from frenet import darktable

    darktable.install(folder := darktable.settings_folder(configdir))
    say(f'Installed in {folder}. Restart darktable, and find "deblur" among the actions on the selection.')


@app.command()
def uninstall(configdir: ConfigDir = None) -> None:
    """Take them away again."""
    from frenet import darktable

    darktable.uninstall(folder := darktable.settings_folder(configdir))
    say(f"Removed from {folder}.")


@app.command(hidden=True)
def work(request: Path, events: Path, force: bool = False) -> None:
    """What the buttons run."""
    tune_runtime()
    from frenet import darktable

    with termination_as_interrupt():
        darktable.work(request, events, force=force)
