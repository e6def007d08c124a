"""`frenet benchmark`, and its `quality` verb."""

from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from frenet.cli import options
from frenet.cli.benchmark_speed import speed
from frenet.cli.reports import STDOUT, check_report_path, write_report
from frenet.cli.terminal import say

if TYPE_CHECKING:
    from frenet.benchmarks.quality import Score

app = typer.Typer(no_args_is_help=True, help="Measure the quality or the speed of this installation.")


@app.command()
def quality(
    data: Annotated[Path, typer.Argument(help="The test data, laid out as docs/quality.md says.")],
    sets: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME",
            help="Such as found, kept or koehler. docs/quality.md lists them.",
            show_default="all",
        ),
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method", metavar="NAME", help="wiener, blind, frenet or ceiling.", show_default="all"
        ),
    ] = None,
    raw: Annotated[str, typer.Option(metavar="NAME_OR_FILE", help="The model for RAW frames.")] = "raw",
    rgb: Annotated[str, typer.Option(metavar="NAME_OR_FILE", help="The model for JPEGs.")] = "rgb",
    device: options.Device = None,
    precision: options.Precision = None,
    json_file: options.JsonFile = None,
) -> None:
    """Score the models on shaken and sharp frames: mean gain in PSNR, with the worst frame's in brackets."""
    from frenet.benchmarks.quality import METHODS, QualityBenchmark, reliability
    from frenet.benchmarks.quality_sets import SETS

    check_report_path(json_file)
    benchmark = QualityBenchmark({"raw": raw, "rgb": rgb}, methods or [], device, precision)
    pending = {name.lower(): benchmark.scores(data, name.lower()) for name in sets or SETS}
    aside, report = json_file == STDOUT, {}

    def row(*cells: object, head: bool = False) -> None:
        say(f"| {' | '.join(map(str, cells))} |" + f"\n{'|---' * len(cells)}|" * head, err=aside)

    row(
        "Set", "Frames", "Corrected", "Called sharp", "Input", *map(METHODS.get, benchmark.methods), head=True
    )
    for name, each in pending.items():
        scores = report[name] = list(each)
        counts = (
            sum(score.verdict in verdicts for score in scores) for verdicts in (("shaken", ""), ("sharp",))
        )
        inputs = [score.input_psnr for score in scores if score.input_psnr is not None]
        gains = (_gains(scores, method) for method in benchmark.methods)
        row(name, len(scores), *counts, f"{fmean(inputs):.1f} dB" if inputs else "–", *gains)
    say("", err=aside)
    row("Confidence", "Frames", "Mean confidence", "Share that gains", head=True)
    for span, count, confidence, useful in reliability([score for each in report.values() for score in each]):
        row(span, count, f"{confidence:.0%}", f"{useful:.0%}")
    if json_file:
        write_report({name: [asdict(score) for score in each] for name, each in report.items()}, json_file)


def _gains(scores: "list[Score]", method: str) -> str:
    gains = [score.gains[method] for score in scores if method in score.gains]
    return f"{fmean(gains):+.2f} ({min(gains):+.2f})" if gains else "–"


app.command()(speed)
