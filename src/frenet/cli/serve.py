"""`frenet serve`."""

from contextlib import suppress
from typing import Annotated

import typer

from frenet.cli import options
from frenet.cli.terminal import say, termination_as_interrupt
from frenet.errors import FrenetError
from frenet.runtime import tune_runtime

USUAL_PORT = 8437


def serve(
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
    """Open a local page to compare before and after, choose a strength and download."""
    tune_runtime()
    import threading
    import webbrowser

    from frenet.settings import Settings
    from frenet.web import Server

    settings = Settings(model, overlap=overlap, device=device, precision=precision)
    try:
        server = Server(USUAL_PORT if port is None else port, settings)
    except OSError as error:
        if port is not None:
            raise FrenetError(
                f"cannot listen on port {port}: {error.strerror}; give another --port"
            ) from None
        server = Server(0, settings)
    with server, termination_as_interrupt(), suppress(KeyboardInterrupt):
        say(f"The page is at {server.url}  (Ctrl-C stops it)")
        server.studio.warm_up()
        if browser:
            # Opening waits for some browsers to close, and they would wait for the server.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
