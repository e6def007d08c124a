"""Whether the shake that was found is real. A deconvolution ruins a sharp photo, so doubt leaves it alone."""

import torch
from torch import Tensor

from frenet.blur.shake import Shake
from frenet.encoding import Encoding
from frenet.errors import FrenetError
from frenet.estimate.polish.poses import Fit
from frenet.estimate.polish.regions import Pyramid
from frenet.guide.blur import Blur, Verdict
from frenet.guide.descents import POINTLIKE
from frenet.guide.search import implausibility, search
from frenet.guide.subject import sharp_share
from frenet.guide.trial import trial
from frenet.progress import Progress

LONGEST_BLUR = 400
SMALLEST_FRAME = 96
"""A frame with a shorter side holds too little evidence, and is left alone."""

_SHORTEST_BLUR = 2.8
_DOUBTFUL, _ENOUGH, _CERTAIN = 0.065, 0.09, 0.14
"""Evidence below the first is none. From the second to the third, correction grows from 70% to full."""
_STEEPEST = 0.25
"""The trial of a real shake is seldom steeper."""
_STRAY_SHARP = 0.015
"""The share of a shaken frame that can look sharp by chance."""


def _steady(fit: Fit, softness: float) -> Tensor:
    """Each region's misfit with no shake, through a lens of this Gaussian softness."""
    taps = torch.arange(-round(3 * softness), round(3 * softness) + 1.0)
    poses = torch.cartesian_prod(taps, taps, taps.new_zeros(1))
    lens = Shake(poses, (poses.square().sum(1) / (-2 * softness**2)).softmax(0))
    return Fit(fit.likelihood, fit.places, lens, rolls=False).settle(4)


def _evidence(fit: Fit) -> float:
    """How much better the shake explains the regions than a steady camera does, the worst ones most of all.

    A region that defocus explains as well is no evidence, and one that is plainly sharp is evidence against.
    """
    point, crisp, soft, softer = (_steady(fit, softness) - fit.misfits for softness in (0.1, 0.6, 1.1, 1.8))
    gains = point.minimum(crisp).minimum(soft.minimum(softer).clamp(min=0))
    evidence = float(0.4 * gains.median() + 0.4 * gains.quantile(0.15) + 0.2 * gains.min())
    if fit.length > 6:  # A tight loop looks like defocus, but where nothing is sharp it is worth correcting.
        evidence += 0.3 * max(0, float(point.min()) - 0.3)
    if fit.length > 10:  # A point with a faint tail is more often a pattern in the scene.
        evidence *= min(1, (0.85 - fit.core) / 0.35)
    ringing, steepness = trial(fit)
    # A kernel that is half a point should hardly ring. If it does, it mixes a sharp subject with streaks.
    evidence -= 0.5 * max(0, ringing - (0.2 if fit.core < 0.48 else 0.08))
    # Print is steep when rightly restored, but then it does not ring.
    return evidence - 10 * ringing * max(0, steepness - _STEEPEST)


@torch.no_grad()
def measure(
    planes: Tensor,
    encoding: Encoding,
    device: torch.device,
    blur_size: float | None = None,
    force: bool = False,
    progress: Progress = lambda done: None,
) -> Blur:
    """The blur in a frame's planes. Giving its size, like `force`, says that the frame is to be corrected."""
    if blur_size is not None and not 1 <= blur_size <= LONGEST_BLUR:
        raise FrenetError(f"the blur size must be from 1 to {LONGEST_BLUR} pixels, not {blur_size}")
    size = planes.shape[1] * encoding.cell, planes.shape[2] * encoding.cell
    if min(size) < SMALLEST_FRAME:
        return Blur("doubtful", 0.0, 0.0, 0.0, Shake.still(), size, trust=0.0)
    pyramid = Pyramid(planes, encoding, device)
    fit, level = search(pyramid, blur_size, progress)
    shake, (lengths, directions) = fit.shake.scaled(2**level), fit.shake.extents(fit.places)
    middle = int(lengths.argsort()[len(lengths) // 2])
    length, direction = float(lengths[middle]) * 2**level, float(directions[middle])

    evidence = 0.0
    if length > _SHORTEST_BLUR and fit.core < POINTLIKE:
        spared = max(0, sharp_share(pyramid, shake, length, direction) - _STRAY_SHARP)
        evidence = max(_evidence(fit) - implausibility(length, min(size)) - 4 * spared, 0)
    verdict: Verdict = "shaken" if evidence >= _ENOUGH else "doubtful" if evidence >= _DOUBTFUL else "sharp"
    trust = min(1, 0.7 + 0.3 * (evidence - _ENOUGH) / (_CERTAIN - _ENOUGH)) if verdict == "shaken" else 0.0
    if force or blur_size is not None:
        verdict, trust = "shaken", 1.0
    progress(1)
    confidence = evidence**2 / (evidence**2 + _ENOUGH**2)
    if verdict == "sharp":
        return Blur(verdict, 0.0, 0.0, confidence, Shake.still(), size, trust)
    return Blur(verdict, length, direction, confidence, shake, size, trust)
