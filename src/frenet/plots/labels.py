"""Labels for the circles of a scatter plot, placed so that they cover neither each other nor a circle."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.transforms import Bbox

_GAP = 2
"""In points."""
_DISTANCES = range(0, 160, 8)
_DIRECTIONS = (90, 270, 0, 180, 45, 135, 315, 225, *range(15, 360, 30))
"""In degrees, the most readable first."""


class Circle(NamedTuple):
    label: str
    place: tuple[float, float]
    area: float
    """The square of its diameter in points, as `scatter` takes it."""


def label_circles(axes: Axes, circles: Sequence[Circle]) -> None:
    """Call last: it fixes the figure's layout. A label that has to stand off gets a line to its circle."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    scale, frame = figure.dpi / 72, axes.get_window_extent()
    centres = [axes.transData.transform(circle.place) for circle in circles]
    radii = [scale * circle.area**0.5 / 2 for circle in circles]
    labels: list[Bbox] = []
    leaders: list[Path] = []
    discs = [_box(x, y, radius, radius) for (x, y), radius in zip(centres, radii, strict=True)]
    for circle, (x, y), radius in zip(circles, centres, radii, strict=True):
        text = axes.annotate(
            circle.label,
            circle.place,
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=8,
        )
        across, up = (length / 2 + _GAP * scale for length in text.get_window_extent().size)
        options = []
        for distance, angle in product(_DISTANCES, map(math.radians, _DIRECTIONS)):
            cos, sin, reach = math.cos(angle), math.sin(angle), radius + distance * scale + 1
            along = min((reach + across) / max(abs(cos), 1e-9), (reach + up) / max(abs(sin), 1e-9))
            box = _box(x + along * cos, y + along * sin, across, up)
            overlaps = box.count_overlaps(discs + labels) + (
                not all(frame.contains(*p) for p in box.corners())
            )
            end = min(max(x, box.x0), box.x1), min(max(y, box.y0), box.y1)
            leader = Path([(x, y), end if end[0] == x else (end[0], box.y0 + up)]) if distance else None
            crossings = sum(line.intersects_bbox(box, filled=False) for line in leaders)
            crossings += sum(leader.intersects_bbox(other, filled=False) for other in labels) if leader else 0
            options.append(((overlaps, crossings), box, leader))
            if not overlaps and not crossings:
                break
        _, box, leader = min(options, key=lambda option: option[0])
        labels.append(box)
        text.set_position(((box.x0 + across - x) / scale, (box.y0 + up - y) / scale))
        if leader:
            leaders.append(leader)
            ends = axes.transData.inverted().transform(leader.vertices)
            axes.plot(*ends.T, color="0.5", linewidth=0.5, scalex=False, scaley=False, zorder=0.9)


def _box(x: float, y: float, across: float, up: float) -> Bbox:
    return Bbox.from_extents(x - across, y - up, x + across, y + up)
