"""The blur of one whole frame: the estimator proposes blurs, and the judge chooses among them."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import torch

from frenet.blur.operator import CENTRE, PLACES, Operator
from frenet.blur.shake import Shake
from frenet.deblurrer.curves import encoding_of, with_gamma
from frenet.estimate.discs import Disc, could_be_disc, disc_near, likeliest_disc
from frenet.estimate.gamma import likeliest_gamma
from frenet.estimate.lamps import has_lamps
from frenet.estimate.network import Estimator
from frenet.estimate.polish import polished
from frenet.estimate.polish.regions import Luminance
from frenet.estimate.rotation import rotation, without_roll
from frenet.estimate.search import Sketch, from_trail, rivals, settled, sketches
from frenet.estimate.trails import commonest_trail
from frenet.estimate.trial import Trial, levels
from frenet.frame import Frame
from frenet.judge.network import Judge
from frenet.judge.ruling import Ruling, rule
from frenet.judge.verdict import Blur, bears_out
from frenet.progress import Progress, stage
from frenet.views.pyramid import Pyramid

SMALLEST_FRAME = 96
"""A frame with a shorter side holds too little evidence, and is left alone."""

_CONVINCED = 0.85
"""At this confidence no finer scale is searched."""
_POSSIBLE, _SHORTEST = 0.1, 2.0
"""A blur that is less likely than this to be a shake, or shorter in pixels, is not refined."""
_HEAD_STARTS = (0.0, 2.0, 5.0)
"""In dB, of a sketch, its rotation and that polished. Each is mostly the more exact, by detail that the
judge does not see. One that has strayed to another length gets none."""
_SPOILING = 0.015
"""The share of cells with lamps from which the likelihood spoils more kernels than it mends."""
_SHRUNK, _PROOF = 0.9, 0.5
"""Where no rotation fits, the likelihood prefers a part of the path. So a polish with less than this share of
the spread must promise so many more dB."""
_FREE = 0.2
"""A clear disc's head start, in the misfit's units, over a path that the judge has no confidence in.
A path is free to take any shape, so it always fits somewhat."""


@dataclass(frozen=True, eq=False)
class Inquiry:
    frame: Frame
    networks: tuple[Estimator, Judge]
    device: torch.device
    blur_size: float | None
    force: bool
    _rulings: dict[Operator, Ruling] = field(default_factory=dict)

    def blur(self, progress: Progress, exact: bool = True) -> Blur:
        blur = partial(Blur, size=self.frame.size, forced=self.force, given_length=self.blur_size)
        if min(self.frame.size) < SMALLEST_FRAME:
            return blur("small", 0.0, 0.0, 0.0, Shake.still())
        found = self._sketches(stage(progress, 0, 0.3))
        sketched = max(found, key=self._rank)
        best, gamma = sketched.among(found), None
        operator, sure = best.operator, best.confidence > _CONVINCED
        if sketched.length >= _SHORTEST and sketched.kinds["shaken"] > _POSSIBLE and (exact or not sure):
            shakes, gamma = self._refined(found[sketched], sketched.length, progress)
            operator = shakes[-1]
            if not (sure and bears_out(float(operator.extents(PLACES)[0].median()), sketched.length)):
                rulings = [self.judged(shake) for shake in shakes]
                operator = (chosen := self._as_one([sketched, *rulings])).operator
                best = best if sure else chosen.among([*found, *rulings])
        if best.finding != "shaken" and not self._ordered:
            # Noise can pass for detail at a fine scale, but what is blurred at any scale is blurred.
            best = max(best, *found, key=lambda ruling: ruling.blurred * (ruling.finding != "shaken"))
            operator = best.operator
        disc = self._missed_focus(best)
        progress(1)
        if disc:
            return blur("defocused", 2 * disc.radius, 0.0, 0.0, disc.operator())
        if best.finding == "sharp" and not self._ordered:
            return blur("sharp", 0.0, 0.0, best.confidence, Shake.still())
        lamps = has_lamps(self._pyramid, sketched.length)
        return blur(
            best.finding, best.length, best.direction, best.confidence, operator, gamma=gamma, lamps=lamps
        )

    @property
    def _ordered(self) -> bool:
        return self.force or self.blur_size is not None

    @cached_property
    def _pyramid(self) -> Pyramid:
        return Pyramid(self.frame, encoding_of(self.frame), self.device)

    @cached_property
    def _light(self) -> Luminance:
        return Luminance(torch.from_numpy(self.frame.planes()), encoding_of(self.frame), self.device)

    def judged(self, operator: Operator) -> Ruling:
        if operator not in self._rulings:
            estimator, judge = self.networks
            self._rulings[operator] = rule(judge, estimator, self._pyramid, operator)
        return self._rulings[operator]

    def _rank(self, ruling: Ruling, bonus: float = 0) -> tuple[bool, float]:
        return bears_out(ruling.length, self.blur_size), ruling.worth + bonus

    def _sketches(self, progress: Progress) -> dict[Ruling, Sketch]:
        found = {}
        for sketch in sketches(self.networks[0], self._pyramid, self.blur_size, progress):
            found[ruling := self.judged(sketch.operator())] = sketch
            if ruling.confidence > _CONVINCED and self._rank(ruling)[0]:
                break
        best = max(found, key=self._rank)
        if any(ruling.finding != "sharp" for ruling in found) and (trail := commonest_trail(self._pyramid)):
            length = float(trail.extents(CENTRE)[0])
            if best.confidence <= _CONVINCED or (length > best.length and not bears_out(length, best.length)):
                sketch = from_trail(self.networks[0], self._pyramid, trail)
                if self._rank(ruling := self.judged(sketch.operator())) > self._rank(best):
                    return {best: found[best], ruling: sketch}
        return found

    def _refined(self, sketch: Sketch, length: float, progress: Progress) -> tuple[list[Shake], float | None]:
        """Its rotation and, unless that spoils it, its polish; and the gamma that they show."""
        estimator, pyramid = self.networks[0], self._pyramid
        progress(0.3)
        shake = rotation(estimator, pyramid, sketch := settled(estimator, pyramid, sketch))
        others = [without_roll(rival) for rival in rivals(estimator, pyramid, sketch)]
        progress(0.6)
        if (lamps := has_lamps(pyramid, length, _SPOILING)) and not others:
            return [shake], None
        light = self._light
        gamma = likeliest_gamma(light, shake, length) if light.encoding.kind == "srgb" and not lamps else None
        if gamma:
            light = Luminance(light.planes, with_gamma(light.encoding, gamma), self.device)
        exact = polished(light, shake, length, others)
        progress(0.9)
        shrunk = exact.spread(PLACES) < _SHRUNK * shake.spread(PLACES)
        if (lamps or shrunk) and self.judged(exact).worth < self.judged(shake).worth + _PROOF * shrunk:
            return [shake], None
        return [shake, exact], gamma

    def _as_one(self, rulings: list[Ruling]) -> Ruling:
        """Of one path, drawn more and more exactly. The judge says if it is right, from any drawing."""
        starts = {
            ruling: start * bears_out(ruling.length, rulings[0].length)
            for ruling, start in zip(rulings, _HEAD_STARTS, strict=False)
        }
        exact = max(starts, key=lambda ruling: self._rank(ruling, starts[ruling]))
        surest = max(rulings, key=self._rank)
        return replace(surest, operator=exact.operator, length=exact.length, direction=exact.direction)

    def _missed_focus(self, path: Ruling) -> Disc | None:
        """A disc that explains the frame's most detailed parts better than the path does."""
        round_path = could_be_disc(path.operator, path.length)
        if self._ordered and (round_path or path.finding != "shaken"):
            trials = (Trial.of_frame(self._light, level) for level in levels(self._light))
            disc = likeliest_disc(trials, partial(bears_out, given=self.blur_size))
        elif round_path and path.finding not in ("sharp", "streaked"):
            disc = disc_near(self._light, path.length)
        else:
            return None
        wins = disc and disc.clear and disc.lead_over(path.operator) + _FREE * (1 - path.confidence) > 0
        return disc if wins else None
