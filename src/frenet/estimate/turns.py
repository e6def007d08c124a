"""One round of the estimator, on a photo that is mirrored or turned in another way each time.

Rounds in one orientation soon settle on that orientation's mistakes. These go on gaining for about ten.
"""

from torch import Tensor

from frenet.blur.kernels import recentred
from frenet.estimate.network import Answer, Estimator, Moments
from frenet.threads import in_parts

_TURNS = (0, 3, 5, 6, 1, 7, 2, 4)
"""The symmetries of a square. Bits say: mirror the columns, mirror the rows, then transpose."""


def turned_round(
    network: Estimator, windows: Tensor, guesses: Tensor, shares: Tensor, kernels: Tensor, index: int
) -> Answer:
    """Recentred kernels for G pools, from the windows, a guess for each, their G×B shares, and G guesses."""
    turn = _TURNS[index % len(_TURNS)]
    axes = [axis for axis, bit in ((-1, 1), (-2, 2)) if turn & bit]

    def transposed(planes: Tensor) -> Tensor:
        return planes.mT.contiguous() if turn & 4 else planes

    def mirrored(taps: Tensor) -> Tensor:
        return taps.flip(axes).roll([1] * len(axes), axes) if axes else taps  # An even side keeps its centre.

    def drawn(last: Tensor, *pooled: Tensor) -> Answer:
        return network(Moments(*pooled), last)

    moments = Moments(
        *in_parts(network.moments, transposed(windows.flip(axes)), transposed(mirrored(guesses)))
    )
    answer = Answer(*in_parts(drawn, transposed(mirrored(kernels)), *moments.pooled(shares)))
    return answer._replace(kernels=recentred(mirrored(transposed(answer.kernels))))
