"""The blur of a subject that fills part of a box: a straight smear, a missed focus, or else a free path."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from frenet.blur.operator import CENTRE, Operator, Uniform
from frenet.estimate.discs import likeliest_disc
from frenet.estimate.lines import likeliest_line
from frenet.estimate.polish.regions import Luminance
from frenet.estimate.trial import Trial, levels
from frenet.frame import Frame
from frenet.judge.ruling import Ruling
from frenet.judge.verdict import Blur, bears_out
from frenet.progress import Progress, stage

_MIDDLE = 0.6
"""The share of each side of a box that an ellipse within it, less a margin, is sure to fill."""
_SEEN = 0.01
"""The least support of a line that is believed. Sharp windows give less by chance."""
_TRUST, _BELIEVED = 4, 0.55
"""Background confuses the judge, so `zeros`, times the first, adds to the probability that a line is right.
The sum must reach the second."""
_CERTAIN = 0.06
"""A line whose `zeros` reach this needs no free path as a rival."""
_ENOUGH = 0.45
"""The share of a path's support with which a line beats it. A path's haze forgives the background in a
window, so it gets more support than even the true line, though it restores far worse."""


def middle_of(box: Frame, least: int) -> Frame:
    """What the networks read of a box, since they would take its sharp background for a steady camera."""
    height, width = (min(max(round(_MIDDLE * side), least), side) for side in box.size)
    return box.crop((box.size[0] - height) // 2, (box.size[1] - width) // 2, height, width)


def subject_blur(
    light: Luminance,
    judged: Callable[[Operator], Ruling],
    free: Callable[[Progress], Blur],
    blur_size: float | None,
    progress: Progress,
) -> Blur:
    """`light` is of the whole box. `judged` rules on its middle, and `free` measures that as a frame."""
    trials, fits = (
        [Trial.of_box(light, level) for level in levels(light)],
        partial(bears_out, given=blur_size),
    )
    smear = None
    if (line := likeliest_line(trials, fits)) and line.zeros > 0 and line.support > _SEEN:
        ruling = judged(line.operator())
        if ruling.useful + _TRUST * line.zeros >= _BELIEVED:
            smear = Blur("shaken", line.length, ruling.direction, ruling.useful, ruling.operator, light.size)
    progress(0.2)
    # A line as long as a disc is wide has its first zeros in much the same place.
    disc = likeliest_disc(trials, fits)
    if disc and disc.clear and (not smear or disc.lead_over(smear.operator) > 0):
        return Blur("defocused", 2 * disc.radius, 0.0, 0.0, disc.operator(), light.size)
    if line and smear and line.zeros >= _CERTAIN:
        return smear

    path = free(stage(progress, 0.4, 1))
    path = replace(path, operator=Uniform(path.operator.offsets(CENTRE)[0], path.operator.weights).centred())
    if line and smear:
        rival = line.trial.support(line.trial.kernels(path.operator)) * (path.finding == "shaken")
        if line.support >= _ENOUGH * rival:
            return smear
    # A soft middle with no disc to show for it is as likely a plain surface.
    return replace(path, finding="soft") if path.finding == "defocused" else path
