"""A frame at half its size, for a blur that has left nothing finer, and the way back."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from frenet.encoding import Encoding
from frenet.frame import Window
from frenet.progress import Progress
from frenet.solve.blocks import part_of
from frenet.solve.regions import Placed, cut
from frenet.solve.solver import Network, Solver
from frenet.threads import streamed

_STRIP, _RIM = 128, 8
_CRISPING = 0.3
"""An unsharp mask that makes up for the softness of halving and enlarging."""
_KEPT = 0.03
"""Where the solver changed a picture by less than this, its finest detail and grain are kept."""


def at_half_size(solver: Solver, window: Window, network: Network, progress: Progress) -> Tensor:
    """As `solver.in_passes`, with a network for three colours."""
    (operator, size, corner), encoding, cell = solver.blur, solver.encoding, solver.encoding.cell

    def photo(block: Window) -> Tensor:
        return cut(solver.planes, block, cell)[0]

    rows, columns = ((length * cell + 1) // 2 * 2 for length in solver.planes.shape[1:])
    small = _in_strips((0, 0, rows, columns), 2, lambda strip: _halved(photo(strip), encoding))
    placed = Placed(operator.scaled(0.5), (size[0] // 2, size[1] // 2), (corner[0] // 2, corner[1] // 2))
    top, left = (start // 4 * 2 for start in window[:2])
    height, width = ((window[axis] + window[axis + 2] + 3) // 4 * 2 for axis in (0, 1))
    inner = top, left, height - top, width - left
    result = Solver(small, _halved_encoding(encoding), placed).in_passes(inner, network, False, progress)
    del small

    def enlarged(strip: Window) -> Tensor:
        around = strip[0] - _RIM, strip[1] - _RIM, strip[2] + 2 * _RIM, strip[3] + 2 * _RIM
        part = cut(result, (around[0] - 2 * top, around[1] - 2 * left, *around[2:]), 2)[0]
        planes = part_of(_doubled(part, photo(around), encoding), strip, around, cell)
        return planes.minimum(encoding.levels(planes))

    return _in_strips(window, cell, enlarged)


def _in_strips(window: Window, cell: int, work: Callable[[Window], Tensor]) -> Tensor:
    """Planes with a value for each `cell`² of an even window."""
    top, left, height, width = window
    strips = [(top + y, left, min(_STRIP, height - y), width) for y in range(0, height, _STRIP)]
    with streamed(work, strips, torch.device("cpu")) as results:
        for strip, planes in zip(strips, results, strict=True):
            if strip[0] == top:
                total = planes.new_empty(len(planes), height // cell, width // cell)
            part_of(total, strip, window, cell).copy_(planes)
    return total


def merged(planes: Tensor) -> Tensor:
    """...×4×h×w planes of a mosaic as three colours. Red and blue stay where the sensor has them."""
    red, first, second, blue = planes.unbind(-3)
    return torch.stack([red, (first + second) / 2, blue], -3)


def _halved_encoding(encoding: Encoding) -> Encoding:
    if encoding.kind != "bayer":
        return encoding
    (red, green, _, blue), clip = tuple(encoding.gains) * (4 // len(encoding.gains)), encoding.clip
    clip = (clip[0], min(clip[1:3]), clip[3]) if len(clip) == 4 else clip
    return replace(encoding, kind="linear", gains=(float(red), float(green), float(blue)), clip=clip)


def _halved(planes: Tensor, encoding: Encoding) -> Tensor:
    """Of an even window."""
    if encoding.kind == "bayer":
        return merged(planes)
    rows = encoding.light(planes).unflatten(1, (-1, 2)).sum(2)
    return encoding.planes((rows[..., ::2] + rows[..., 1::2]) / 4)


def _doubled(result: Tensor, planes: Tensor, encoding: Encoding) -> Tensor:
    """The `result` for `_halved(planes)`, as planes like those."""
    if encoding.kind == "bayer":
        red, green, blue = result
        down, across = torch.gradient(green)
        step = (across - down).mul_(green < 0.985 * min(encoding.clip)) / 4  # To each green's own place.
        return torch.stack([red, green + step, green - step, blue])
    before = _halved(planes, encoding)
    change = functional.avg_pool2d((result - before).square_().mean(0, keepdim=True), 5, 1, 2)
    kept = change.div_(-(_KEPT**2)).exp_()
    coarse = result - kept * before
    around = functional.avg_pool2d(coarse, 3, 1, 1, count_include_pad=False)
    both = torch.cat([coarse.lerp(around, -_CRISPING), kept])[None].contiguous(
        memory_format=torch.channels_last
    )
    both = functional.interpolate(both, scale_factor=2, mode="bicubic", antialias=True)[0]
    return both[:-1].addcmul_(both[-1:], planes)
