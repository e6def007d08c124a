"""`frenet benchmark speed`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from frenet.cli import options
from frenet.cli.reports import STDOUT, check_report_path, write_report
from frenet.cli.terminal import say

if TYPE_CHECKING:
    from frenet.benchmarks.speed_bench import Row


def speed(
    part: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="network, rivals, training, startup, command, batch, api or page. Repeat it for several.",
            show_default="all",
        ),
    ] = None,
    megapixels: Annotated[
        list[float] | None,
        typer.Option(metavar="MP", help="A frame's size. Repeat it for several.", show_default="2.4 and 24"),
    ] = None,
    files: Annotated[int, typer.Option(min=1, help="Photos in the batch, of the smallest size.")] = 50,
    repeats: Annotated[int, typer.Option(min=1, help="Timings to take the least of, for short work.")] = 3,
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="SRC", help="Another version's src folder, to time command, batch and page beside."
        ),
    ] = None,
    device: options.Device = None,
    json_file: Annotated[
        Path | None,
        typer.Option("--json", metavar="FILE", help="Write the figures as JSON; - for standard output."),
    ] = None,
) -> None:
    """Time the network, training, the command, the API and the page, beside plain PyTorch."""
    from frenet.benchmarks.speed import describe_machine, measure
    from frenet.benchmarks.speed_bench import Options

    check_report_path(json_file)
    sizes = tuple(megapixels or Options.megapixels)
    results = measure(part or [], Options(sizes, files, repeats, device, against=against))
    machine, rows, aside = describe_machine(), [], json_file == STDOUT
    for line in (
        ", ".join(f"{name} {value}" for name, value in machine.items()),
        "",
        "| Part | Case | Time | Against plain | Peak memory | Details |",
        "|---|---|---|---|---|---|",
    ):
        say(line, err=aside)
    for name, row in results:
        say(f"| {name} | {' | '.join(_cells(row))} |", err=aside)
        rows.append({"part": name, **asdict(row), "times_plain": row.times_plain})
    if json_file:
        write_report({"machine": machine, "rows": rows}, json_file)


def _cells(row: "Row") -> list[str]:
    stages = ", ".join(f"{name} {_duration(seconds)}" for name, seconds in row.stages.items())
    if (other := row.other) and other.seconds and row.seconds:
        found = _duration(other.seconds), f"{(other.peak_bytes or 0) / 1e9:.2f} GB", other.note
        stages = f"{other.seconds / row.seconds:.2f}× the other version ({', '.join(filter(None, found))})"
    return [
        row.case,
        "not measured" if row.seconds is None else _duration(row.seconds),
        f"{row.times_plain:.1f}×" if row.times_plain else "",
        f"{row.peak_bytes / 1e9:.2f} GB" if row.peak_bytes else "",
        "; ".join(filter(None, [row.note, stages])),
    ]


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if abs(seconds) < 0.9995 else f"{seconds:.1f} s"
