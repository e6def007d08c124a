"""Training curves of one run or several."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from frenet.errors import FrenetError
from frenet.evaluation.run_log import read_log
from frenet.plots.saving import literal

_PANELS = {
    "loss": "Loss",
    "psnr": "Validation PSNR (dB)",
    "validation_loss": "Validation loss",
    "rate": "Learning rate",
    "samples_per_second": "Samples a second",
}


def plot_curves(runs: Sequence[Path], by_time: bool = False) -> Figure:
    logs = {run: read_log(run) for run in runs}
    for run, records in logs.items():
        if not any("rate" in record for record in records):
            raise FrenetError(f"{run}: no training step is logged there")
    keys = [key for key in _PANELS if any(key in record for records in logs.values() for record in records)]
    figure = Figure(figsize=(3.6 * len(keys), 3.6), layout="constrained")
    lines = {}
    for key, axes in zip(keys, figure.subplots(1, len(keys), sharex=True, squeeze=False)[0], strict=True):
        for index, (run, records) in enumerate(logs.items()):
            chosen = [record for record in records if key in record]
            x = [record["seconds"] / 60 if by_time else record["step"] for record in chosen]
            y = [record[key] for record in chosen]
            (lines[run],) = axes.plot(
                x, y, color=f"C{index}", linewidth=1.2, marker="." if len(x) < 30 else ""
            )
        if key == "loss" and axes.dataLim.ymax > 10 * axes.dataLim.ymin > 0:
            axes.set_yscale("log")
        elif key in ("rate", "samples_per_second"):
            axes.set_ylim(0, 1.1 * axes.dataLim.ymax)
        axes.set(title=_PANELS[key], xlabel="Minutes of training" if by_time else "Step")
        axes.locator_params("x", nbins=5)
        axes.grid(alpha=0.3)
    names = [literal(str(run)) for run in lines]
    figure.legend(list(lines.values()), names, loc="outside lower center", ncols=4, frameon=False)
    return figure
