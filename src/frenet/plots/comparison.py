"""Crops of several methods' results, over maps of their errors: as in Figures 2 and 3."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from frenet.datasets import Pair, planes_of, read_frame
from frenet.errors import FrenetError
from frenet.evaluation.alignment import align
from frenet.evaluation.methods import Method, blurred_input
from frenet.evaluation.pictures import to_picture
from frenet.evaluation.protocols import PROTOCOLS
from frenet.frame import Planes
from frenet.plots.saving import literal
from frenet.plots.windows import busiest_corner


def plot_comparison(
    pair: Pair, methods: Mapping[str, Method], side: int, corner: tuple[int, int] | None = None
) -> Figure:
    """`side` and `corner` (top, left) are in sensor pixels. The default is where the input is worst."""
    truth = planes_of(pair, read_frame(pair, pair.sharp))
    results = {name: method(pair) for name, method in {"Blurred": blurred_input, **methods}.items()}
    scores = {name: PROTOCOLS[pair.dataset].score(result, truth) for name, result in results.items()}
    errors = {name: _error(pair, result, truth) for name, result in results.items()}
    cell = 2 if len(truth) == 4 else 1
    side = min(side // cell, *truth.shape[1:])
    top, left = (corner[0] // cell, corner[1] // cell) if corner else busiest_corner(errors["Blurred"], side)
    if not (0 <= top <= truth.shape[1] - side and 0 <= left <= truth.shape[2] - side):
        raise FrenetError(f"the crop lies outside {pair.sharp}")
    window = np.s_[top : top + side, left : left + side]

    figure = Figure(figsize=(2.6 * (len(results) + 1) + 0.8, 6), layout="constrained")
    figure.suptitle(literal(f"{pair.name}, with the whole image's PSNR and SSIM"))
    crops, maps = figure.subplots(2, len(results) + 1, subplot_kw={"xticks": [], "yticks": []})
    # One scale for all the maps, or they could not be compared.
    most = max(float(np.quantile(errors["Blurred"][window], 0.99)), 1e-4)
    for index, (name, result) in enumerate(results.items()):
        crops[index].imshow(to_picture(result, truth)[window], interpolation="nearest")
        title = f"{literal(name)}\n{scores[name].psnr:.2f} dB, {scores[name].ssim:.4f}"
        if index and np.array_equal(result, results["Blurred"]):
            title += ", left alone"
        crops[index].set_title(title, fontsize=10)
        shown = maps[index].imshow(errors[name][window], "magma", vmin=0, vmax=most, interpolation="nearest")
    sharp = to_picture(truth, truth)
    crops[-1].imshow(sharp[window], interpolation="nearest")
    crops[-1].set_title("Sharp", fontsize=10)
    maps[-1].imshow(sharp)
    maps[-1].add_patch(Rectangle((left - 0.5, top - 0.5), side, side, fill=False, color="red"))
    figure.colorbar(shown, ax=maps[0], location="left", label="Mean absolute error", shrink=0.85)
    return figure


def _error(pair: Pair, result: Planes, truth: Planes) -> Planes:
    if pair.dataset.startswith("realblur"):
        result, mask, _ = align(result.clip(0, 1), truth)
        return (np.abs(result - truth).mean(0) * mask).astype(np.float32)
    return np.abs(result - truth).mean(0).astype(np.float32)
