"""The samples of a guided network that makes several passes."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frenet.blur.kernels import aligned, recentred, wiener_gain
from frenet.blur.operator import CENTRE
from frenet.encoding import Encoding
from frenet.estimate.network import SIDE
from frenet.network import NetworkConfig
from frenet.solve.planes import first_input, network_planes
from frenet.solve.wiener import Filters
from frenet.synthesis import rescues
from frenet.synthesis.camera import Camera
from frenet.synthesis.scenery import Scenery
from frenet.training.synthetic import SyntheticData
from frenet.training.tasks.shots import Kind, Rig, shipped_estimator, styled, turned, with_side

MOST_PASSES = 4
_ESTIMATED, _ESTIMABLE = 0.55, 44
"""The share of shakes whose kernel is the shipped estimator's, and the greatest length of those."""
_TONED, _DEVELOPED = 0.08, 0.18
"""The shares of pictures that are blurred after their tone curve, and that are a camera's linear colours."""
_AT_EDGE, _BAND = 0.16, 8
"""The share of crops that end at the frame's edges, and how many times the band beyond those fits a side."""


class Sample(NamedTuple):
    """Periodic crops. A picture's planes are decoded already, so that `gains` give its encoding."""

    inputs: Tensor
    target: Tensor
    photo: Tensor
    gains: Tensor
    kernel: Tensor
    edges: Tensor
    """Two flags: whether the frame ends within the crop at its top and bottom, and at its sides."""
    passes: Tensor
    moves: Tensor
    """For each pass, how far its grid of tiles is moved."""


def encoding_for(gains: Tensor) -> Encoding:
    return Encoding("bayer" if gains.shape[1] == 4 else "linear", gains)


def mirrored(planes: Tensor, edges: Tensor) -> Tensor:
    """With the bands beyond the frame's edges mirrored from within, as the solver has them."""
    band = planes.shape[-1] // _BAND
    for axis, flags in zip((2, 3), edges.T, strict=True):
        inner = planes.narrow(axis, band, planes.shape[axis] - 2 * band)
        first, last = (inner.narrow(axis, start, band).flip(axis) for start in (0, -band))
        planes = torch.cat([first, inner, last], axis).where(flags[:, None, None, None], planes)
    return planes


def depth_inside(edges: Tensor, side: int) -> Tensor:
    """B×1×side×side: how far each pixel is from the frame's edge, which is negative beyond it."""
    places = torch.arange(side, device=edges.device) + 0.5
    down, across = (torch.minimum(places, side - places) - side // _BAND).where(
        edges.T[:, :, None], torch.inf
    )
    return torch.minimum(down[:, None, :, None], across[:, None, None])


def draw(
    config: SyntheticData, network: NetworkConfig, scenery: Scenery, rng: np.random.Generator
) -> tuple[Tensor, ...]:
    """Blurred and sharp light, the kernel as measured, the true one if the estimator is to try, and so on."""
    raw, side = network.channels == 4, 2 * config.tiles * network.tile
    camera, shape = Camera.draw(rng, raw or rng.random() < _DEVELOPED), (side, side)
    scene = rescues.draw_scene(scenery, shape, camera, config.lamps, rng)
    style, scene = styled(scene, _TONED * (not raw), rng)
    low, high = map(math.log, config.lengths)
    length = math.exp(rng.triangular(low, 0.4 * low + 0.6 * high, high + 1e-9))
    length = min(length, side / 2) * (rng.random() >= config.still)
    if rng.random() < config.subjects:
        subject = camera.light(scenery.photos.crop(rng, shape))
        rescue = rescues.with_subject(scene, subject, min(length, rng.uniform(8, 40)), rng)
    else:
        rescue = rescues.shaken(scene, length, rng)
    truth = torch.zeros(SIDE + 1, SIDE + 1)
    if rescue.shake and length <= _ESTIMABLE and side > SIDE and rng.random() < _ESTIMATED:
        truth = rescue.shake.kernels(CENTRE, SIDE + 1)[0]
    odds = (0, 0.15, 0.3, 0.55) if style > 2 else (0.3, 0.55, 0.15, 0)
    return (
        *(style, rescue.light.blurred, rescue.light.sharp, with_side(rescue.kernel[0], side - 1), truth),
        torch.from_numpy(rng.random(2) < _AT_EDGE / 2),
        torch.tensor(1 + rng.choice(MOST_PASSES, p=odds)),
        torch.from_numpy(rng.integers(network.tile, size=(MOST_PASSES, 2))),
    )


def shoot(raw: bool, group: tuple[Tensor, ...], rng: np.random.Generator) -> tuple[Tensor, ...]:
    style, (blurred, sharp, kernel, truth) = group[0], turned(rng, *group[1:5])
    kind: Kind = "bayer" if raw else "linear" if rng.random() < _DEVELOPED else "srgb"
    rig = Rig.draw(rng, kind, style, reduced={"bayer": 0, "linear": 0.7, "srgb": 0.2}[kind])
    photo, target = rig.planes(blurred, rng), rig.planes(sharp, None)
    view = rig.view(photo)[..., :256, :256]
    if rig.kind == "srgb":
        known = rng.random() < 0.93
        photo, target = rig.decoded(photo, known), rig.decoded(target, known)
    return photo, target, photo.new_tensor(rig.gains).expand(len(photo), -1), view, kernel, truth, *group[5:]


def _estimated(views: Tensor, kernels: Tensor, truths: Tensor) -> Tensor:
    """The estimator's own kernels where there is a truth, unless the judge would refuse them."""
    if (some := truths.flatten(1).any(1)).any():
        network, guesses = shipped_estimator(views.device), with_side(kernels[some], SIDE)
        found = recentred(network(network.moments(views[some], guesses), guesses).kernels)
        truths = with_side(truths[some], SIDE)
        useful = (wiener_gain(found, truths) > 1.5)[:, None, None]
        kernels[some] = with_side(aligned(found, truths), kernels.shape[-1]).where(useful, kernels[some])
    return kernels


def prepare(batch: tuple[Tensor, ...]) -> Sample:
    photo, target, gains, views, kernels, truths, edges, passes, moves = batch
    encoding, kernels, photo = encoding_for(gains), _estimated(views, kernels, truths), mirrored(photo, edges)
    side = photo.shape[-1] * encoding.cell
    mild, second = Filters(kernels, (side, side), encoding.kind == "bayer").of_photo(
        encoding.light(photo), depth_inside(edges, side)[:, 0] < 0, encoding.clipped(photo)
    )
    inputs, target = (
        first_input(photo, mild, second, encoding),
        network_planes(encoding.light(target), encoding),
    )
    return Sample(inputs, target, photo, gains, kernels, edges, passes, moves)
