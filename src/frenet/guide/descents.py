"""The rival ways of going down one level. Each ends in the right minimum about half the time, by chance."""

from dataclasses import dataclass
from typing import Literal

from frenet.estimate.polish.likelihood import Outlook
from frenet.estimate.polish.poses import Fit
from frenet.estimate.polish.reshaping import evened, gathered

POINTLIKE = 0.8
"""A kernel with this much of its light in 3×3 pixels holds no shake."""

_PLAIN = (Outlook(kept=0.625), Outlook())
_LOOSE = (Outlook(kept=0.625, floor=0.01), Outlook(floor=0.01))
_BOLD = tuple(Outlook(kept=kept, floor=0.003, stiffness=4, sparsity=0.9) for kept in (0.5, 0.625))
"""These leave more to the kernel, so they find long shake that the others take for a point with a tail."""


@dataclass(frozen=True, eq=False)
class Temper:
    start: Literal["own", "evened", "reversed", "fresh"]
    """Its own result at the level before, as it is or evened out; the best one back to front; or no blur."""
    pace: float
    thinning: float
    outlooks: tuple[Outlook, ...]
    """One for each descent. The first reads few frequencies beyond those of the level before."""
    wary: bool = False
    """Whether to lean harder on the prior where pixels are few. That is safer, but can miss a long tail."""
    gathers: bool = False
    """Whether the cloud is evened out and gathered into a path after each descent."""

    def descend(self, fit: Fit, scarcity: float, steps: int, may_stop: bool) -> bool:
        """Whether it stopped early, on finding no blur."""
        thinning = self.thinning * (scarcity if self.wary else 1)
        for outlook in self.outlooks:
            fit.descend(self.pace, thinning, outlook, steps)
            if self.gathers:
                fit.shake = gathered(evened(fit.shake))
        if may_stop and fit.core > POINTLIKE:
            return True
        fit.descend(1, 2.5 * thinning if self.wary else min(2.5 * thinning, 1))
        return False


TEMPERS = (
    Temper("own", 2.0, 0.4, _PLAIN, wary=True),
    Temper("evened", 1.3, 0.4, _BOLD, gathers=True),
    Temper("evened", 1.2, 0.15, _LOOSE),
    Temper("own", 1.3, 1.2, _BOLD),
    Temper("reversed", 1.4, 0.3, _LOOSE),
    Temper("fresh", 1.4, 0.3, _LOOSE),
)
