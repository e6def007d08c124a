"""The search for a frame's kernel with the learned estimator, from coarse to fine."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from frenet.blur.kernels import distance, point
from frenet.blur.operator import CENTRE, Uniform
from frenet.estimate.network import SIDE, WINDOW, Estimator
from frenet.estimate.turns import turned_round
from frenet.progress import Progress
from frenet.views.pyramid import Pyramid, Windows, snapped

_COARSEST = 1 / 12
"""At this scale the longest blur that is sought, 400 px, fits a kernel."""
_VISIBLE = 7
"""A blur of fewer taps is left to the next finer scale."""
Stages = tuple[tuple[int, int, range], ...]
_STAGES, _LAST = ((20, 4, range(1, 3)), (36, 6, range(3, 5))), ((36, 12, range(5, 11)),)
"""A blur that is found is drawn again at each of these: its length in taps, the windows, the rounds."""
_GIVEN = (20, 12, 32)
"""A blur of a given length is sought at the scales where it has so many taps."""
_FIRST_WINDOWS, _AT_ONCE = 3, 4
_APART = 0.025
"""The `distance` from which two kernels are rivals."""
_HAZE = 0.02
"""Taps below this share of the brightest are the network's doubt, not the camera's path."""


@dataclass(frozen=True, eq=False)
class Sketch:
    """One kernel for the whole frame."""

    kernel: Tensor
    scale: float
    """Taps to a sensor pixel."""
    taps: float
    """Its length."""

    def operator(self, scale: float = 1.0) -> Uniform:
        """In the pixels of a frame reduced by `scale`."""
        return Uniform.of(self.kernel, scale / self.scale)


def drawn(network: Estimator, windows: Windows, scale: float, kernel: Tensor, rounds: range) -> Sketch:
    """The kernel that all the windows share, refined from a first guess. Many windows take turns."""
    kernel, groups = kernel.to(windows.values.device)[None], max(len(windows.values) // _AT_ONCE, 1)
    for index in rounds:
        some = windows.values[index % groups :: groups]
        shares = kernel.new_full((1, len(some)), 1 / len(some))
        answer = turned_round(network, some, kernel.expand(len(some), -1, -1), shares, kernel, index)
        kernel = answer.kernels
    kernel = (kernel - _HAZE * kernel.max()).clamp(min=0).cpu()
    taps = max(float(Uniform.of(kernel[0]).extents(CENTRE)[0]), 0.8 * (float(answer.log_length.exp()) - 2))
    return Sketch(kernel[0], scale, taps)


def _closer(network: Estimator, pyramid: Pyramid, sketch: Sketch, stages: Stages) -> Sketch:
    for taps, count, rounds in stages:
        scale = max(snapped(sketch.scale * min(taps / max(sketch.taps, 1), 3)), sketch.scale)
        guess = sketch.operator(scale).kernels(CENTRE, SIDE)[0]
        sketch = drawn(network, pyramid.windows(scale, WINDOW, count), scale, guess, rounds)
    return sketch


def settled(network: Estimator, pyramid: Pyramid, sketch: Sketch) -> Sketch:
    """The further rounds that only the chosen sketch is worth."""
    return _closer(network, pyramid, sketch, _LAST)


def rivals(network: Estimator, pyramid: Pyramid, sketch: Sketch) -> list[Sketch]:
    """What other starts lead to, if the first of them does not lead back to a settled sketch.

    A kernel and its half turn pass the same power, so rounds often settle on a path with a part back to
    front. The first start is the mean of the two, which keeps the outline and takes no side.
    """
    scale, windows = sketch.scale, pyramid.windows(sketch.scale, WINDOW, _LAST[0][1])
    kernel = sketch.operator(scale).kernels(CENTRE, SIDE + 1)[0]
    first = drawn(network, windows, scale, (kernel + kernel.flip(0, 1))[:SIDE, :SIDE] / 2, range(5, 9))
    if distance(first.kernel, sketch.kernel) < _APART:
        return []
    return [first, drawn(network, windows, scale, point(SIDE), range(5, 10))]


def from_trail(network: Estimator, pyramid: Pyramid, trail: Uniform) -> Sketch:
    """What it makes of a guess in sensor pixels."""
    (taps, count, rounds), length = _STAGES[-1], float(trail.extents(CENTRE)[0])
    scale = snapped(max(taps / max(length, 1), SIDE / min(pyramid.size)))
    guess = trail.scaled(scale).kernels(CENTRE, SIDE)[0]
    return drawn(network, pyramid.windows(scale, WINDOW, count), scale, guess, rounds)


def _scales(shorter: int, length: float | None) -> list[float]:
    if length is not None:
        return sorted({min(max(taps / length, SIDE / shorter), 1) for taps in _GIVEN})
    coarsest = min(max(WINDOW / shorter, _COARSEST), 1)
    steps = math.ceil(-math.log2(coarsest) - 0.1)
    return [coarsest ** (1 - step / steps) for step in range(steps)] + [1.0]


def sketches(
    network: Estimator, pyramid: Pyramid, length: float | None, progress: Progress
) -> Iterator[Sketch]:
    """What a fresh start finds at each scale, from the coarsest on. The finest gives one, blurred or not."""
    scales = _scales(min(pyramid.size), length)
    for index, scale in enumerate(scales):
        progress(index / len(scales))
        sketch = drawn(network, pyramid.windows(scale, WINDOW, _FIRST_WINDOWS), scale, point(SIDE), range(1))
        if sketch.taps >= (_VISIBLE if scale < scales[-1] else 2):
            yield _closer(network, pyramid, sketch, _STAGES)
        elif scale == scales[-1]:
            yield sketch
