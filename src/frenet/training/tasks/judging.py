"""The judge's loss."""

from torch import Tensor, nn
from torch.nn import functional

from frenet.judge.network import KINDS, USEFUL, Judge, Opinion

_COMPANY: dict[str, list[tuple[str, ...]]] = {
    "sharp": [("sharp",), ("shaken",), ("sharp", "defocused"), ("shaken",)],
    "streaked": [("shaken",), ("shaken", "streaked")],
    **{kind: [(kind,)] for kind in ("shaken", "defocused", "enlarged")},
}
"""For a window of each kind, the sets of kinds that the rest of its frame may have."""


def _loss(opinion: Opinion, kinds: Tensor, gain: Tensor) -> Tensor:
    gain, shaken = gain.expand_as(opinion.gain), kinds == KINDS.index("shaken")
    useful = functional.binary_cross_entropy_with_logits(
        opinion.useful, (gain > USEFUL).float(), reduction="none"
    )
    missed = functional.smooth_l1_loss(opinion.gain, gain, reduction="none")
    kind = functional.cross_entropy(opinion.kinds, kinds, ignore_index=-1, reduction="none")
    return (kind + shaken * (useful + 0.4 * missed)).mean()


def _frames(kinds: Tensor, gain: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Frames of `size` windows from one batch, each led by another of them: their members, kinds and gains.

    One sharp window among blurred ones makes the frame a pan or a portrait, which no window alone can teach.
    """
    names, members, labels = [KINDS[kind] for kind in kinds.tolist()], [], []
    for first, name in enumerate(names):
        company = _COMPANY[name][(first + size) % len(_COMPANY[name])]
        others = [index % len(names) for index in range(first + 1, first + len(names))]
        others = [index for index in others if names[index] in company] or [first]
        members.append([first, *(others * size)[: size - 1]])
        panned = name == "sharp" and names[others[0]] == "shaken"
        labels.append(KINDS.index("streaked" if panned else name))
    chosen = kinds.new_tensor(members)
    return chosen, kinds.new_tensor(labels), gain[chosen].mean(1)


class JudgeLoss(nn.Module):
    """Each cell is scored as well as each frame, which teaches far more in a step."""

    def __init__(self, network: Judge) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, windows: Tensor, kernels: Tensor, figures: Tensor, kinds: Tensor, cells: Tensor, gain: Tensor
    ) -> Tensor:
        features = self.network.cells(windows, kernels, figures)
        alone, local = self.network(features)
        loss = 0.6 * _loss(alone, kinds, gain) + 0.7 * _loss(local, cells, gain[:, None, None])
        for size in (3, 8):
            members, labels, gains = _frames(kinds, gain, size)
            together, _ = self.network(features[members].transpose(1, 2).flatten(2, 3))
            loss = loss + 0.3 * _loss(together, labels, gains)
        return loss
