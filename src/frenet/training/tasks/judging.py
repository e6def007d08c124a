"""The judge's samples and loss. The kernels that it learns on are the shipped estimator's own."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from frenet.blur.kernels import point, recentred, wiener_gain
from frenet.blur.operator import CENTRE, Uniform
from frenet.blur.shake import Shake
from frenet.blur.spectra import power, taper
from frenet.estimate.network import SIDE
from frenet.judge.network import CELL, KINDS, USEFUL, Judge, Opinion, second_opinion
from frenet.synthesis import situations
from frenet.synthesis.camera import Camera, soften
from frenet.synthesis.motion import draw_shake, log_uniform
from frenet.synthesis.patterns import printed
from frenet.synthesis.scene import misjudge
from frenet.synthesis.scenery import Scenery
from frenet.training.tasks.shots import draw_camera, is_featureless, mistaken, shipped_estimator, view_of
from frenet.views.grey import resized

_WINDOW, _MARGIN = 176, 16
_FRAME = _WINDOW + 2 * _MARGIN
_COMPANY: dict[str, list[tuple[str, ...]]] = {
    "sharp": [("sharp",), ("shaken",), ("sharp", "defocused"), ("shaken",)],
    "streaked": [("shaken",), ("shaken", "streaked")],
    **{kind: [(kind,)] for kind in ("shaken", "defocused", "enlarged")},
}
"""For a window of each kind, the sets of kinds that the rest of its frame may have."""
_FRACTION = 0.5
"""A kernel shorter than this share of the shake leaves the photo blurred, whatever it gains."""
_SHARES = {"sharp": 0.21, "streaked": 0.21, "shaken": 0.46, "defocused": 0.07, "enlarged": 0.05}


def _scene(scenery: Scenery, camera: Camera, rng: np.random.Generator) -> Tensor:
    """One with fine detail: a crop of a photo's soft background would be no example of a sharp frame."""
    for _ in range(5):
        scene = scenery.draw(rng, (_FRAME, _FRAME), camera)
        grey = scene[1].clamp(0, 1).sqrt()
        fine, coarse = ((grey[step:, step:] - grey[:-step, :-step]).square().mean() for step in (1, 4))
        if not is_featureless(grey) and fine > 0.16 * coarse:
            break
    return scene


def _enlarged(view: Tensor, rng: np.random.Generator) -> Tensor:
    mode = str(rng.choice(["nearest", "bilinear", "bicubic"]))
    factor = float(rng.choice([float(rng.integers(3, 7)), rng.uniform(2.5, 6)]))
    part = view[: int(_FRAME / factor) + 2, : int(_FRAME / factor) + 2]
    large = functional.interpolate(part[None, None], scale_factor=factor, mode=mode)[0, 0, :_FRAME, :_FRAME]
    return (255 * large).round() / 255


def _stamped(view: Tensor, rng: np.random.Generator) -> Tensor:
    """With a date, a watermark or a border, which are sharp in a shaken photo too."""
    top, left = rng.integers(_FRAME - 40, size=2)
    if rng.random() < 0.4:
        view[: top // 4 + _MARGIN] = rng.choice([0.0, 1.0])
    else:
        ink = printed((32, 96), rng).to(view.device)[: rng.integers(10, 24)]
        part = view[top : top + len(ink), left : left + 96]
        part.lerp_(torch.ones_like(part), (ink - ink.median()).abs()[:, : part.shape[1]])
    return view


@torch.no_grad()
def _proposed(window: Tensor, shake: Shake | None, rng: np.random.Generator) -> Tensor:
    """The estimator's kernel. Or a path, as a polish or a failed search might leave, on any kind of frame."""
    if rng.random() < (0.5 if shake else 0.35):
        shake = shake or draw_shake(rng, log_uniform(rng, 2, 22))
        length = float(shake.extents(CENTRE)[0])
        shake = mistaken(shake, length, rng) if rng.random() < 0.45 else shake
        return misjudge(shake, length, rng).centred().kernels(CENTRE, SIDE)[0].to(window.device)
    network, kernels = shipped_estimator(window.device), point(SIDE, window.device)[None]
    for _ in range(rng.choice(3, p=(0.1, 0.6, 0.3))):
        kernels = recentred(network(network.moments(window[None, None], kernels), kernels).kernels)
    return kernels[0]


def judge_sample(scenery: Scenery, rng: np.random.Generator) -> tuple[Tensor, ...]:
    """A window, a kernel and a second opinion, the kinds of the frame and its cells, and the gain."""
    kind, shake = rng.choice(list(_SHARES), p=list(_SHARES.values())), None
    camera = draw_camera(rng, raw := rng.random() < 0.2 and kind != "enlarged")
    scene, softness = _scene(scenery, camera, rng), rng.choice([0, rng.uniform(0.3, 1.1)])
    if kind == "shaken":
        length = log_uniform(rng, 3.6, 28) if rng.random() < 0.88 else rng.uniform(28, 100)
        length = rng.uniform(12, 24) if rng.random() < 0.25 else length
        scene = situations.rainy(scene, rng).light if rng.random() < 0.02 else scene
        softness = rng.uniform(0, min(length / 6, 2.2)) if rng.random() < 0.25 or length < 6 else softness
        situation = situations.shaken(scene, shake := situations.draw_motion(length, 0.35, rng), rng)
    elif kind == "defocused":
        situation = situations.defocused(scene, log_uniform(rng, 2.6, 18))
    elif kind == "enlarged":
        situation = situations.Situation(scene)
    else:
        subject = scene.flip(1) if rng.random() < 0.6 else _scene(scenery, camera, rng)
        situation = (situations.sharp if kind == "sharp" else situations.streaked)(scene, subject, rng)
    view = view_of(soften(situation.light, softness), camera, raw, (_FRAME, _FRAME), rng)
    if kind == "enlarged":
        view = _enlarged(view, rng)
    elif rng.random() < 0.05:
        view = _stamped(view, rng)

    inner = slice(_MARGIN, -_MARGIN), slice(_MARGIN, -_MARGIN)
    kernel, gain = _proposed(view[inner], situation.motion, rng), view.new_zeros(())
    if shake:
        still = soften(scene.mean(0, keepdim=True), softness)[0].clamp(0, 1).sqrt()
        spectrum = power(
            torch.fft.rfft2((still - still.mean()) * taper((_FRAME, _FRAME), _MARGIN, view.device))
        )
        gain = wiener_gain(kernel, shake.kernels(CENTRE, _FRAME - 1)[0].to(view.device), spectrum)
        found = Uniform.of(kernel.cpu() * (kernel > 0.02 * kernel.max()).cpu()).extents(CENTRE)[0]
        if found < _FRACTION * shake.extents(CENTRE)[0]:
            gain = gain.clamp(max=0)
    cells = torch.full((_WINDOW // CELL,) * 2, KINDS.index(kind), device=view.device)
    if situation.still is not None:  # Away from the sharp part, a cell cannot tell what the frame is.
        cells = cells.where(resized(situation.still[inner], (len(cells), len(cells))) > 0.3, -1)
    figures = second_opinion(shipped_estimator(view.device), view[inner][None, None], kernel[None])[0]
    return view[inner][None], kernel, figures, torch.tensor(KINDS.index(kind)), cells, gain.clamp(-6, 12)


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
        for size in (3, 6):
            members, labels, gains = _frames(kinds, gain, size)
            together, _ = self.network(features[members].transpose(1, 2).flatten(2, 3))
            loss = loss + 0.3 * _loss(together, labels, gains)
        return loss
