"""The estimator proposes blurs, and the judge chooses among them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import torch

from frenet import weights
from frenet.blur.shake import Shake
from frenet.deblurrer.curves import encoding_of, with_gamma
from frenet.deblurrer.regions import checked
from frenet.deblurrer.subject import middle_of, subject_blur
from frenet.engine import choose_device, choose_precision
from frenet.estimate.discs import Disc, could_be_disc, disc_near, likeliest_disc
from frenet.estimate.gamma import likeliest_gamma
from frenet.estimate.lamps import has_lamps
from frenet.estimate.network import Estimator
from frenet.estimate.polish import polished
from frenet.estimate.polish.regions import Luminance
from frenet.estimate.rotation import rotation
from frenet.estimate.search import Sketch, settled, sketches
from frenet.estimate.trial import Trial, levels
from frenet.frame import Frame, Window
from frenet.judge.network import Judge
from frenet.judge.ruling import Ruling, rule
from frenet.judge.verdict import Blur, bears_out
from frenet.limits import check_blur_size
from frenet.progress import Progress, stage
from frenet.views.pyramid import Pyramid

SMALLEST_FRAME = 96
"""A frame with a shorter side holds too little evidence, and is left alone."""

_CONVINCED = 0.85
"""At this confidence no finer scale is searched."""
_POSSIBLE, _SHORTEST = 0.1, 2.0
"""A blur that is less likely than this to be a shake, or shorter in pixels, is not refined."""
_ROTATION, _POLISH = 2.0, 5.0
"""In dB: the head starts of these refinements, which are mostly the more exact by detail that the judge
does not see."""
_SPOILING = 0.015
"""The share of cells with lamps from which the likelihood spoils more kernels than it mends."""
_FREE = 0.2
"""A clear disc's head start, in the misfit's units, over a path that the judge has no confidence in.
A path is free to take any shape, so it always fits somewhat."""


def guide_device(device: torch.device) -> torch.device:
    """The guide works in complex numbers, which MPS supports only in part."""
    return device if device.type == "cuda" else torch.device("cpu")


@cache
def _networks(device: torch.device, precision: str) -> tuple[Estimator, Judge]:
    estimator, judge = weights.load_part(Estimator(), "estimator"), weights.load_part(Judge(), "judge")
    for layers in (estimator.edges, estimator.drawing, judge.near, judge.far):
        layers.to(getattr(torch, precision))
    return estimator.to(device), judge.to(device)


@torch.no_grad()
def measure_blur(
    frame: Frame,
    *,
    region: Window | None = None,
    blur_size: float | None = None,
    force: bool = False,
    exact: bool = True,
    device: str | None = None,
    precision: str | None = None,
    progress: Progress | None = None,
) -> Blur:
    """Measure the blur of a frame, or of its `region` (top, left, height, width).

    `force`, or a rough `blur_size`, has it corrected whatever is found. Without `exact`, the verdict and
    its figures are the same and often come far sooner, but the kernel may be too rough to restore with.
    """
    check_blur_size(blur_size)
    encoding, place, report = encoding_of(frame), guide_device(choose_device(device)), stage(progress, 0, 1)
    estimator, judge = networks = _networks(place, choose_precision(precision or "float32", place))
    if region is None:
        return replace(_measure(frame, networks, place, blur_size, force, exact, report), corner=frame.corner)

    box = frame.crop(*(region := checked(frame, region)))
    middle = middle_of(box, SMALLEST_FRAME)
    blur = subject_blur(
        Luminance(torch.from_numpy(box.planes()), encoding, place),
        partial(rule, judge, estimator, Pyramid(middle, encoding, place)),
        partial(_measure, middle, networks, place, blur_size, force, True),
        blur_size,
        report,
    )
    report(1)
    return replace(
        blur, size=frame.size, corner=frame.corner, forced=force, given_length=blur_size, region=region
    )


def _measure(
    frame: Frame,
    networks: tuple[Estimator, Judge],
    device: torch.device,
    blur_size: float | None,
    force: bool,
    exact: bool,
    progress: Progress,
) -> Blur:
    blur, encoding = partial(Blur, size=frame.size, forced=force, given_length=blur_size), encoding_of(frame)
    if min(frame.size) < SMALLEST_FRAME:
        return blur("small", 0.0, 0.0, 0.0, Shake.still())
    (estimator, judge), pyramid = networks, Pyramid(frame, encoding, device)
    judged, ordered = partial(rule, judge, estimator, pyramid), force or blur_size is not None
    luminance = cache(lambda gamma=None: Luminance(planes(), with_gamma(encoding, gamma), device))
    planes = cache(lambda: torch.from_numpy(frame.planes()))

    def rank(ruling: Ruling, bonus: float = 0) -> tuple[bool, float]:
        return bears_out(ruling.length, blur_size), ruling.worth + bonus

    found: dict[Ruling, Sketch] = {}
    for sketch in sketches(estimator, pyramid, blur_size, stage(progress, 0, 0.3)):
        found[ruling := judged(sketch.operator())] = sketch
        if ruling.confidence > _CONVINCED and rank(ruling)[0]:
            break
    best, rulings = max(found, key=rank), list(found)
    sure = best.among(rulings).confidence > _CONVINCED
    operator, gamma, lamps = best.operator, None, partial(has_lamps, pyramid, best.length)
    if best.length >= _SHORTEST and best.kinds["shaken"] > _POSSIBLE and (exact or not sure):
        progress(0.3)
        operator = shake = rotation(estimator, pyramid, settled(estimator, pyramid, found[best]))
        progress(0.6)
        if not lamps(_SPOILING):
            gamma = likeliest_gamma(luminance(), shake, best.length) if encoding.kind == "srgb" else None
            operator = polished(luminance(gamma) if gamma else luminance(), shake, best.length)
        progress(0.9)
        if not sure:
            # They are one path, drawn more and more exactly: the judge says if it is right, from any of them.
            starts = {best: 0.0, judged(shake): _ROTATION}
            starts |= {} if operator is shake else {judged(operator): _POLISH}
            rulings += list(starts)[1:]
            chosen = max(starts, key=lambda ruling: rank(ruling, starts[ruling]))
            best = replace(
                max(starts, key=rank),
                operator=chosen.operator,
                length=chosen.length,
                direction=chosen.direction,
            )
            operator = chosen.operator

    best = best.among(rulings)
    if best.finding != "shaken" and not ordered:
        # Noise can pass for detail at a fine scale, but what is blurred at any scale is blurred.
        best = max(best, *found, key=lambda ruling: ruling.blurred * (ruling.finding != "shaken"))
        operator = best.operator
    disc = _missed_focus(luminance, best, ordered, blur_size)
    progress(1)
    if disc:
        return blur("defocused", 2 * disc.radius, 0.0, 0.0, disc.operator())
    if best.finding == "sharp" and not ordered:
        return blur("sharp", 0.0, 0.0, best.confidence, Shake.still())
    return blur(
        best.finding, best.length, best.direction, best.confidence, operator, gamma=gamma, lamps=lamps()
    )


def _missed_focus(
    luminance: Callable[[], Luminance], path: Ruling, ordered: bool, blur_size: float | None
) -> Disc | None:
    """A disc that explains the frame's most detailed parts better than the path does."""
    round_path = could_be_disc(path.operator, path.length)
    if ordered and (round_path or path.finding != "shaken"):
        trials = (Trial.of_frame(luminance(), level) for level in levels(luminance()))
        disc = likeliest_disc(trials, partial(bears_out, given=blur_size))
    elif round_path and path.finding not in ("sharp", "streaked"):
        disc = disc_near(luminance(), path.length)
    else:
        return None
    wins = disc and disc.clear and disc.lead_over(path.operator) + _FREE * (1 - path.confidence) > 0
    return disc if wins else None
