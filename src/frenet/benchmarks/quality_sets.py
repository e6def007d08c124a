"""The seeded test sets of the quality benchmark. docs/quality.md describes each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from frenet.benchmarks.quality_cases import (
    Case,
    as_raw,
    camera_tone,
    files,
    light_of,
    measured_shake,
    noisy,
    photographed,
    recorded_shake,
)
from frenet.benchmarks.quality_score import aligned_psnr, matched_psnr, region_psnr
from frenet.blur.kernels import disc, line
from frenet.blur.shake import Shake
from frenet.colour import mosaic_of
from frenet.formats import read
from frenet.frame import BAYER_ORDERS
from frenet.synthesis.exposure import convolve, expose
from frenet.synthesis.motion import log_uniform
from frenet.synthesis.panoramas import read_panorama
from frenet.synthesis.tone import Tone

_LARGE = ("blackmagic-4k.dng", "gopro-hero6.dng")
_FRESH = 304
_SUBJECT, _AROUND = (320, 280), 20
"""The height and width of a moving subject, and the margin of its region."""


def _shake(data: Path, index: int, lengths: tuple[float, float], rng: np.random.Generator) -> Shake:
    """By turns, a measured kernel and a recorded rotation."""
    if index % 2:
        return recorded_shake(data, rng, rng.uniform(*lengths))
    paths = files(data / "blurred/levin", "im01_*.npz")
    kernel = np.load(paths[index // 2 % len(paths)])["kernel"]
    return measured_shake(np.rot90(kernel, int(rng.integers(4))).copy())


def _raw_case(
    name: str,
    light: Tensor,
    shake: Shake,
    order: str,
    balance: tuple[float, float, float],
    gain: float,
    rng: np.random.Generator,
) -> Case:
    gains = torch.tensor(balance)[:, None, None]
    frame = as_raw(noisy(mosaic_of(expose(light, shake) / gains, order).numpy(), gain, rng), order, balance)
    return Case(name, frame, partial(aligned_psnr, truth=(light / gains).clamp(max=1).float()), shake)


def _jpeg_case(
    name: str, light: Tensor, shake: Shake, tone: Tone, quality: int, gain: float, rng: np.random.Generator
) -> Case:
    frame = photographed(expose(light, shake), gain, rng, tone, quality)
    return Case(name, frame, partial(aligned_psnr, truth=tone(light)), shake, jpeg=True)


def _balance(rng: np.random.Generator) -> tuple[float, float, float]:
    return rng.uniform(1.5, 2.4), 1.0, rng.uniform(1.4, 2.0)


def _synthetic(data: Path, shaken: bool, jpeg: bool) -> Iterator[Case]:
    for index, path in enumerate(files(data / "photos/val", "*.jpg")):
        rng = np.random.default_rng(index)
        light, balance = light_of(path) * rng.uniform(0.6, 1.3), _balance(rng)
        gain = log_uniform(rng, 1.5e-5, 2e-4 if shaken else 5e-4)
        shake = _shake(data, index, (6, 30), rng) if shaken else Shake.still()
        if jpeg:
            yield _jpeg_case(path.stem, light, shake, Tone(), 95, gain, rng)
        else:
            yield _raw_case(path.stem, light, shake, BAYER_ORDERS[index // 2 % 4], balance, gain, rng)


def _fresh(data: Path) -> Iterator[Case]:
    """Many more blurs, on smaller crops, for the worst frame and for the calibration of the confidence."""
    paths = files(data / "photos/val", "*.jpg")
    for index in range(_FRESH):
        rng, path = np.random.default_rng([1, index]), paths[index % len(paths)]
        light = light_of(path) * rng.uniform(0.6, 1.3)
        top, left = (rng.integers(max(length - 448, 0) + 1) for length in light.shape[1:])
        light, name = light[:, top : top + 448, left : left + 448], f"{path.stem}-{index}"
        shake, gain = recorded_shake(data, rng, log_uniform(rng, 4, 40)), log_uniform(rng, 1.5e-5, 1e-3)
        if index % 2:
            yield _jpeg_case(name, light, shake, camera_tone(rng), int(rng.integers(70, 96)), gain, rng)
        else:
            yield _raw_case(name, light, shake, BAYER_ORDERS[index // 2 % 4], _balance(rng), gain, rng)


def _panoramas(data: Path, rounds: int) -> Iterator[tuple[str, Tensor, np.random.Generator]]:
    for index, (path, turn) in enumerate(product(files(data / "hdr/val", "*.hdr"), range(rounds))):
        rng, light = np.random.default_rng(200 + index), read_panorama(path).permute(2, 0, 1)
        light = light.roll(turn * light.shape[2] // rounds, 2)
        yield f"{path.stem}-{turn}", light * (rng.uniform(0.4, 0.9) / light[1].quantile(0.95)), rng


def _lamps(data: Path, jpeg: bool) -> Iterator[Case]:
    for index, (name, light, rng) in enumerate(_panoramas(data, 4)):
        shake = _shake(data, index, (12, 32), rng)
        if jpeg:
            yield _jpeg_case(name, light, shake, camera_tone(rng), 92, 1e-4, rng)
        else:
            yield _raw_case(name, light, shake, BAYER_ORDERS[index % 4], _balance(rng), 1e-4, rng)


def _levin(data: Path) -> Iterator[Case]:
    for path in files(data / "blurred/levin", "*.npz"):
        capture = np.load(path)
        blurred, sharp = (capture[name][:254, :254] for name in ("blurred", "sharp"))
        score = partial(aligned_psnr, truth=torch.from_numpy(sharp).expand(3, -1, -1))
        yield Case(path.stem, as_raw(blurred), score, measured_shake(capture["kernel"][::-1, ::-1].copy()))


def _large(data: Path) -> Iterator[Case]:
    """Real RAW files, each plane shaken by itself, so that no demosaicing softens the truth."""
    for index, (name, length) in enumerate(zip(_LARGE * 2, (40, 50, 70, 80), strict=True)):
        rng, sharp = np.random.default_rng(100 + index), read(files(data / "raw", name)[0])
        shake = recorded_shake(data, rng, length)
        truth = torch.from_numpy(sharp.planes())
        planes = expose(truth, shake.scaled(0.5)).numpy()
        blurred = replace(sharp.with_planes(noisy(planes, 5e-5, rng).clip(max=1)), metadata=None)
        yield Case(f"{Path(name).stem}-{length}px", blurred, partial(aligned_psnr, truth=truth), shake)


def _pairs(folder: Path, twin: Callable[[Path], str], border: int) -> Iterator[Case]:
    for path in files(folder / "blur", "*.png"):
        truth = torch.from_numpy(read(files(folder / "sharp", twin(path))[0]).planes())
        yield Case(path.stem, read(path), partial(matched_psnr, truth=truth, border=border))


def _photos(data: Path, *folders: str) -> Iterator[Case]:
    return (Case(path.stem, read(path)) for folder in folders for path in files(data / folder, "*.*"))


def _kept(data: Path) -> Iterator[Case]:
    yield from _photos(data, "photos/val", "photos/camera", "photos/streaked")
    for name, light, rng in _panoramas(data, 1):
        yield Case(name, photographed(light, 1e-4, rng, camera_tone(rng), 92))
    paths = files(data / "photos/val", "*.jpg")
    for index, path in enumerate(paths):
        rng, light = np.random.default_rng(300 + index), light_of(path)
        down, across = (torch.linspace(-1, 1, n) / rng.uniform(0.35, 0.65) for n in light.shape[1:])
        subject = (30 * (1 - torch.hypot(down[:, None], across))).clamp(0, 1)
        pan = torch.linspace(-0.5, 0.5, 128)[:, None] * torch.tensor(
            [rng.uniform(-3, 3), rng.uniform(12, 40), 0]
        )
        backgrounds = {
            "pan": expose(light, Shake(pan.float(), torch.ones(128)).centred()),
            "portrait": convolve(light, disc(rng.uniform(4, 12))),
        }
        for kind, background in backgrounds.items():
            frame = photographed(background.lerp(light, subject), 5e-5, rng, camera_tone(rng), 92)
            yield Case(f"{kind}-{path.stem}", frame)


def _subjects(data: Path) -> Iterator[Case]:
    """An ellipse of the next photo moves over each one."""
    paths = files(data / "photos/val", "*.jpg")
    for index, path in enumerate(paths):
        rng, ground = np.random.default_rng(400 + index), light_of(path)
        other = light_of(paths[(index + 1) % len(paths)])
        size = [round(side * rng.uniform(0.9, 1.1)) + 2 * _AROUND for side in _SUBJECT]
        (top, left), (y, x) = (
            [int(rng.integers(whole - side + 1)) for whole, side in zip(light.shape[1:], size, strict=True)]
            for light in (ground, other)
        )
        down, across = ((torch.arange(side) - (side - 1) / 2) / (side / 2 - _AROUND) for side in size)
        cover = (150 * (1 - torch.hypot(down[:, None], across)) + 0.5).clamp(0, 1)[None]
        layer = torch.cat([cover * other[:, y : y + size[0], x : x + size[1]], cover])
        length, angle = rng.uniform(8, 27), rng.uniform(0, np.pi)
        smear, tone = (
            measured_shake(line(length * np.sin(angle), length * np.cos(angle)).numpy()),
            camera_tone(rng),
        )
        still, moving = ground.clone(), ground.clone()
        for scene, subject in ((still, layer), (moving, expose(layer, smear))):
            scene[:, top : top + size[0], left : left + size[1]].mul_(1 - subject[3]).add_(subject[:3])
        region = top, left, size[0], size[1]
        score = partial(region_psnr, truth=tone(still), region=region)
        yield Case(path.stem, photographed(moving, 5e-5, rng, tone), score, smear, jpeg=True, region=region)


def _focus(data: Path) -> Iterator[Case]:
    for index, path in enumerate(files(data / "photos/val", "*.jpg")):
        rng = np.random.default_rng(500 + index)
        missed = measured_shake(disc(rng.uniform(3, 6)).numpy())
        yield replace(
            _jpeg_case(path.stem, light_of(path), missed, camera_tone(rng), 95, 5e-5, rng), force=True
        )


SETS: dict[str, Callable[[Path], Iterator[Case]]] = {
    "found": lambda data: _photos(data, "blurred/real", "blurred/published"),
    "kept": lambda data: (replace(case, steady=True) for case in _kept(data)),
    "koehler": lambda data: _pairs(
        data / "blurred/koehler", lambda path: f"{path.stem.split('_')[0]}.jpg", 0
    ),
    "levin": _levin,
    "lai": lambda data: _pairs(data / "blurred/lai", lambda path: path.name, 40),
    "lamps-raw": partial(_lamps, jpeg=False),
    "lamps-jpeg": partial(_lamps, jpeg=True),
    "synthetic": partial(_synthetic, shaken=True, jpeg=False),
    "jpeg": partial(_synthetic, shaken=True, jpeg=True),
    "sharp": partial(_synthetic, shaken=False, jpeg=False),
    "subjects": _subjects,
    "focus": _focus,
    "large": _large,
    "fresh": _fresh,
}
