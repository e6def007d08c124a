"""Figure B.1: spectra before and after AFPM, the block's output and the generated kernels, by stage."""

from dataclasses import dataclass

import numpy as np
import torch
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from torch import Tensor, nn

from frenet.errors import FrenetError
from frenet.frame import Planes
from frenet.network import AFPM, FrEBlock, FrENet, config_of
from frenet.network.block import modulated
from frenet.plots.windows import busiest_corner

_KERNELS = 4


@dataclass(frozen=True)
class BlockView:
    """Maps are root mean squares over channels."""

    before: Planes
    after: Planes
    output: Planes
    kernels: list[Planes]
    """Along the diagonal, from the corner's high frequencies to the centre."""


@torch.no_grad()
def view_stages(network: FrENet, tile: Tensor) -> dict[str, BlockView]:
    """The last block of each stage, as one tile passes. Stages are numbered by scale, as in the paper."""
    stages: dict[str, nn.Module] = {f"Encoder {n}": stage for n, stage in enumerate(network.encoders, 1)}
    stages["Bottleneck"] = network.bottleneck
    stages |= {f"Decoder {len(network.decoders) - n}": stage for n, stage in enumerate(network.decoders)}
    blocks = {name: block for name, stage in stages.items() for block in list(stage.children())[-1:]}
    if not blocks or not all(isinstance(b, FrEBlock) and b.facm.afpm is not None for b in blocks.values()):
        raise FrenetError("this network has no AFPM to show")
    seen = {}

    def remember(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        seen[module] = inputs[0], output

    afpms = {name: block.get_submodule("facm.afpm") for name, block in blocks.items()}
    hooks = [module.register_forward_hook(remember) for module in (*blocks.values(), *afpms.values())]
    try:
        network(tile[None])
    finally:
        for hook in hooks:
            hook.remove()
    views = {}
    for name, afpm in afpms.items():
        (f, _), (output, _) = seen[afpm], seen[blocks[name]][1]
        kernels = []
        if isinstance(afpm, AFPM) and not afpm.average_pooling:
            grid = afpm.generate()[0]
            kernels = [grid[index, index].numpy() for index in range(min((len(grid) + 1) // 2, _KERNELS))]
        views[name] = BlockView(_rms(f), _rms(modulated(afpm, f)), _rms(output), kernels)
    return views


def plot_spectra(network: FrENet, inputs: Planes) -> Figure:
    """`inputs` are the planes that the network takes, of any size. The tile with most detail is shown."""
    config = config_of(network) or network.config
    side = config.tile
    inputs = np.pad(inputs, [(0, 0), *((0, max(side - length, 0)) for length in inputs.shape[1:])], "reflect")
    top, left = busiest_corner(np.hypot(*np.gradient(inputs[: config.channels].mean(0))), side)
    views = view_stages(network, torch.from_numpy(inputs[:, top : top + side, left : left + side].copy()))
    count = max(len(view.kernels) for view in views.values())
    figure = Figure(figsize=(6 + 1.2 * count, 1.7 * len(views) + 0.6), layout="constrained")
    figure.supxlabel("Deeper colours are higher values. Spectra are on a logarithmic scale.", fontsize=9)
    ratios = [1.0] * 3 + [0.6] * count
    rows = figure.subplots(
        len(views), 3 + count, squeeze=False, width_ratios=ratios, subplot_kw={"xticks": [], "yticks": []}
    )
    for axes, title in zip(rows[0], ("$f_{processed}$", "AFPM($f_{processed}$)", "$f_{out}$"), strict=False):
        axes.set_title(title)
    for row, (name, view) in zip(rows, views.items(), strict=True):
        row[0].set_ylabel(name)
        for axes, spectrum in zip(row, (view.before, view.after), strict=False):
            axes.imshow(spectrum + 1e-12, "Blues", LogNorm(), interpolation="nearest")
        row[2].imshow(view.output, "Blues", vmax=np.quantile(view.output, 0.98), interpolation="nearest")
        for index, (axes, kernel) in enumerate(zip(row[3:], view.kernels, strict=False)):
            axes.imshow(kernel, "Oranges", vmin=np.min(view.kernels), vmax=np.max(view.kernels))
            axes.set_xlabel(f"$w_{{{index},{index}}}$")
        for axes in row[3 + len(view.kernels) :]:
            axes.set_axis_off()
    return figure


def _rms(maps: Tensor) -> Planes:
    return maps[0].square().mean(0).sqrt().numpy()
