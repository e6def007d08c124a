"""`frenet train`."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from frenet.cli.options import Device
from frenet.runtime import tune_runtime

_SHOWN = {
    "loss": "loss {:.5g}",
    "rate": "rate {:.3g}",
    "samples_per_second": "{:.1f} samples/s",
    "skipped": "{} steps skipped as not finite",
    "psnr": "validation PSNR {:.3f} dB",
    "validation_loss": "validation loss {:.4f}",
    "ssim": "SSIM {:.4f}",
    "gain": "gain {:+.3f} dB",
    "worst_gain": "worst {:+.3f} dB",
    "left_alone": "{:.0f} pairs left alone",
}


def train(
    recipe: Annotated[
        str, typer.Argument(help="A shipped recipe's name, such as frenet-raw, or a TOML file.")
    ],
    run: Annotated[
        Path,
        typer.Option(
            "--run",
            "--run-dir",
            metavar="DIR",
            help="The folder for checkpoints, weights and logs. torchrun mistakes --run for its own option.",
        ),
    ],
    data: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The data set, or the photos to synthesize from.")
    ] = None,
    validate: Annotated[Path | None, typer.Option(metavar="PATH", help="Held-out data to score on.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one key of the recipe.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0, metavar="N", help="Stop with a checkpoint after this long.")
    ] = None,
    device: Device = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    tune_runtime()
    from frenet.cli.work_bar import work_bar
    from frenet.evaluation.team import join_team
    from frenet.training import loop
    from frenet.training.best import BEST
    from frenet.training.recipe_files import load_recipe
    from frenet.training.watcher import Watcher

    chosen = load_recipe(recipe, settings or [], data=data, validate=validate)
    with join_team(device) as team, work_bar(hidden=not team.leads) as bar, _polite_stop() as stop:

        def stepped(step: int, fraction: float, loss: float) -> None:
            stop.listening = True
            bar.show("training", fraction, 1, f"step {step}, loss {loss:.5g}")

        def recorded(step: int, values: dict[str, float]) -> None:
            shown = [text.format(values[name]) for name, text in _SHOWN.items() if name in values]
            bar.say(f"step {step}: {', '.join(shown)}")

        watcher = Watcher(
            note=bar.note,
            decoding=lambda done, total: bar.show("decoding", done, total, f"{done}/{total}"),
            stepped=stepped,
            recorded=recorded,
            wants_stop=stop.is_set,
        )
        outcome = loop.train(
            chosen, run, team, minutes=math.inf if minutes is None else minutes, watcher=watcher
        )
        step, weights = outcome.position.step, run / loop.WEIGHTS
        if outcome.fraction == 1:
            bar.say(f"Finished at step {step}. The weights are {weights}")
        else:
            done = math.floor(100 * outcome.fraction)
            bar.say(
                f"Stopped at step {step} ({done}%). The weights so far are {weights}; run again to go on."
            )
        if chosen.validate and (run / BEST).is_dir():
            bar.say(f"The best on the validation data is {run / BEST}")
    if stop.is_set():
        raise typer.Exit(130)


class _Stop(threading.Event):
    listening = False
    """Before the first step there is nothing to save, and so no reason to wait."""


@contextmanager
def _polite_stop() -> Iterator[_Stop]:
    """A first Ctrl-C or termination ends the step and saves. A second Ctrl-C stops at once."""
    stop = _Stop()

    def handle(number: int, _: object) -> None:
        if not stop.listening or (stop.is_set() and number == signal.SIGINT):
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
