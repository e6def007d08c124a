"""A camera's colour: its matrix and its white balance (DNG 1.7, chapter 6)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frenet.formats.names import T
from frenet.formats.tags import Directory

Matrix = NDArray[np.float64]
Balance = tuple[float, float, float]

XYZ_FROM_SRGB = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
D65 = 21
_KELVIN = {1: 5500, 2: 4200, 3: 2850, 4: 5500, 9: 5500, 10: 6500, 11: 7500, 17: 2850, 18: 4870, 19: 6770}
_KELVIN |= {20: 5500, 21: 6500, 22: 7500, 23: 5000, 24: 3200}


def encode_srgb(light: Matrix) -> Matrix:
    """IEC 61966-2-1."""
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def decode_srgb(encoded: Matrix) -> Matrix:
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def camera_from_xyz(tags: Directory) -> Matrix | None:
    """The calibration nearest to daylight, or None if the tags hold none that can be inverted."""
    calibrations = sorted(
        (0, 1), key=lambda i: abs(_KELVIN.get(tags.integer(T.CalibrationIlluminant1 + i), 0) - 6500)
    )
    for index in calibrations:
        matrix = tags.numbers(T.ColorMatrix1 + index)
        unit = tags.numbers(T.CameraCalibration1 + index, np.eye(3))
        analog = tags.numbers(T.AnalogBalance, np.ones(3))
        if (matrix.size, unit.size, analog.size) == (9, 9, 3):
            product = np.diag(analog) @ unit.reshape(3, 3) @ matrix.reshape(3, 3)
            if np.linalg.cond(product) < 1e4 and (product @ XYZ_FROM_SRGB.sum(1) > 0).all():
                return product
    return None


def srgb_from_camera(tags: Directory) -> Matrix:
    """From white-balanced camera values to linear sRGB. Each row sums to one, so grey stays grey."""
    matrix = camera_from_xyz(tags)
    if matrix is None:
        return np.eye(3)
    camera_from_srgb = matrix @ XYZ_FROM_SRGB
    return np.linalg.inv(camera_from_srgb / camera_from_srgb.sum(1, keepdims=True))


def assumed_camera_from_xyz(balance: Balance) -> Matrix:
    """For an unknown camera: sRGB primaries, under which `balance` is that of daylight."""
    return np.linalg.inv(XYZ_FROM_SRGB) / np.array(balance)[:, None]


def balance_of(gains: ArrayLike) -> Balance | None:
    """Red, green and blue gains scaled to green, or None if no real light could need them."""
    values = np.ravel(gains)[:3].astype(np.float64)
    if len(values) < 3 or not (np.isfinite(values).all() and 0 < values.max() < 100 * values.min()):
        return None
    return float(values[0] / values[1]), 1.0, float(values[2] / values[1])


def stated_balance(tags: Directory) -> Balance | None:
    neutral, white, matrix = (
        tags.numbers(T.AsShotNeutral),
        tags.numbers(T.AsShotWhiteXY),
        camera_from_xyz(tags),
    )
    if not neutral.size and white.size == 2 and matrix is not None:
        neutral = matrix @ (white[0], white[1], 1 - white.sum())
    return balance_of(1 / neutral) if neutral.all() else None
