"""The seeded test frames of the quality benchmark, each with its sharp truth and its true shake."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from frenet.blur.shake import Shake
from frenet.colour import decode_srgb, encode_srgb, mosaic_of
from frenet.errors import FrenetError
from frenet.formats import read
from frenet.frame import BAYER_ORDERS, Frame, RawFrame
from frenet.synthesis.exposure import expose
from frenet.synthesis.motion import log_uniform

_BLACK, _WHITE = 2048, 65535
_LARGE = ("blackmagic-4k.dng", "gopro-hero6.dng")


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    blurred: Frame
    truth: Tensor
    """Every colour at every pixel where that is known, so that it can be shifted; otherwise four planes."""
    shake: Shake


def _files(folder: Path, pattern: str) -> list[Path]:
    if not (found := sorted(folder.glob(pattern))):
        raise FrenetError(f"{folder}: no {pattern} here; docs/quality.md gives the layout of the data")
    return found


def _measured_shake(kernel: np.ndarray) -> Shake:
    taps = np.argwhere(kernel > 0)
    poses = torch.tensor(np.pad(taps, ((0, 0), (0, 1))), dtype=torch.float32)
    shake = Shake(poses, torch.tensor(kernel[kernel > 0], dtype=torch.float32))
    # Centred to a whole pixel, since a fraction would smear the measurement.
    return Shake(poses - (shake.weights @ poses / shake.weights.sum()).round(), shake.centred().weights)


def _recorded_shake(data: Path, rng: np.random.Generator, length: float) -> Shake:
    """A stretch of the gyro trace, scaled to `length` pixels at the centre or corner, whichever is longer."""
    trace = np.loadtxt(_files(data / "motion", "gyro.txt")[0])
    count = round(log_uniform(rng, 10, 70))
    start = rng.integers(len(trace) - count)
    angles = trace[start : start + count, 1:].cumsum(0)
    path = functional.interpolate(
        torch.tensor(angles.T[None]).float(), 512, mode="linear", align_corners=True
    )
    spread = rng.uniform(0.35, 0.75)  # Half diagonal over focal length: 62 to 29 mm on full frame.
    shake = Shake(path[0].T * torch.tensor([1, 1, spread]), torch.ones(512), spread**2).centred()
    places = torch.tensor([[0, 0], [0.4, 0.5], [-0.4, 0.5], [0.4, -0.5], [-0.4, -0.5]])
    return shake.scaled(length / float(shake.extents(places)[0].mean()))


def _noisy(signal: np.ndarray, gain: float, rng: np.random.Generator) -> np.ndarray:
    return signal + rng.standard_normal(signal.shape, np.float32) * np.sqrt(
        gain * signal.clip(0) + 4 * gain**2
    )


def _raw(
    mosaic: np.ndarray, order: str = "RGGB", balance: tuple[float, float, float] = (1, 1, 1)
) -> RawFrame:
    counts = np.rint(mosaic * (_WHITE - _BLACK) + _BLACK).clip(0, _WHITE).astype(np.uint16)
    return RawFrame(counts, order, (_BLACK,) * 4, _WHITE, balance)


def _jpeg(light: np.ndarray) -> Frame:
    pixels = encode_srgb(torch.from_numpy(light).clamp(0, 1)).mul(255).round().byte()
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(pixels.permute(1, 2, 0).numpy()).save(path := Path(folder, "shaken.jpg"), quality=95)
        return read(path)


def _synthetic(data: Path, shaken: bool, jpeg: bool) -> Iterator[Case]:
    kernels = [np.load(path)["kernel"] for path in _files(data / "blurred/levin", "im01_*.npz")]
    for index, path in enumerate(_files(data / "photos/val", "*.jpg")):
        rng = np.random.default_rng(index)
        photo = torch.from_numpy(np.array(Image.open(path).convert("RGB")))[:800, :1000]
        light = decode_srgb(photo.permute(2, 0, 1) / 255) * rng.uniform(0.6, 1.3)
        balance = rng.uniform(1.5, 2.4), 1.0, rng.uniform(1.4, 2.0)
        gain = log_uniform(rng, 1.5e-5, 2e-4 if shaken else 5e-4)
        if not shaken:
            shake = Shake.still()
        elif index % 2:
            shake = _recorded_shake(data, rng, rng.uniform(6, 30))
        else:
            shake = _measured_shake(np.rot90(kernels[index // 2 % len(kernels)], int(rng.integers(4))).copy())
        blurred, order = expose(light, shake), BAYER_ORDERS[index // 2 % 4]
        if jpeg:
            frame, truth = _jpeg(_noisy(blurred.numpy(), gain, rng)), encode_srgb(light)
        else:
            gains = torch.tensor(balance)[:, None, None]
            frame = _raw(_noisy(mosaic_of(blurred / gains, order).numpy(), gain, rng), order, balance)
            truth = light / gains
        yield Case(path.stem, frame, truth.clamp(max=1).float(), shake)


def _levin(data: Path) -> Iterator[Case]:
    for path in _files(data / "blurred/levin", "*.npz"):
        capture = np.load(path)
        blurred, sharp = (capture[name][:254, :254] for name in ("blurred", "sharp"))
        shake = _measured_shake(capture["kernel"][::-1, ::-1].copy())
        yield Case(path.stem, _raw(blurred), torch.from_numpy(sharp).expand(3, -1, -1), shake)


def _large(data: Path) -> Iterator[Case]:
    """Real RAW files, each plane shaken by itself, so that no demosaicing softens the truth."""
    for index, (name, length) in enumerate(zip(_LARGE * 2, (40, 50, 70, 80), strict=True)):
        rng, sharp = np.random.default_rng(100 + index), read(_files(data / "raw", name)[0])
        shake = _recorded_shake(data, rng, length)
        truth = torch.from_numpy(sharp.planes())
        planes = expose(truth, shake.scaled(0.5)).numpy()
        blurred = sharp.with_planes(_noisy(planes, 5e-5, rng).clip(max=1))
        yield Case(f"{Path(name).stem}-{length}px", replace(blurred, metadata=None), truth, shake)


SETS: dict[str, Callable[[Path], Iterator[Case]]] = {
    "synthetic": lambda data: _synthetic(data, shaken=True, jpeg=False),
    "levin": _levin,
    "jpeg": lambda data: _synthetic(data, shaken=True, jpeg=True),
    "sharp": lambda data: _synthetic(data, shaken=False, jpeg=False),
    "large": _large,
}
