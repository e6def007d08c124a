"""`frenet deblur`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from frenet.cli import options
from frenet.cli.reports import STDOUT, check_report_path, write_report
from frenet.cli.terminal import say, termination_as_interrupt
from frenet.runtime import tune_runtime

if TYPE_CHECKING:
    from frenet.batch import Outcome


def deblur(
    inputs: Annotated[
        # An unreadable file is one failure, not a reason to refuse the whole command line.
        list[Path], typer.Argument(metavar="INPUT", help="Photos, or folders of them.", readable=False)
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A folder or, for one photo, a file.",
            show_default="NAME-deblurred beside each photo",
        ),
    ] = None,
    strength: Annotated[
        float, typer.Option(metavar="0..1", help="How much of the correction to apply; 0 changes nothing.")
    ] = 1.0,
    regions: Annotated[
        list[str] | None,
        typer.Option(
            "--region",
            metavar="LEFT,TOP,WIDTH,HEIGHT",
            help="Correct motion or missed focus in this box alone, in pixels as displayed. Repeatable.",
            show_default="the whole photo",
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Correct photos judged sharp, doubtful or defocused too.")
    ] = False,
    blur_size: options.BlurSize = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results, but no edited one.")
    ] = False,
    only_changed: Annotated[
        bool, typer.Option("--only-changed", help="Write only the photos that are corrected.")
    ] = False,
    json_file: options.JsonFile = None,
    model: options.Model = None,
    device: options.Device = None,
    precision: options.Precision = None,
    overlap: options.Overlap = None,
) -> None:
    """Remove camera shake from photos. A RAW file becomes a DNG; a picture keeps its format."""
    tune_runtime()
    from frenet import batch
    from frenet.cli.progress import photo_bar
    from frenet.settings import Settings, parse_region

    check_report_path(json_file)
    share = batch.Share.from_environment()
    boxes = tuple(dict.fromkeys(map(parse_region, regions or [])))
    settings = Settings(model, strength, force, blur_size, overlap, device, precision, boxes)
    jobs, settled = batch.plan(inputs, output)
    jobs, settled = share.take(jobs), settled if share.rank == 0 else []
    total, aside = len(jobs) + len(settled), json_file == STDOUT
    outcomes: list[Outcome] = []
    interrupted = False

    with termination_as_interrupt(), photo_bar(total, hidden=share.world_size > 1) as bar:

        def report(outcome: "Outcome") -> None:
            outcomes.append(outcome)
            bar.finished(outcome.source)
            trouble = outcome.status == batch.Status.FAILED or outcome.outdated
            if trouble or not aside:
                bar.say(_line(outcome), err=trouble)

        try:
            for outcome in settled:
                report(outcome)
            batch.run(
                jobs,
                settings,
                report=report,
                progress=lambda job, fraction: bar.working(job.source, fraction),
                overwrite=overwrite,
                only_changed=only_changed,
            )
        except KeyboardInterrupt:
            interrupted = True

    if interrupted:
        say(f"Stopped with {total - len(outcomes)} to do: the same command goes on from here.", err=True)
    else:
        outcomes = share.gather(outcomes)
    if share.reports:
        whole = batch.as_report(outcomes, interrupted=interrupted)
        counts = [f"{n} {status}" for status, n in whole["summary"].items() if n or status != "left alone"]
        say(", ".join(counts), err=aside)
        if json_file:
            write_report(whole, json_file)
    if interrupted:
        raise typer.Exit(130)
    if share.reports and any(outcome.status == batch.Status.FAILED for outcome in outcomes):
        raise typer.Exit(1)


def _line(outcome: "Outcome") -> str:
    if outcome.status == "failed":
        return f"{outcome.source}: {outcome.message}"
    arrow = f" -> {outcome.target}" if outcome.target and not outcome.outdated else ""
    return f"{outcome.source}{arrow}: {outcome.status}, {outcome.message}"
