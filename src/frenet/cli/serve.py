"""`frenet serve`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from frenet.cli import options
from frenet.cli.terminal import say, termination_as_interrupt
from frenet.errors import FrenetError
from frenet.runtime import tune_runtime

if TYPE_CHECKING:
    from frenet.batch import Job

USUAL_PORT = 8437


def serve(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FOLDER]", help="A shoot, or photos, to open where they lie.", readable=False
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="The folder to save the shoot's results to.",
            show_default="NAME-deblurred beside each photo",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The port on this computer.", show_default=f"{USUAL_PORT}, or a free one"
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in the web browser.")] = True,
    model: options.Model = None,
    device: options.Device = None,
    precision: options.Precision = None,
    overlap: options.Overlap = None,
) -> None:
    """Open a local page to compare before and after, point at the blur, and save or download."""
    tune_runtime()
    import threading
    import webbrowser

    if output is not None and not inputs:
        raise FrenetError("--output is for a shoot's results: name the shoot too, as in frenet serve FOLDER")
    jobs = _plan(inputs, output) if inputs else []

    from frenet.settings import Settings
    from frenet.web import Server, Shoot

    shoot = Shoot(jobs) if jobs else None
    settings = Settings(model, overlap=overlap, device=device, precision=precision)
    try:
        server = Server(USUAL_PORT if port is None else port, settings, shoot)
    except OSError as error:
        if port is not None:
            raise FrenetError(
                f"cannot listen on port {port}: {error.strerror}; give another --port"
            ) from None
        server = Server(0, settings, shoot)
    with server, termination_as_interrupt(), suppress(KeyboardInterrupt):
        say(f"The page is at {server.url}  (Ctrl-C stops it)")
        server.studio.warm_up()
        if browser:
            # Opening waits for some browsers to close, and they would wait for the server.
            threading.Thread(target=webbrowser.open, args=[server.one_time_url()], daemon=True).start()
        server.serve_forever()


def _plan(inputs: list[Path], output: str | None) -> list["Job"]:
    from frenet import batch

    jobs, left_out = batch.plan(inputs, output)
    reasons = [f"{outcome.source}: {outcome.message}" for outcome in left_out]
    if not jobs:
        raise FrenetError("; ".join(reasons))
    for reason in reasons:
        say(reason, err=True)
    return jobs
