"""The samples and the loss of a guided network that makes several passes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from frenet.blur.kernels import aligned, recentred, transfer, wiener_gain
from frenet.blur.operator import CENTRE
from frenet.blur.spectra import ramp
from frenet.colour import decode_srgb
from frenet.encoding import Encoding
from frenet.estimate.network import SIDE
from frenet.network import NetworkConfig
from frenet.solve.planes import estimate_of, first_input, later_input, light_of, network_planes, white_of
from frenet.solve.steps import blurred, steps_of
from frenet.solve.wiener import TOE, Filters
from frenet.synthesis import rescues
from frenet.synthesis.camera import Camera, torch_generator
from frenet.synthesis.finish import Finish
from frenet.synthesis.motion import log_uniform
from frenet.synthesis.scene import Pair, record_picture, record_raw
from frenet.synthesis.scenery import Scenery
from frenet.synthesis.tone import Tone
from frenet.training.losses import Criterion
from frenet.training.synthetic import SyntheticData
from frenet.training.tasks.shots import shipped_estimator
from frenet.views.grey import grey_view

_ESTIMATED = 0.3
"""The share of shakes whose kernel is the shipped estimator's."""
_TONED, _DEVELOPED = 0.08, 0.05
"""The shares of pictures that are blurred after their tone curve, and that are a camera's linear colours."""
_BEYOND = 0.2
"""How much a pixel's error still grows above white, where it does not show."""
_TRAILS, _SHADOWS = 0.3, 0.3
"""The weights of the error of the trails, and of a mosaic's error as a screen would show it."""


class Sample(NamedTuple):
    """One periodic crop. A picture's planes are decoded already, so that `gains` give its encoding."""

    inputs: Tensor
    target: Tensor
    photo: Tensor
    gains: Tensor
    kernel: Tensor
    trust: Tensor
    passes: Tensor
    moves: Tensor
    """For each pass, how far its grid of tiles is moved."""


def _encoding(gains: tuple[float, ...]) -> Encoding:
    return Encoding("bayer" if len(gains) == 4 else "linear", gains)


def _picture(light: Pair, camera: Camera, finish: Finish, rng: np.random.Generator) -> tuple[Pair, Tensor]:
    """A picture's light, through the nearest curve of those that frenet tries; and the view of it."""
    pair, gamma = record_picture(light, camera, finish, rng), finish.tone.gamma
    if 0 < gamma < 1.7 and rng.random() < 0.9:
        power = 1.0 if gamma < 1.25 else 1.5
        decoded = Pair(pair.blurred**power, pair.sharp.clamp(min=0) ** power)
    else:
        decoded = Pair(decode_srgb(pair.blurred), decode_srgb(pair.sharp))
    return decoded, grey_view(pair.blurred, Encoding("srgb"))


def _recorded(
    light: Pair, camera: Camera, finish: Finish | None, raw: bool, rng: np.random.Generator
) -> tuple[Pair, tuple[float, ...], Tensor]:
    """Planes, their white balance, and the grey view of the blurred ones."""
    if finish:
        pair, view = _picture(light, camera, finish, rng)
        return pair, (1.0, 1.0, 1.0), view
    if raw:
        pair, gains = record_raw(light, camera, rng), camera.gains
    else:
        gains, balance = camera.balance, light.sharp.new_tensor(camera.balance)[:, None, None]
        noisy = camera.add_noise(light.blurred / balance, torch_generator(rng, balance.device))
        pair = Pair(noisy.clamp(max=1), (light.sharp / balance).clamp(max=1))
    return pair, gains, grey_view(pair.blurred, _encoding(gains))


@torch.no_grad()
def _kernel(rescue: rescues.Rescue, view: Tensor, rng: np.random.Generator) -> Tensor:
    """At times the estimator's own, unless it is so wrong that the judge would refuse it."""
    side = rescue.kernel.shape[-1]
    if rescue.shake is None or max(side, SIDE + 1) > min(SIDE + 1, len(view)) or rng.random() >= _ESTIMATED:
        return rescue.kernel
    network, truth = shipped_estimator(view.device), rescue.shake.kernels(CENTRE, SIDE).to(view.device)
    guess = _centred(rescue.kernel, SIDE)
    found = recentred(network(network.moments(view[None, None, :256, :256], guess), guess).kernels)
    return aligned(found, truth) if wiener_gain(found[0], truth[0]) > 2 else rescue.kernel


def _centred(kernels: Tensor, side: int) -> Tensor:
    before, after = side // 2 - kernels.shape[-1] // 2, (side - 1) // 2 - (kernels.shape[-1] - 1) // 2
    return functional.pad(kernels, (before, after) * 2)


def solver_sample(
    config: SyntheticData, network: NetworkConfig, scenery: Scenery, rng: np.random.Generator
) -> Sample:
    raw, side, chance = network.channels == 4, 2 * config.tiles * network.tile, rng.random()
    finish = None if raw or chance < _DEVELOPED else Finish.draw(rng)
    camera, shape = Camera.draw(rng, finish is None), (side, side)
    scene = rescues.draw_scene(scenery, shape, camera, config.lamps, rng)
    if finish and chance > 1 - _TONED:
        scene, finish = finish.tone(scene), replace(finish, tone=Tone(gamma=1), sharpening=0, smoothing=0)
        camera = replace(camera, read=log_uniform(rng, 0.002, 0.015))
    low, high = map(math.log, config.lengths)
    length = math.exp(rng.triangular(low, 0.4 * low + 0.6 * high, high + 1e-9))
    length = min(length, side / 2) * (rng.random() >= config.still)
    if rng.random() < config.subjects:
        subject = camera.light(scenery.photos.crop(rng, shape))
        rescue = rescues.with_subject(scene, subject, min(length, rng.uniform(8, 40)), rng)
    else:
        rescue = rescues.shaken(scene, length, rng)

    pair, gains, view = _recorded(rescue.light, camera, finish, raw, rng)
    encoding, kernel = _encoding(gains), _kernel(rescue, view, rng)
    clipped = encoding.clipped(pair.blurred)[None]
    mild, second = Filters(kernel, shape, raw).of_photo(
        encoding.light(pair.blurred)[None], torch.zeros_like(clipped), clipped
    )
    trust = scene.new_ones(1, *shape)
    if rng.random() < 0.1:  # As at the edge of a frame.
        edge = ramp(side, 4 + length, scene.device).roll(int(rng.integers(side)))
        trust = trust * (edge if rng.random() < 0.5 else edge[:, None])
    lit = float(rescue.light.sharp.amax()) > 2
    return Sample(
        first_input(pair.blurred, mild[0], second[0], encoding),
        network_planes(encoding.light(pair.sharp), encoding),
        pair.blurred,
        scene.new_tensor(gains),
        _centred(kernel, side - 1)[0],
        trust,
        torch.tensor(rng.choice([2, 3, 4], p=(0.15, 0.5, 0.35)) if lit else rng.choice([1, 2], p=(0.6, 0.4))),
        torch.from_numpy(rng.integers(network.tile, size=(4, 2))),
    )


class SolverLoss(nn.Module):
    """Every pass is scored, so that the solver may stop after any. No gradient flows from one to another."""

    def __init__(self, network: nn.Module, tile: int, criterion: Criterion) -> None:
        super().__init__()
        self.network, self.tile, self._criterion = network, tile, [criterion]

    def forward(self, *batch: Tensor) -> Tensor:
        crops, losses = [_Crop(Sample(*parts)) for parts in zip(*batch, strict=True)], []
        for index in range(max(crop.passes for crop in crops)):
            crops = [crop for crop in crops if index < crop.passes]
            moves = [crop.sample.moves[index].tolist() for crop in crops]
            inputs = torch.stack(
                [crop.inputs().roll(move, (1, 2)) for crop, move in zip(crops, moves, strict=True)]
            )
            for crop, (down, across), output in zip(crops, moves, self._in_tiles(inputs), strict=True):
                losses.append(crop.take(output.roll((-down, -across), (1, 2)), self._criterion[0]))
        return torch.stack(losses).mean()

    def _in_tiles(self, planes: Tensor) -> Tensor:
        count, tile = planes.shape[2] // self.tile, self.tile
        tiles = planes.unflatten(3, (count, tile)).unflatten(2, (count, tile)).permute(0, 2, 4, 1, 3, 5)
        output = self.network(tiles.flatten(0, 2)).float().unflatten(0, (-1, count, count))
        return output.permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)


class _Crop:
    """A sample on its way through the passes."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.passes = sample, int(sample.passes)
        self.encoding = _encoding(tuple(sample.gains.tolist()))
        self.light = self.encoding.light(sample.photo)[None]
        self.white = white_of(self.encoding, sample.target)
        self.estimate: Tensor | None = None

    @torch.no_grad()
    def inputs(self) -> Tensor:
        sample, encoding = self.sample, self.encoding
        if self.estimate is None:
            return sample.inputs
        with torch.autocast(self.light.device.type, enabled=False):
            filters = Filters(sample.kernel[None], sample.trust.shape[1:], encoding.kind == "bayer")  # type: ignore[arg-type]
            steps = steps_of(self.light, self.estimate, sample.trust, filters, encoding)
            return later_input(sample.photo[None], self.estimate, steps, encoding)[0]

    def take(self, output: Tensor, criterion: Criterion) -> Tensor:
        """Keep a pass's output for the next one, and give its loss."""
        target, white = self.sample.target, self.white
        self.estimate = self._light(output.detach())
        excess = (output - white).clamp(min=0)
        shown = output - excess * torch.where(target < 0.97 * white, 1 - _BEYOND, 1.0)
        loss = criterion(shown[None], target[None])
        if self.encoding.kind == "bayer":
            screen = [torch.asinh(planes[None] / (4 * TOE)) / 6 for planes in (shown, target)]
            loss = loss.lerp(criterion(*screen), _SHADOWS)
        if self.passes > 1:
            # No target says how far above white a lamp is. It is as bright as its trail needs it to be.
            trails = self._trails(excess, criterion)
            loss = loss + _TRAILS * (trails - trails.detach())
        return loss

    def _light(self, output: Tensor) -> Tensor:
        return light_of(estimate_of(output, self.sample.photo, self.encoding), self.encoding)[None]

    def _trails(self, excess: Tensor, criterion: Criterion) -> Tensor:
        sample, encoding = self.sample, self.encoding
        lamps = self._light(self.white + excess) - self._light(self.white.expand_as(excess))
        blur = transfer(sample.kernel[None], sample.trust.shape[1:])  # type: ignore[arg-type]
        again = network_planes(blurred(self._light(sample.target) + lamps, blur, encoding), encoding)
        seen = network_planes(self.light, encoding)
        return criterion(again.where(seen < 0.97 * self.white, again.minimum(seen)), seen)
