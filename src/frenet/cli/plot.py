"""`frenet plot`."""

from __future__ import annotations

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from frenet.cli.evaluate import Benchmark, Force, Root, open_method
from frenet.cli.options import Device
from frenet.cli.terminal import say
from frenet.errors import FrenetError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

app = typer.Typer(no_args_is_help=True, help="Draw the paper's kinds of figure.")

_warn = partial(say, err=True)

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")]


@app.command()
def curves(
    runs: Annotated[list[Path], typer.Argument(help="Folders of training runs.")],
    output: Output = Path("curves.png"),
    by_time: Annotated[bool, typer.Option("--by-time", help="Plot against minutes, and not steps.")] = False,
) -> None:
    """Loss, validation PSNR, learning rate and speed."""
    from frenet.plots.curves import plot_curves

    _write(lambda: plot_curves(runs, by_time), output)


@app.command()
def compare(
    benchmark: Benchmark,
    root: Root,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="M", help="A model to show. May be repeated.")
    ] = None,
    results: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Another method's files. May be repeated.")
    ] = None,
    pair: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="As evaluate's JSON names it.", show_default="the first"),
    ] = None,
    size: Annotated[int, typer.Option(min=8, metavar="PX", help="The side of the crop.")] = 256,
    at: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="TOP LEFT", help="The crop's corner.", show_default="where the blur is worst"),
    ] = None,
    output: Output = Path("compare.png"),
    force: Force = False,
    device: Device = None,
) -> None:
    """Crops of one test pair's results, with maps of their errors."""
    from frenet.datasets import check_sizes, list_pairs
    from frenet.evaluation.methods import read_from
    from frenet.plots.comparison import plot_comparison

    def draw() -> Figure:
        pairs = list_pairs(benchmark.lower(), root, "test", lambda _: None)
        by_name = {each.name.lower(): each for each in pairs}
        chosen = by_name.get(pair.lower()) if pair else pairs[0]
        if chosen is None:
            (nearest,) = get_close_matches(str(pair).lower(), by_name, 1, 0)
            raise FrenetError(f"no pair is called {pair!r}: the nearest is {by_name[nearest].name!r}")
        check_sizes([(chosen.blurred, chosen.sharp)])
        methods = {str(folder): read_from(folder, pairs, only=chosen) for folder in results or []}
        for name in models or ([] if results else [""]):
            method, facts = open_method(name, [chosen], None, device, None, force, _warn)
            methods[facts["method"]] = method
        return plot_comparison(chosen, methods, size, at)

    _write(draw, output)


@app.command()
def spectra(
    photo: Annotated[Path, typer.Argument(help="A blurred photo.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="M", help="raw, rgb, a weights file or a run.", show_default="by the photo's kind"
        ),
    ] = None,
    output: Output = Path("spectra.png"),
) -> None:
    """Spectra before and after AFPM, and its generated kernels, by stage: Figure B.1."""
    from frenet.deblurrer import model_for, network_input
    from frenet.formats import read
    from frenet.network import FrENet
    from frenet.plots.spectra import plot_spectra
    from frenet.training.models import open_model

    def draw() -> Figure:
        frame = read(photo)
        opened = open_model(model or model_for(frame), _warn)
        if not isinstance(opened.network, FrENet):
            raise FrenetError(f"{model} is not a FrENet")
        planes = network_input(frame, device="cpu") if opened.config.guide_channels else frame.planes()
        if len(planes) == 1:
            planes = planes.repeat(3, 0)
        if len(planes) != opened.config.input_channels:
            raise FrenetError(f"{model} is not a model for this kind of photo: try {model_for(frame)}")
        return plot_spectra(opened.network, planes)

    _write(draw, output)


@app.command()
def cost(
    reports: Annotated[
        list[Path] | None, typer.Argument(help="Files from `frenet evaluate deblur-raw --json`.")
    ] = None,
    output: Output = Path("cost.png"),
) -> None:
    """PSNR against MACs, beside the published figures: Figure C.3."""
    from frenet.plots.cost import plot_cost

    _write(lambda: plot_cost(reports or []), output)


def _write(draw: Callable[[], Figure], path: Path) -> None:
    from frenet.plots.saving import check_figure_path, save_figure

    check_figure_path(path)
    save_figure(draw(), path)
    say(f"Wrote {path}")
