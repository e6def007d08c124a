"""Figure C.3: PSNR on Deblur-RAW against multiply-accumulates, with parameters as areas."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from frenet.errors import FrenetError
from frenet.plots.labels import Circle, label_circles
from frenet.plots.saving import literal


class Point(NamedTuple):
    name: str
    psnr: float
    giga_macs: float
    mega_parameters: float


PUBLISHED = (
    Point("NAFNet64", 40.35, 3.96, 67.79),
    Point("DeepRFT", 42.40, 5.05, 9.55),
    Point("Restormer", 42.86, 8.82, 26.10),
    Point("FFTFormer", 43.96, 8.22, 14.88),
    Point("LoFormer-S", 42.97, 3.27, 16.36),
    Point("LoFormer-L", 44.04, 8.98, 48.98),
    Point("FrENet", 44.73, 2.22, 19.76),
    Point("FrENet+", 45.63, 7.30, 48.38),
)
"""Table 1 of Jiao et al., arXiv 2505.24407."""

_PAPER_TILE = 64


def plot_cost(reports: Sequence[Path] = ()) -> Figure:
    """`reports` are files from `frenet evaluate deblur-raw --json`."""
    figure = Figure(figsize=(7.5, 5), layout="constrained")
    axes = figure.subplots()
    groups = (
        ("Published (Jiao et al., Table 1), not reproduced here", PUBLISHED, "none", "0.35"),
        ("Measured by frenet evaluate", [read_point(path) for path in reports], "C1", "white"),
    )
    circles = []
    for label, points, fill, colour in groups:
        for point in points:
            place, area = (point.giga_macs, point.psnr), max(10 * point.mega_parameters, 12)
            axes.scatter(*place, area, facecolors=fill, edgecolors=colour)
            circles.append(Circle(_label(point), place, area))
        if points:
            axes.scatter([], [], 50, facecolors=fill, edgecolors=colour, label=label)
    axes.margins(0.1, 0.16)
    axes.set(xlabel="GMACs for 128×128 sensor pixels", ylabel="PSNR (dB)")
    axes.set_title("Deblur-RAW. A circle's area is the number of parameters.", fontsize=11)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    label_circles(axes, circles)
    return figure


def read_point(path: Path) -> Point:
    try:
        report = json.loads(path.read_bytes())
        if report["benchmark"] != "deblur-raw":
            raise FrenetError(
                f"{path}: its scores are on {report['benchmark']}, and this figure's on deblur-raw"
            )
        macs = report["macs"] * (_PAPER_TILE / report["window"]) ** 2
        name = f"{path.stem} ({report['pairs']:,} pairs)"
        return Point(name, float(report["psnr"]), macs / 1e9, report["parameters"] / 1e6)
    except (ValueError, KeyError, TypeError, ZeroDivisionError):
        raise FrenetError(f"{path}: not a report of `frenet evaluate` on a model") from None


def _label(point: Point) -> str:
    """Measured points have long names and crowd together, so theirs take one line."""
    gap = "\n" if point in PUBLISHED else ", "
    return f"{literal(point.name)}{gap}{point.mega_parameters:.3g} M"
