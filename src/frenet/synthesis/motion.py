"""Random hand shake."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from frenet.blur.shake import Shake

POSES = 256
_HARMONICS = np.arange(1, 9)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def one_of(rng: np.random.Generator, values: Sequence[float], odds: Sequence[float] | None = None) -> float:
    return float(rng.choice(values, p=odds))


def _oscillation(rng: np.random.Generator) -> np.ndarray:
    """POSES×4 sums of oscillators, which are often slower than the exposure."""
    time = np.linspace(0, 1, POSES)[:, None, None]
    cycles = log_uniform(rng, 0.04, 0.9) * _HARMONICS * rng.uniform(0.7, 1.3, (4, len(_HARMONICS)))
    sizes = rng.normal(size=cycles.shape) * _HARMONICS ** -rng.uniform(1.2, 2.6)
    return (sizes * np.sin(2 * np.pi * (cycles * time + rng.random(cycles.shape)))).sum(-1)


def _wander(rng: np.random.Generator) -> np.ndarray:
    """POSES×4 drifts whose speed changes at random, as in a long exposure."""
    time, knots = np.linspace(0, 1, POSES)[:, None], np.linspace(0, 1, rng.integers(3, 18))
    speeds = np.exp(-(((time - knots) * len(knots)) ** 2)) @ rng.normal(size=(len(knots), 4))
    return (speeds + rng.normal(size=4) * rng.choice([0.2, 0.8, 3])).cumsum(0)


def draw_shake(rng: np.random.Generator, length: float, *, roll: bool = False) -> Shake:
    """A path `length` pixels across at the frame's centre.

    A hand is a few oscillators. An exposure shorter than their periods sees an arc; a longer one sees hooks
    and loops, and dwells where they turn.
    """
    waves = _oscillation(rng) if rng.random() < 0.65 else _wander(rng)
    waves -= waves.mean(0)
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    pan = waves[:, :2] * (1, rng.uniform(0.25, 1)) @ turn
    pace = waves[:, 3] / waves[:, 3].std()
    weights = np.exp(rng.uniform(0, 0.7) * pace)
    for _ in range(rng.choice(4, p=(0.68, 0.17, 0.1, 0.05))):  # The hand rests, often at an end.
        weights[rng.choice([0, -1, int(rng.integers(POSES))])] += rng.uniform(0.02, 0.2) * weights.sum()
    twist = waves[:, 2] / np.ptp(waves[:, 2]) * np.ptp(pan, axis=0).max() * rng.uniform(0, 0.7) * roll
    poses = torch.tensor(np.column_stack([pan, twist]), dtype=torch.float32)
    shake = Shake(poses, torch.tensor(weights, dtype=torch.float32), rng.uniform(0, 0.7) * roll).centred()
    return shake.scaled(length / float(shake.extents(torch.zeros(1, 2))[0]))


def draw_angle(rng: np.random.Generator) -> float:
    return rng.choice([0, np.pi / 2, *rng.uniform(0, np.pi, 2)])


def straight(length: float, angle: float) -> Shake:
    poses = np.linspace(-0.5, 0.5, POSES)[:, None] * length * [np.sin(angle), np.cos(angle), 0]
    return Shake(torch.from_numpy(poses).float(), torch.ones(POSES)).centred()


def _jolted(shake: Shake, length: float, rng: np.random.Generator) -> Shake:
    """With tremor and sudden turns, as when a finger presses or a mirror strikes."""
    kicks = rng.normal(size=(POSES, 3)) * (rng.random((POSES, 1)) < log_uniform(rng, 0.01, 0.3))
    time = np.arange(POSES)[:, None]
    decay = np.exp(-time / log_uniform(rng, 4, 60)) * np.cos(time * rng.uniform(0, 0.15))
    speeds = np.fft.irfft(np.fft.rfft(kicks, axis=0) * np.fft.rfft(decay, axis=0), axis=0)
    path = speeds.cumsum(0) * (1, 1, 0.3 * bool(shake.perspective))
    path *= length * log_uniform(rng, 0.15, 1.5) / (np.ptp(path) + 1e-9)
    jolted = replace(shake, poses=shake.poses + torch.from_numpy(path).float()).centred()
    return jolted.scaled(length / (float(jolted.extents(torch.zeros(1, 2))[0]) + 1e-9))


def _widened(shake: Shake, width: float, rng: np.random.Generator) -> Shake:
    """As a path comes out of a lens, or of vibration: a band of uneven brightness."""
    jitter = rng.normal(size=(4 * POSES, 3)) * (width, width * rng.uniform(0.7, 1.3), 0)
    uneven = np.interp(np.arange(4 * POSES) / POSES, np.linspace(0, 4, 24), rng.normal(size=24))
    weights = (
        shake.weights.repeat_interleave(4) * torch.from_numpy(np.exp(rng.uniform(0, 0.6) * uneven)).float()
    )
    poses = shake.poses.repeat_interleave(4, 0) + torch.from_numpy(jitter).float()
    return replace(shake, poses=poses, weights=weights).centred()


def draw_motion(length: float, lines: float, rng: np.random.Generator) -> Shake:
    """A hand's path or, with the probability `lines`, the even line of a short exposure or a pan."""
    if rng.random() < lines:
        return straight(length, draw_angle(rng))
    shake = draw_shake(rng, length, roll=rng.random() < 0.45)
    shake = _jolted(shake, length, rng) if rng.random() < 0.25 else shake
    return _widened(shake, min(rng.uniform(0.2, 0.8), length / 10), rng) if rng.random() < 0.3 else shake
