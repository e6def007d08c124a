"""A test frame of the quality benchmark, and the shakes and cameras that make one."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from frenet.blur.shake import Shake
from frenet.colour import decode_srgb
from frenet.errors import FrenetError
from frenet.formats import read
from frenet.frame import Frame, RawFrame, Window
from frenet.synthesis.motion import log_uniform
from frenet.synthesis.tone import Tone

_BLACK, _WHITE = 2048, 65535


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    blurred: Frame
    score: Callable[[Frame], float] | None = None
    """A result's PSNR, where the sharp picture is known."""
    shake: Shake | None = None
    jpeg: bool = False
    """Whether its result is saved as a JPEG before it is scored."""
    steady: bool = False
    """Whether it is known to need no correction."""
    region: Window | None = None
    force: bool = False


def files(folder: Path, pattern: str) -> list[Path]:
    if not (found := sorted(folder.glob(pattern))):
        raise FrenetError(f"{folder}: no {pattern} here; docs/quality.md gives the layout of the data")
    return found


def measured_shake(kernel: np.ndarray) -> Shake:
    taps = np.argwhere(kernel > 0)
    poses = torch.tensor(np.pad(taps, ((0, 0), (0, 1))), dtype=torch.float32)
    shake = Shake(poses, torch.tensor(kernel[kernel > 0], dtype=torch.float32))
    # Centred to a whole pixel, since a fraction would smear the measurement.
    return Shake(poses - (shake.weights @ poses / shake.weights.sum()).round(), shake.centred().weights)


def recorded_shake(data: Path, rng: np.random.Generator, length: float) -> Shake:
    """A stretch of the gyro trace, scaled to `length` pixels at the centre or corner, whichever is longer."""
    trace = np.loadtxt(files(data / "motion", "gyro.txt")[0])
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


def noisy(signal: np.ndarray, gain: float, rng: np.random.Generator) -> np.ndarray:
    return signal + rng.standard_normal(signal.shape, np.float32) * np.sqrt(
        gain * signal.clip(0) + 4 * gain**2
    )


def as_raw(
    mosaic: np.ndarray, order: str = "RGGB", balance: tuple[float, float, float] = (1, 1, 1)
) -> RawFrame:
    counts = np.rint(mosaic * (_WHITE - _BLACK) + _BLACK).clip(0, _WHITE).astype(np.uint16)
    return RawFrame(counts, order, (_BLACK,) * 4, _WHITE, balance)


def as_jpeg(picture: Tensor, quality: int) -> Frame:
    pixels = picture.mul(255).round().byte()
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(pixels.permute(1, 2, 0).numpy()).save(
            path := Path(folder, "shaken.jpg"), quality=quality
        )
        return read(path)


def photographed(
    light: Tensor, gain: float, rng: np.random.Generator, tone: Tone | None = None, quality: int = 95
) -> Frame:
    """3×H×W light as a JPEG, by default with sRGB's curve."""
    return as_jpeg((tone or Tone())(torch.from_numpy(noisy(light.numpy(), gain, rng))), quality)


def camera_tone(rng: np.random.Generator) -> Tone:
    return Tone(
        gamma=rng.uniform(1.9, 2.4), contrast=rng.uniform(0.1, 0.6), shoulder=rng.uniform(2, 4), lift=1.1
    )


def light_of(path: Path) -> Tensor:
    """Up to 800×1000 pixels of a photo."""
    photo = torch.from_numpy(np.array(Image.open(path).convert("RGB")))[:800, :1000]
    return decode_srgb(photo.permute(2, 0, 1) / 255)
