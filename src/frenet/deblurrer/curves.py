"""Which tone curve a picture is deblurred through: the one that it states, or else the one its blur shows."""

from functools import lru_cache

from frenet.encoding import Encoding
from frenet.formats.curves import Curve, hlg_light, pq_light, stated_curve
from frenet.frame import Frame
from frenet.tone_curve import ToneCurve

_PQ_WHITE, _HLG_WHITE = 203, 0.265
"""The light of a white surface (ITU-R BT.2408, table 1)."""


@lru_cache(8)
def _tables(curve: Curve) -> ToneCurve | None:
    if curve == "pq":
        return ToneCurve(lambda values: pq_light(values) / _PQ_WHITE)
    if curve == "hlg":
        return ToneCurve(lambda values: hlg_light(values) / _HLG_WHITE)
    return None if curve == 1 else ToneCurve(lambda values: values**curve)


def with_gamma(encoding: Encoding, curve: Curve | None) -> Encoding:
    """An encoding whose curve is already known stays as it is."""
    return encoding.with_curve(_tables(curve)) if curve and encoding.kind == "srgb" else encoding


def encoding_of(frame: Frame, gamma: float | None = None) -> Encoding:
    return with_gamma(Encoding.of(frame), stated_curve(frame) or gamma)
