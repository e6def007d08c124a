"""How bright a RAW file renders itself. RawTherapee matches its default curve to the embedded preview, and
file browsers show it, so a result's preview takes the tones of its source's."""

import numpy as np

from frenet.formats import camera_rgb
from frenet.formats.colour import XYZ_FROM_SRGB, encode_srgb, srgb_from_camera
from frenet.formats.metadata import Look
from frenet.formats.tags import Directory
from frenet.frame import Counts, Frame

_QUANTILES = (0.5, 0.25, 0.75, 0.1, 0.9, 0.02, 0.98)  # the surest first
_LEAST_STEP = 0.04  # between knots, in encoded values: nearer ones would fit a flat scene's noise
_BLACK = 8
_PLAUSIBLE = (1 / 4, 64)  # gains; past these the preview is a placeholder


def matched(frame: Frame, tags: Directory, preview: Counts | None) -> Look:
    """The curve that gives the frame the preview's histogram."""
    if preview is None or not preview.size:
        return Look()
    preview = preview.swapaxes(0, 1) if len(preview) > preview.shape[1] else preview
    bar, step = _bar(preview, frame.size), max(1, preview.shape[1] // 320)
    picture = preview[bar : len(preview) - bar]
    weights = XYZ_FROM_SRGB[1]
    light = (camera_rgb.sampled(frame) @ (weights @ srgb_from_camera(tags))).clip(0, 1)
    plain = encode_srgb(np.quantile(light, _QUANTILES))
    shown = np.quantile(picture[::step, ::step] @ (weights / 255), _QUANTILES)
    lowest, highest = encode_srgb(np.median(light) * np.array(_PLAUSIBLE))
    if not lowest <= shown[0] <= highest:
        return Look()
    knots = [(0.0, 0.0), (1.0, 1.0)]
    for index, knot in enumerate(zip(plain.tolist(), shown.tolist(), strict=True)):
        if min(abs(knot[0] - other) for other, _ in knots) > (_LEAST_STEP if index else 0):
            knots.append(knot)
    return Look(tuple(sorted(knots)), bar / len(picture))


def _bar(preview: Counts, size: tuple[int, int]) -> int:
    """The black rows above and below the picture: old previews are 4:3 whatever the sensor's shape."""
    spare = round(len(preview) - preview.shape[1] * min(size) / max(size)) // 2
    lit = np.flatnonzero(preview.max((1, 2)) > _BLACK)
    return int(min(spare + 1, lit[0], len(preview) - 1 - lit[-1])) if spare > 0 and lit.size else 0
