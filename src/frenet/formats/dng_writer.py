"""Frame to DNG: a preview in the first directory, and the sensor data in lossless tiles below it."""

from dataclasses import replace

import imagecodecs
import numpy as np

from frenet.formats.colour import D65, assumed_camera_from_xyz, stated_balance
from frenet.formats.developing import default_crop, preview_jpeg
from frenet.formats.lens_corrections import MAKERS_OWN
from frenet.formats.metadata import RawMetadata, checksum, raw_metadata
from frenet.formats.names import CFA, LINEAR_RAW, T
from frenet.formats.tags import (
    BYTE,
    LONG,
    RATIONAL,
    SHORT,
    SRATIONAL,
    Directory,
    Tag,
    image_tags,
    serialise,
    tag,
    text,
)
from frenet.frame import Counts, Frame, RawFrame, RgbFrame
from frenet.parallel import in_parallel
from frenet.version import __version__

_TILE, _PREVIEW = 512, 1280
_LOSSLESS_JPEG, _DEFLATE = 7, 8
_LEVELS = {T.BlackLevelRepeatDim, T.BlackLevel, T.BlackLevelDeltaH, T.BlackLevelDeltaV, T.WhiteLevel}
_GEOMETRY = {T.ActiveArea, T.MaskedAreas, T.DefaultCropOrigin, T.DefaultCropSize, T.DefaultUserCrop}
_GEOMETRY |= {T.OpcodeList1, T.OpcodeList2, T.OpcodeList3, T.ProfileGainTableMap}


def encode(frame: Frame, xmp: bytes) -> list[bytes]:
    source = raw_metadata(frame)
    root = source.tags.without(())
    details = root.child(T.Exif)
    if not details.numbers(T.ExposureTime).any():  # some writers put 0 for "unknown", which is not valid
        details.tags.pop(T.ExposureTime, None)
    root.tags |= _preview(frame, root) | _colour(frame, root)
    floating = frame.counts()[0].dtype.kind == "f"
    oldest = b"\1\4\0\0" if floating else b"\1\3\0\0" if source.sensor.data(T.OpcodeList2) else b"\1\1\0\0"
    camera = f"{root.text(T.Make)} {root.text(T.Model)}".strip() or "Unknown camera"
    root.tags |= {
        T.DNGVersion: Tag(BYTE, max(root.data(T.DNGVersion), b"\1\4\0\0")),
        T.DNGBackwardVersion: Tag(BYTE, max(root.data(T.DNGBackwardVersion), oldest)),
        T.UniqueCameraModel: text(root.text(T.UniqueCameraModel) or camera),
        T.Orientation: tag(SHORT, frame.orientation),
        T.Software: text(f"frenet {__version__}"),
    }
    if xmp:
        root.tags[T.XMP] = Tag(BYTE, xmp)
    root.children[T.SubIFDs] = [_sensor(frame, source), *(source.masks if frame.size == source.size else ())]
    return serialise(root)


def _preview(frame: Frame, root: Directory) -> dict[int, Tag]:
    jpeg, size = preview_jpeg(default_crop(frame), _PREVIEW)
    root.blocks = [jpeg]
    return image_tags((*size, 3), 8, photometric=6, compression=7) | {
        T.NewSubfileType: tag(LONG, 1),
        T.RowsPerStrip: tag(LONG, size[0]),
        T.YCbCrCoefficients: tag(RATIONAL, (0.299, 0.587, 0.114)),
        T.YCbCrSubSampling: tag(SHORT, (2, 2)),
        T.YCbCrPositioning: tag(SHORT, 1),
        T.ReferenceBlackWhite: tag(RATIONAL, (0, 255, 128, 255, 128, 255)),
        T.PreviewColorSpace: tag(LONG, 2),
    }


def _colour(frame: Frame, root: Directory) -> dict[int, Tag]:
    tags: dict[int, Tag] = {}
    if len(frame.levels) == 1:
        return tags
    if T.ColorMatrix1 not in root.tags:
        tags[T.ColorMatrix1] = tag(SRATIONAL, assumed_camera_from_xyz(frame.balance))
        tags[T.CalibrationIlluminant1] = tag(SHORT, D65)
    if frame.balance != stated_balance(root):
        root.tags.pop(T.AsShotWhiteXY, None)
        tags[T.AsShotNeutral] = tag(RATIONAL, frame.balance[1] / np.array(frame.balance))
    return tags


def _sensor(frame: Frame, source: RawMetadata) -> Directory:
    mosaic = source.mosaic
    if mosaic and frame.levels == mosaic.levels and checksum(_samples(frame)) == mosaic.checksum:
        samples, sensor = mosaic.samples, mosaic.sensor.without(())
    else:
        samples, sensor = _described(frame, source)
    # Its default depends on the bits of a sample, which change.
    sensor.tags.setdefault(T.WhiteLevel, tag(LONG, [round(frame.levels[0][1])] * samples.shape[2]))
    sensor.tags.setdefault(T.DefaultCropOrigin, tag(LONG, (0, 0)))
    sensor.tags.setdefault(T.DefaultCropSize, tag(LONG, frame.size[::-1]))
    _store(samples, CFA if T.CFAPattern in sensor.tags else LINEAR_RAW, sensor)
    return sensor


def _samples(frame: Frame) -> Counts:
    return frame.mosaic[..., None] if isinstance(frame, RawFrame) else frame.pixels


def _described(frame: Frame, source: RawMetadata) -> tuple[Counts, Directory]:
    """The samples to store, and the tags that give their levels, pattern and geometry."""
    whole = frame.size == source.size
    sensor = source.sensor.without(() if whole else _GEOMETRY | MAKERS_OWN)
    if not whole or frame.levels != source.levels:
        frame = _black_at_zero(frame) if isinstance(frame, RgbFrame) else frame
        sensor = sensor.without(_LEVELS)
        sensor.tags |= _levels(frame)
    samples = _samples(frame)
    if whole and source.buffer is not None:
        top, left, bottom, right = sensor.numbers(T.ActiveArea).astype(int)
        active, samples = samples, source.buffer.copy()
        samples[top:bottom, left:right] = active
    if not isinstance(frame, RawFrame):
        return samples, sensor.without({T.CFARepeatPatternDim, T.CFAPattern})
    sensor.tags |= {
        T.CFARepeatPatternDim: tag(SHORT, (2, 2)),
        T.CFAPattern: tag(BYTE, ["RGB".index(letter) for letter in frame.order]),
        T.CFAPlaneColor: tag(BYTE, (0, 1, 2)),
        T.CFALayout: tag(SHORT, 1),
    }
    return samples, sensor


def _black_at_zero(frame: RgbFrame) -> RgbFrame:
    """darktable and RawTherapee misread any other black level where a pixel has three colours."""
    black, white = np.transpose(frame.levels)
    if len(black) == 1 or not black.any():
        return frame
    shifted = replace(frame, black=None, white=(float(np.ceil((white - black).max())),) * 3)
    pixels = np.empty_like(frame.pixels)

    def strip(top: int) -> None:
        window = top, 0, _TILE, frame.size[1]
        pixels[top : top + _TILE] = shifted.crop(*window).with_planes(frame.crop(*window).planes()).pixels

    in_parallel(strip, range(0, frame.size[0], _TILE))
    return replace(shifted, pixels=pixels)


def _levels(frame: Frame) -> dict[int, Tag]:
    black, white = zip(*frame.levels, strict=True)
    bayer = isinstance(frame, RawFrame)
    if isinstance(frame, RawFrame):
        black, white = frame.black, white[:1]
    integral = all(level == int(level) for level in black)
    return {
        T.BlackLevelRepeatDim: tag(SHORT, (2, 2) if bayer else (1, 1)),
        T.BlackLevel: tag(LONG if integral else RATIONAL, black),
        T.WhiteLevel: tag(LONG, np.rint(white)),
    }


def _tile_side(side: int, fewest: int) -> int:
    count = max(fewest, -(-side // _TILE))
    return -(-side // (16 * count)) * 16


def _store(samples: Counts, photometric: int, sensor: Directory) -> None:
    # LibRaw misreads both several strips and a single padded tile.
    height, width = _tile_side(samples.shape[0], 1), _tile_side(samples.shape[1], 2)
    floating = samples.dtype.kind == "f"
    # As two interleaved components, each sample of a mosaic is predicted from its own colour.
    # Where two tiles span the width exactly, LibRaw takes them for a camera's faulty stream.
    components = 1 if 2 * width == samples.shape[1] else 2

    def compress(corner: tuple[int, int]) -> bytes:
        tile = samples[corner[0] : corner[0] + height, corner[1] : corner[1] + width]
        if tile.shape[:2] != (height, width):
            tile = np.pad(tile, ((0, height - tile.shape[0]), (0, width - tile.shape[1]), (0, 0)), "edge")
        tile = np.ascontiguousarray(tile, np.float32 if floating else np.uint16)
        if floating:
            return bytes(
                imagecodecs.deflate_encode(imagecodecs.floatpred_encode(tile, axis=-2).tobytes(), level=4)
            )
        # Predictor 1 is the only one that darktable decodes.
        colour = "RGB" if tile.shape[2] == 3 else None
        jpeg = imagecodecs.jpeg8_encode(
            tile if colour else tile.reshape(height, -1, components),
            lossless=True,
            predictor=1,
            bitspersample=16,
            colorspace=colour,
            outcolorspace=colour,
        )
        return bytes(jpeg)

    corners = [(y, x) for y in range(0, samples.shape[0], height) for x in range(0, samples.shape[1], width)]
    sensor.blocks = in_parallel(compress, corners)
    sensor.tags |= image_tags(
        samples.shape, 32 if floating else 16, photometric, _DEFLATE if floating else _LOSSLESS_JPEG
    )
    sensor.tags |= {T.TileWidth: tag(LONG, width), T.TileLength: tag(LONG, height)}
    if floating:
        sensor.tags |= {T.Predictor: tag(SHORT, 3), T.SampleFormat: tag(SHORT, [3] * samples.shape[2])}
