"""ICC profiles for colour that a file states in other ways, since every format and viewer takes a profile."""

from dataclasses import replace

import numpy as np

from frenet.formats import icc
from frenet.formats.curves import CURVE_OF_CODE, Curve, hlg_light, pq_light
from frenet.formats.icc import Chromaticities, Values
from frenet.formats.metadata import picture_metadata
from frenet.frame import RgbFrame

_D65, _C = (0.3127, 0.329), (0.31, 0.316)
SRGB = (*_D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_P3, _BT_601 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06), (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)
_PRIMARIES: dict[int, Chromaticities] = {  # ITU-T H.273, table 2
    4: (*_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: _BT_601,
    7: _BT_601,
    8: (*_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),
}
_PAPER_WHITE = 203
"""In cd/m² (ITU-R BT.2408)."""
_KNEE = 0.5


def is_hdr(cicp: tuple[int, int]) -> bool:
    return isinstance(CURVE_OF_CODE.get(cicp[1]), str)


def profile_of(cicp: tuple[int, int], *, grey: bool) -> bytes:
    """That of PQ or HLG names its curve for viewers that show HDR, and tone-maps for the others."""
    code = bytes([cicp[0] % 256, cicp[1], 0, 1]) if is_hdr(cicp) else b""
    return profile_for(_PRIMARIES.get(cicp[0], SRGB), CURVE_OF_CODE.get(cicp[1]), grey=grey, cicp=code)


def profile_for(primaries: Chromaticities, curve: Curve | None, *, grey: bool, cicp: bytes = b"") -> bytes:
    """Nothing for sRGB, which viewers assume. No `curve` stands for that of sRGB."""
    if curve is None and (grey or np.allclose(primaries, SRGB, atol=0.002)):
        return b""
    if curve is None:
        tone = icc.parametric(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    else:
        tone = icc.sampled(_tone_mapped(curve)) if isinstance(curve, str) else icc.parametric(curve)
    name = curve.upper() if isinstance(curve, str) else f"Gamma {curve:g}" if curve else "sRGB curve"
    return icc.build(f"{name}, with the source's primaries", None if grey else primaries, tone, cicp)


def in_standard_range(frame: RgbFrame) -> RgbFrame:
    """A PQ or HLG picture tone-mapped to sRGB, as those curves band in 8 bits. Others as they are."""
    source = picture_metadata(frame)
    if not (source.cicp and is_hdr(source.cicp)):
        return frame
    import imagecodecs  # Training on synthetic samples needs no codecs.

    srgb, pixels = imagecodecs.cms_profile("srgb"), np.ascontiguousarray(frame.pixels)
    converted = imagecodecs.cms_transform(
        pixels if pixels.shape[2] == 3 else pixels[..., 0],
        source.icc,
        srgb,
        colorspace="rgb" if pixels.shape[2] == 3 else "gray",
        outcolorspace="rgb",
        intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
        flags=imagecodecs.CMS.FLAGS.HIGHRESPRECALC,
    )
    return replace(frame, pixels=converted, metadata=replace(source, icc=srgb, cicp=None))


def _tone_mapped(curve: str) -> Values:
    """Light up to half of paper white stays as it is, and a shoulder takes up the rest."""
    signal = np.linspace(0, 1, 2048)
    light = (pq_light(signal) if curve == "pq" else 1000 * hlg_light(signal) ** 1.2) / _PAPER_WHITE
    over, bend = (light - _KNEE).clip(0), 1 / (1 - _KNEE) - 1 / (light[-1] - _KNEE)
    return np.minimum(light, _KNEE) + over / (1 + bend * over)
