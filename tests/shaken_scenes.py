"""Small scenes with a known shake."""

import numpy as np
import torch
from skimage import data

from frenet.blur.kernels import distance
from frenet.blur.shake import Shake
from frenet.colour import decode_srgb, encode_srgb, mosaic_of
from frenet.frame import RawFrame, RgbFrame
from frenet.judge.verdict import Blur

BLACK, WHITE, BALANCE = (500, 510, 520, 530), 16383, (2.0, 1.0, 1.5)
CENTRE = torch.zeros(1, 2)


def light(name="astronaut"):
    return 0.9 * decode_srgb(torch.from_numpy(getattr(data, name)()).permute(2, 0, 1) / 255)


def line(length, degrees):
    along = torch.linspace(-length / 2, length / 2, 128)[:, None]
    angle = np.radians(degrees)
    return Shake(along * torch.tensor([-np.sin(angle), np.cos(angle), 0]).float(), torch.ones(128) / 128)


def degrees_apart(first, second):
    """A blur has no front or back, so 179° lies 1° from 0°."""
    return abs((float(first) - second + 90) % 180 - 90)


def raw(scene, order="RGGB", noise=5e-5, read=1e-4):
    signal = mosaic_of(scene / torch.tensor(BALANCE)[:, None, None], order).numpy()
    signal = signal + np.random.default_rng(0).normal(size=signal.shape) * np.sqrt(
        noise * signal.clip(0) + read**2
    )
    height, width = signal.shape
    black = np.tile(np.reshape(BLACK, (2, 2)), (height, width))[:height, :width]
    counts = np.rint(signal * (WHITE - black) + black).clip(0, WHITE).astype(np.uint16)
    return RawFrame(counts, order, BLACK, WHITE, BALANCE)


def picture(scene, bits=8):
    values = encode_srgb(scene.clamp(0, 1)).permute(1, 2, 0).numpy() * (2**bits - 1)
    return RgbFrame(np.ascontiguousarray(np.rint(values).astype(f"uint{bits}")))


def known(shake, frame):
    """A verdict that skips the measuring."""
    return Blur("shaken", float(shake.extents(CENTRE)[0]), 0, 1, shake, frame.size)


def distance_between(one, other, places=CENTRE):
    return float(distance(one.kernels(places, 63), other.kernels(places, 63)).mean())


def error(frame, truth, border=10):
    """In dB: lower is better."""
    difference = (frame.planes() - truth.planes())[:, border:-border, border:-border]
    return 10 * np.log10(np.mean(difference**2))
