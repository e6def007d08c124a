"""Frames as sRGB pictures: for previews, for the local page, and for people with no raw developer."""

import io
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from frenet.formats import camera_rgb
from frenet.formats.colour import encode_srgb, srgb_from_camera
from frenet.formats.metadata import is_sensor_data, picture_metadata, raw_metadata
from frenet.formats.names import T
from frenet.frame import Counts, Frame, RgbFrame
from frenet.parallel import in_parallel

_STRIP, _MARGIN = 128, 4
_KNEE = 0.5
_MOST_GAIN = 16


def develop(
    frame: Frame, *, exposure: float | None = None, longest: int | None = None, upright: bool = True
) -> NDArray[np.uint8]:
    """The whole frame as H×W×3 sRGB, with no side above `longest`.

    `exposure` is a gain on linear light, by default `auto_exposure(frame)`. A picture has no need of one.
    """
    size = _fitted(frame.size, longest)
    if isinstance(frame, RgbFrame) and not frame.linear:
        pixels = _picture(frame, size)
    else:
        pixels = _render(frame, size, exposure, np.uint8)
    return turn(pixels, frame.orientation if upright else 1)


def _fitted(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    scale = min(1.0, longest / max(size)) if longest else 1.0
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def auto_exposure(frame: Frame) -> float:
    """The gain that brings all but the brightest hundredth of a RAW frame near white. It never darkens."""
    if not is_sensor_data(frame):
        return 1.0
    bright = float(np.quantile(camera_rgb.sampled(frame)[..., 1], 0.99))
    headroom = max(1.0, float(frame.clip.min()))  # a merged exposure keeps its subject far below its peak
    return float(np.clip(0.9 / max(bright, 1e-9), 1, _MOST_GAIN * headroom))


def finished(frame: Frame, dtype: type[np.unsignedinteger], exposure: float | None) -> Counts:
    """Sensor data as the camera would show it: cropped, with square pixels, and upright."""
    frame = default_crop(frame)
    pixels = _render(frame, frame.size, exposure, dtype)
    across, down = default_scale(frame)
    if across != down:
        pixels = cv2.resize(pixels, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)
    return turn(pixels[..., :1] if len(frame.levels) == 1 else pixels, frame.orientation)


def default_scale(frame: Frame) -> tuple[float, float]:
    """What the width and the height are multiplied by, to make the pixels square."""
    across, down = np.resize(raw_metadata(frame).sensor.numbers(T.DefaultScale, 1), 2).clip(0.25, 4).tolist()
    return (across, down) if across != down else (1.0, 1.0)


def default_crop(frame: Frame) -> Frame:
    source = raw_metadata(frame)
    origin, size = (
        source.sensor.numbers(code).astype(int) for code in (T.DefaultCropOrigin, T.DefaultCropSize)
    )
    if frame.size != source.size or (origin.size, size.size) != (2, 2):
        return frame
    (left, top), (width, height) = origin.tolist(), size.tolist()
    fits = 0 <= top < top + height <= frame.size[0] and 0 <= left < left + width <= frame.size[1]
    return frame.crop(top, left, height, width) if fits else frame


def preview_jpeg(frame: Frame, longest: int, quality: int = 88) -> tuple[bytes, tuple[int, int]]:
    """A JPEG to embed, unturned like the pixels beside it, and its height and width.

    Sensor data gets the tones of its source's preview, or else the exposure that the source states.
    """
    if is_sensor_data(frame):
        source = raw_metadata(frame)
        stops = 0 if source.look.knots else source.tags.numbers(T.BaselineExposure, 0)[0].clip(-8, 8)
        pixels = _render(frame, _fitted(frame.size, longest), 2.0**stops, np.uint8, source.look.knots)
        # RawTherapee counts a preview's bars as shadows, so only with them does it treat both files alike.
        bars = [round(source.look.bar * side) * (side == min(pixels.shape[:2])) for side in pixels.shape[:2]]
        pixels = np.pad(pixels, [(bar, bar) for bar in (*bars, 0)])
    else:
        pixels = develop(frame, longest=longest, upright=False)
    import imagecodecs  # Training on synthetic samples needs no codecs.

    jpeg = imagecodecs.jpeg8_encode(pixels, quality, subsampling="420", optimize=True)
    return bytes(jpeg), (pixels.shape[0], pixels.shape[1])


def turn(pixels: Counts, orientation: int) -> Counts:
    """Stored pixels as they are meant to be seen (Exif 2.32, 4.6.4)."""
    if orientation == 1:
        return np.ascontiguousarray(pixels)
    if orientation > 4:
        pixels = cv2.transpose(pixels).reshape(pixels.shape[1], pixels.shape[0], -1)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip).reshape(pixels.shape)


def to_8_bits(pixels: Counts) -> Counts:
    if pixels.dtype == np.uint8:
        return pixels
    return cv2.convertScaleAbs(np.ascontiguousarray(pixels), alpha=1 / 257).reshape(pixels.shape)


@lru_cache(maxsize=8)
def _tone_curve(gain: float, dtype: np.dtype, knots: tuple[tuple[float, float], ...]) -> Counts:
    """From 16-bit linear to sRGB. A shoulder takes up what the gain would push past white."""
    light = np.linspace(0, gain, 65536)
    if gain > 1:
        over = (light - _KNEE).clip(0)
        bend = 1 / (1 - _KNEE) - 1 / (gain - _KNEE)
        light = np.minimum(light, _KNEE) + over / (1 + bend * over)
    encoded = np.interp(encode_srgb(light), *np.transpose(knots)) if knots else encode_srgb(light)
    return np.rint(encoded * np.iinfo(dtype).max).astype(dtype)


def _render(
    frame: Frame,
    size: tuple[int, int],
    exposure: float | None,
    dtype: type[np.unsignedinteger],
    knots: tuple[tuple[float, float], ...] = (),
) -> Counts:
    matrix = srgb_from_camera(raw_metadata(frame).tags) * 65535
    curve = _tone_curve(auto_exposure(frame) if exposure is None else float(exposure), np.dtype(dtype), knots)
    small = None if size == frame.size else camera_rgb.reduced(frame, size)
    pixels = np.empty((*size, 3), dtype)

    def strip(top: int) -> None:
        if small is None:
            above = min(top, _MARGIN)
            balanced = camera_rgb.full_size(frame.crop(top - above, 0, above + _STRIP + _MARGIN, size[1]))
            balanced = balanced[above : above + _STRIP]
        else:
            balanced = small[top : top + _STRIP]
        linear = cv2.transform(balanced, matrix).clip(0, 65535).astype(np.uint16)
        curve.take(linear, out=pixels[top : top + _STRIP], mode="clip")

    in_parallel(strip, range(0, size[0], _STRIP))
    return pixels


def _picture(frame: RgbFrame, size: tuple[int, int]) -> Counts:
    pixels = to_8_bits(camera_rgb.shrink(frame.pixels, size))
    if icc := picture_metadata(frame).icc:
        pixels = _to_srgb(pixels, icc)
    return pixels.repeat(3 // pixels.shape[2], axis=2) if pixels.shape[2] == 1 else pixels.copy()


def _to_srgb(pixels: Counts, icc: bytes) -> Counts:
    from PIL import Image, ImageCms

    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    try:
        return np.asarray(
            ImageCms.profileToProfile(
                image, io.BytesIO(icc), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
        )
    except ImageCms.PyCMSError:  # viewers, too, show a picture with an unusable profile as sRGB
        return pixels
