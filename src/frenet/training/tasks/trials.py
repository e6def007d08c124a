"""The judge's samples: windows with the shipped estimator's kernels, and what the shipped solver gains."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from frenet import weights
from frenet.blur.kernels import aligned, point, recentred
from frenet.blur.operator import CENTRE
from frenet.colour import encode_srgb
from frenet.encoding import Encoding
from frenet.estimate.network import SIDE
from frenet.judge.network import CELL, KINDS, second_opinion
from frenet.network import FrENet
from frenet.solve.planes import estimate_of, first_input
from frenet.solve.wiener import Filters
from frenet.synthesis import situations
from frenet.synthesis.camera import Camera, soften
from frenet.synthesis.mistakes import misjudge, mistaken
from frenet.synthesis.motion import draw_motion, draw_shake, log_uniform, one_of
from frenet.synthesis.scenery import Scenery
from frenet.training.tasks.shots import Rig, is_featureless, shipped_estimator, styled, turned, with_side
from frenet.views.grey import resized

_WINDOW, _MARGIN, _KERNEL = 176, 16, 127
_FRAME, _INNER = _WINDOW + 2 * _MARGIN, slice(_MARGIN, -_MARGIN)
_ROUNDS = 2
_FRACTION = 0.45
"""A kernel whose spread is below this share of the shake's leaves the photo blurred, whatever it gains."""
_SHARES = {"sharp": 0.21, "streaked": 0.23, "shaken": 0.45, "defocused": 0.065, "enlarged": 0.045}


def _scene(scenery: Scenery, camera: Camera, rng: np.random.Generator) -> Tensor:
    """One with fine detail: a crop of a photo's soft background would be no example of a sharp frame."""
    for _ in range(5):
        scene = scenery.draw(rng, (_FRAME, _FRAME), camera)
        grey = scene[1].clamp(0, 1).sqrt()
        fine, coarse = ((grey[step:, step:] - grey[:-step, :-step]).square().mean() for step in (1, 4))
        if not is_featureless(grey) and fine > 0.16 * coarse:
            break
    return scene


def _guess(situation: situations.Situation, rng: np.random.Generator) -> tuple[Tensor, int]:
    """A kernel, as other windows or a failed search might suggest it, and the estimator's rounds on it."""
    shake = situation.motion
    if rng.random() >= (0.65 if shake else 0.35):
        return point(SIDE + 1), rng.choice(1 + _ROUNDS, p=(0.05, 0.35, 0.6))
    shake = shake or draw_shake(rng, log_uniform(rng, 2, 22))
    length = float(shake.extents(CENTRE)[0])
    shake = mistaken(shake, length, rng) if rng.random() < 0.35 else shake
    kernel = misjudge(shake, length, rng).centred().kernels(CENTRE, SIDE + 1)[0]
    return kernel, rng.choice(1 + _ROUNDS, p=(0.6, 0.3, 0.1))


def draw(scenery: Scenery, rng: np.random.Generator) -> tuple[Tensor, ...]:
    """Light as it is and without shake, the shake's kernel, a guess, and the kinds of the cells and frame."""
    kind, camera = rng.choice(list(_SHARES), p=list(_SHARES.values())), Camera.draw(rng, rng.random() < 0.2)
    style, scene = styled(_scene(scenery, camera, rng), 0.06, rng)
    softness, truth = one_of(rng, [0, rng.uniform(0.3, 1.1)]), point(_KERNEL)
    if kind == "shaken":
        length = log_uniform(rng, 3.6, 28) if rng.random() < 0.9 else rng.uniform(28, 100)
        length = rng.uniform(12, 24) if rng.random() < 0.25 else length
        scene = situations.rainy(scene, rng).light if rng.random() < 0.02 else scene
        softness = rng.uniform(0, min(length / 6, 2.2)) if rng.random() < 0.25 or length < 6 else softness
        situation = situations.shaken(scene, shake := draw_motion(length, 0.3, rng), rng)
        truth = shake.kernels(CENTRE, _KERNEL)[0]
    elif kind == "defocused":
        situation = situations.defocused(scene, log_uniform(rng, 2.2, 18))
    elif kind == "enlarged":
        situation, softness = situations.enlarged(scene, rng), 0
    else:
        subject = scene.flip(1) if rng.random() < 0.6 or style < 0 else _scene(scenery, camera, rng)
        situation = (situations.sharp if kind == "sharp" else situations.streaked)(scene, subject, rng)
    light, sharp = soften(situation.light, softness), soften(scene, softness)
    if kind != "enlarged" and rng.random() < 0.05:
        light, sharp = situations.stamped(torch.stack([light, sharp]), rng)
    cells = torch.full((_WINDOW // CELL,) * 2, KINDS.index(kind))
    if situation.still is not None:  # Away from the sharp part, a cell cannot tell what the frame is.
        cells = cells.where(resized(situation.still[_INNER, _INNER], (len(cells), len(cells))) > 0.3, -1)
    guess, rounds = _guess(situation, rng)
    return style, light, sharp, truth, guess, cells, torch.tensor(rounds), torch.tensor(KINDS.index(kind))


def shoot(group: tuple[Tensor, ...], rng: np.random.Generator) -> tuple[Tensor, ...]:
    rig = Rig.draw(rng, "bayer" if rng.random() < 0.2 else "srgb", group[0], reduced=0.4)
    light, sharp, truth, guess, cells = turned(rng, *group[1:6])
    views = rig.view(rig.planes(light, rng)), rig.view(rig.planes(sharp, None))
    seen, wanted = (rig.decoded(view, known=True) for view in views)
    if rig.kind != "srgb":  # Each view was exposed by itself.
        wanted = wanted * (seen.mean((2, 3), keepdim=True) / (wanted.mean((2, 3), keepdim=True) + 1e-6))
    return views[0][..., _INNER, _INNER], seen, wanted, truth, with_side(guess, SIDE), cells, *group[6:]


@cache
def _shipped_solver(device: torch.device) -> FrENet:
    return weights.load("rgb").to(device)


def _least_error(middles: Tensor, frames: Tensor) -> Tensor:
    """The mean squared difference of small squares from their best matches in B×1×H×W frames."""
    shape, spare = frames.shape[2:], frames.shape[2] - middles.shape[2] + 1
    ours, theirs, box = (
        torch.fft.rfft2(x.double(), shape) for x in (middles, frames, torch.ones_like(middles))
    )
    sums = torch.fft.irfft2(torch.fft.rfft2(frames.double().square()) * box.conj() - 2 * theirs * ours.conj())
    least = sums[..., :spare, :spare].amin((1, 2, 3)) / middles[0].numel() + middles.square().mean((1, 2, 3))
    return least.float().clamp(min=1e-6)


def _gain(seen: Tensor, wanted: Tensor, kernels: Tensor) -> Tensor:
    """In dB, by the shipped solver's first pass on the middle of periodic grey light."""
    encoding, network = Encoding("linear"), _shipped_solver(seen.device)
    clipped = encoding.clipped(seen)
    mild, second = Filters(kernels, (_FRAME, _FRAME), False).of_photo(
        seen, torch.zeros_like(clipped), clipped
    )
    middle = slice(_FRAME // 2 - network.config.tile, _FRAME // 2 + network.config.tile)
    seen, mild, second = (part[..., middle, middle] for part in (seen, mild, second))
    result = estimate_of(network(first_input(seen, mild, second, encoding)), seen, encoding)
    before, after = (
        _least_error(encode_srgb(x.clamp(0, 1)), encode_srgb(wanted.clamp(0, 1))) for x in (seen, result)
    )
    return 10 * (before / after).log10()


def _spread(kernels: Tensor) -> Tensor:
    taps = (torch.arange(kernels.shape[-1], device=kernels.device) - kernels.shape[-1] // 2) ** 2
    return (kernels * (taps[:, None] + taps)).sum((1, 2)).sqrt()


def prepare(batch: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Windows, kernels and second opinions, the kinds of the frames and their cells, and the gains."""
    windows, seen, wanted, truths, kernels, cells, rounds, kinds = batch
    network, gain = shipped_estimator(windows.device), windows.new_zeros(len(windows))
    for index in range(_ROUNDS):
        if (some := rounds > index).any():
            answer = network(network.moments(windows[some], kernels[some]), kernels[some])
            kernels[some] = recentred(answer.kernels)
    kernels = kernels / kernels.sum((1, 2), keepdim=True)
    if (some := kinds == KINDS.index("shaken")).any():
        gain[some] = _gain(seen[some], wanted[some], aligned(kernels[some], with_side(truths[some], SIDE)))
    gain = gain.clamp(-6, 12).where(_spread(kernels) >= _FRACTION * _spread(truths), gain.clamp(-6, 0))
    return windows, kernels, second_opinion(network, windows, kernels), kinds, cells, gain
