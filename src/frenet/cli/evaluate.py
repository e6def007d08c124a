"""`frenet evaluate`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from frenet.cli.options import Device, JsonFile
from frenet.cli.reports import STDOUT, check_report_path, write_report
from frenet.cli.terminal import say
from frenet.errors import FrenetError

if TYPE_CHECKING:
    from frenet.datasets import Pair
    from frenet.evaluation.methods import Method
    from frenet.evaluation.scoring import Report

Benchmark = Annotated[str, typer.Argument(help="deblur-raw, gopro, hide, realblur-j, realblur-r or paired.")]
Root = Annotated[Path, typer.Argument(help="The data set's folder.")]
Force = Annotated[
    bool, typer.Option("--force", help="Have a guided model correct pairs that seem sharp or doubtful too.")
]


def evaluate(
    benchmark: Benchmark,
    root: Root,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help="raw, rgb, a weights file, a run's folder, or none for the blurred input.",
            show_default="raw or rgb, by the data",
        ),
    ] = None,
    results: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Score another method's files, and run no model.")
    ] = None,
    json_file: JsonFile = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the model's results there, as PNG or DNG files.")
    ] = None,
    force: Force = False,
    overlap: Annotated[
        int | None,
        typer.Option(min=0, metavar="PX", help="How far windows overlap.", show_default="half a window"),
    ] = None,
    device: Device = None,
    precision: Annotated[str, typer.Option(metavar="NAME", help="float32 or bfloat16.")] = "float32",
) -> None:
    """Score a model, or a folder of results, by a benchmark's own protocol."""
    if model and results:
        raise FrenetError("give --model or --results, not both")
    if (save or force) and (results or str(model).lower() == "none"):
        raise FrenetError(f"{'--save' if save else '--force'} is for a model, and none would run")
    check_report_path(json_file)

    from frenet.cli.work_bar import work_bar
    from frenet.datasets import check_sizes, list_pairs
    from frenet.evaluation.methods import read_from
    from frenet.evaluation.saving import saver
    from frenet.evaluation.scoring import score_pairs
    from frenet.evaluation.team import join_team

    with join_team(device) as team, work_bar(hidden=not team.leads) as bar:
        pairs = list_pairs(benchmark.lower(), root, "test", bar.note)
        check_sizes([(pair.blurred, pair.sharp) for pair in pairs])
        if results:
            method, facts = read_from(results, pairs), {"method": str(results)}
        else:
            method, facts = open_method(model, pairs, overlap, str(team.device), precision, force, bar.note)
        keep = saver(save, pairs, facts["method"], force) if save else None
        team.wait()  # No process writes until all have found the folder free.
        report = score_pairs(pairs, method, team, lambda done, total: bar.show("scoring", done, total), keep)
    if team.leads:
        for line in _summary(report, facts):
            say(line, err=json_file == STDOUT)
        if save:
            say(f"The results are in {save}", err=json_file == STDOUT)
        if json_file:
            write_report(facts | report.as_dict(), json_file)


def open_method(
    name: str | None,
    pairs: Sequence[Pair],
    overlap: int | None,
    device: str | None,
    precision: str | None,
    force: bool,
    warn: Callable[[str], None],
) -> tuple[Method, dict[str, Any]]:
    """What `--model` names, and the facts about it that a report records."""
    from frenet.evaluation.methods import Restoring, blurred_input

    if name and name.lower() == "none":
        return blurred_input, {"method": "the blurred input"}

    from frenet.training.models import open_model
    from frenet.training.results import settings_of

    planes = len(blurred_input(pairs[0]))
    name = name or ("raw" if planes == 4 else "rgb")
    model = open_model(name, warn)
    if (model.config.channels == 4) != (planes == 4):
        kinds = ("pictures", "Bayer RAW files")
        raise FrenetError(f"{name} is a model for {kinds[planes != 4]}, but these are {kinds[planes == 4]}")
    facts = {"method": name, **model.cost(), "window": model.config.tile}
    deblur = model.deblurrer(overlap, device, precision)
    return Restoring(deblur, force), facts | {
        "overlap": deblur.engine.overlap,
        "precision": deblur.engine.precision,
        "guided": deblur.guided,
        "force": force,
        "settings": settings_of(model),
    }


def _summary(report: Report, facts: dict[str, Any]) -> list[str]:
    windows = ", windows of {window} overlapping by {overlap}, {precision}" if "window" in facts else ""
    psnr, ssim = report.psnr, report.ssim
    lines = [
        f"{report.benchmark}, {len(report.scores):,} pairs: PSNR {psnr:.2f} dB, SSIM {ssim:.4f}",
        f"Method: {facts['method']}{windows.format(**facts)}",
        f"Protocol: {report.protocol}; the mean of each image's scores",
    ]
    if alone := report.left_alone:
        remedy = "; --force corrects them" if facts["guided"] and not facts["force"] else ""
        lines.append(
            f"Left alone, and so scored as their input: {len(alone):,} of {len(report.scores):,} pairs "
            f"({_some(alone)}){remedy}"
        )
    if failed := report.unaligned:
        lines.append(f"Scored in place, since they could not be aligned: {len(failed)} ({_some(failed)})")
    return lines


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
