"""The tone curve that a picture says its numbers follow."""

import re
from typing import Literal

import numpy as np

from frenet.formats import icc
from frenet.formats.icc import Values
from frenet.formats.metadata import picture_metadata
from frenet.frame import Frame

Curve = float | Literal["pq", "hlg"]

CURVE_OF_CODE: dict[int, Curve] = {
    4: 2.2,
    5: 2.8,
    8: 1.0,
    16: "pq",
    17: 2.6,
    18: "hlg",
}  # ITU-T H.273, table 3
# Darker values are left out, since a plain gamma often has a short straight toe, or is sampled coarsely.
_SIGNAL = np.linspace(0.05, 1, 96)
_NEAR = 0.01
"""In signal. The sRGB curve lies 0.03 from the gamma that is nearest to it."""


def stated_curve(frame: Frame) -> Curve | None:
    """The exponent that decodes a plain gamma, which is 1 for linear light, or the name of an HDR curve.

    None for curves like those of sRGB and BT.709, for unknown ones, and where the file states none.
    """
    icc_profile = picture_metadata(frame).icc
    return _of_profile(icc_profile) if icc_profile else None


def pq_light(signal: Values) -> Values:
    """In cd/m² (ITU-R BT.2100, table 4)."""
    power = signal ** (32 / 2523)
    return 10000 * ((power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)


def hlg_light(signal: Values) -> Values:
    """The scene's light, from 0 to 1 (ITU-R BT.2100, table 5)."""
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper)


def _of_profile(profile: bytes) -> Curve | None:
    tags = icc.tags_of(profile)
    if coded := CURVE_OF_CODE.get(int.from_bytes(tags.get(b"cicp", b"")[9:10])):
        return coded
    light = icc.light_of(tags.get(b"gTRC") or tags.get(b"kTRC", b""), _SIGNAL)
    if light is None:
        # HDR profiles made of look-up tables hold a tone mapping too, so only their names tell.
        name = tags.get(b"desc", b"").replace(b"\0", b"")
        return (
            "pq" if re.search(rb"\bPQ\b|\b2084\b", name) else "hlg" if re.search(rb"\bHLG\b", name) else None
        )
    if not (np.isfinite(light).all() and light.min() >= 0 and light[-1] > light[0]):
        return None
    return _plain_gamma(light) or _hdr_curve(light)


def _plain_gamma(light: Values) -> float | None:
    middle = (_SIGNAL > 0.2) & (_SIGNAL < 0.8)
    gamma = float(np.median(np.log(light[middle].clip(1e-9)) / np.log(_SIGNAL[middle])))
    plain = gamma > 0.1 and np.abs(light ** (1 / gamma) - _SIGNAL).max() < _NEAR
    return round(gamma, 2) if plain else None


def _hdr_curve(light: Values) -> Curve | None:
    """A profile may put its white anywhere on the curve, and clip what lies above."""
    usable = (light > 30 / 65535) & (light < 0.98 * light[-1])

    def follows(reference: Values) -> bool:
        return usable.sum() > 20 and np.ptp(np.log(light[usable] / reference[usable])) < 0.1

    scene = hlg_light(_SIGNAL)
    return "pq" if follows(pq_light(_SIGNAL)) else "hlg" if follows(scene) or follows(scene**1.2) else None
