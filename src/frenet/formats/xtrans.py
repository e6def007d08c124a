"""Mosaics that are not Bayer: X-Trans is demosaiced for deblurring, and the others are refused by name."""

import io

import numpy as np

from frenet.errors import FrenetError
from frenet.formats import libraw
from frenet.formats.colour import Balance
from frenet.formats.faults import unsupported_sensor
from frenet.formats.metadata import Mosaic, checksum
from frenet.formats.names import CFA, T
from frenet.formats.sensor import measured
from frenet.formats.tags import BYTE, LONG, RATIONAL, SHORT, Directory, image_tags, serialise, tag, text
from frenet.frame import Counts, RgbFrame
from frenet.parallel import in_parallel

_STRIP, _MARGIN = 480, 24  # multiples of the pattern's 6
_SMALLEST = 512 - 2 * _MARGIN  # LibRaw refuses anything below its tile
_PEDESTAL = 1024  # room for noise below black


def refusal(pattern: str) -> FrenetError:
    """For a mosaic whose cell, row by row, is `pattern`."""
    if set(pattern) == set("RGB"):
        return unsupported_sensor(
            "a Quad Bayer mosaic" if len(pattern) == 16 else f"the mosaic {pattern[:36]}"
        )
    return unsupported_sensor(f"a {''.join(sorted(set(pattern), key='CMYRGBEW?'.find))} mosaic")


def is_xtrans(pattern: str) -> bool:
    return sorted(pattern) == list("B" * 8 + "G" * 20 + "R" * 8)


def _colours(pattern: str) -> Counts:
    return np.array(["RGB".index(letter) for letter in pattern]).reshape(6, 6)


def by_colour(mosaic: Counts, pattern: str) -> list[Counts]:
    """The red, the green and the blue samples."""
    places = (np.argwhere(_colours(pattern) == colour) for colour in range(3))
    return [np.concatenate([mosaic[y::6, x::6].ravel() for y, x in each]) for each in places]


def described(sensor: Directory, pattern: str, black: Counts, white: float) -> Directory:
    """`sensor` with the tags of this mosaic."""
    uniform = not np.ptp(black)
    return Directory(
        sensor.tags
        | {
            T.CFARepeatPatternDim: tag(SHORT, (6, 6)),
            T.CFAPattern: tag(BYTE, _colours(pattern)),
            T.BlackLevelRepeatDim: tag(SHORT, (1, 1) if uniform else (6, 6)),
            T.BlackLevel: tag(RATIONAL, black[0, 0] if uniform else black),
            T.WhiteLevel: tag(LONG, white),
        }
    )


def mosaic_of(frame: RgbFrame, samples: Counts, sensor: Directory) -> Mosaic:
    # Without the size of its cell, RawTherapee takes an X-Trans mosaic's black for 0.
    sensor = Directory({T.BlackLevelRepeatDim: tag(SHORT, (1, 1)), T.BlackLevel: tag(LONG, 0), **sensor.tags})
    return Mosaic(np.atleast_3d(samples), sensor, checksum(frame.pixels), frame.levels)


def demosaic(mosaic: Counts, pattern: str, cell: Counts, white: float, balance: Balance | None) -> RgbFrame:
    """Three colours a pixel, in the sensor's counts. `cell` is black at each place of the pattern.

    The colour that was measured stays exactly as it was, but for its place's departure from the mean black.
    """
    if mosaic.dtype.kind == "f":
        raise unsupported_sensor("a floating-point X-Trans mosaic")
    colours, black = _colours(pattern), float(np.rint(cell.mean()))
    if balance is None:
        height, width = (side // 6 * 6 for side in mosaic.shape)
        places = [np.argwhere(colours == colour)[0] for colour in range(3)]
        coarse = np.dstack([mosaic[y:height:6, x:width:6] for y, x in places])
        balance = measured(RgbFrame(coarse, black=(black,) * 3, white=(white,) * 3), None).balance
    # Interpolation follows differences between colours, so it is done on balanced values.
    gains = np.array(balance, np.float32) * np.float32((65535 - _PEDESTAL) / max(balance) / (white - black))
    pixels = np.empty((*mosaic.shape, 3), np.uint16)

    def strip(top: int) -> None:
        height, width = pixels[top : top + _STRIP].shape[:2]
        rows, columns = (np.arange(-_MARGIN, max(side, _SMALLEST) + _MARGIN) for side in (height, width))
        rows += top
        counts = mosaic[_inside(rows, len(mosaic))][:, _inside(columns, mosaic.shape[1])].astype(np.float32)
        counts -= cell.astype(np.float32)[rows % 6][:, columns % 6]
        counts *= gains[colours[rows % 6][:, columns % 6]]
        balanced = np.rint(counts + _PEDESTAL).clip(0, 65535).astype("<u2")
        found = _markesteijn(balanced, colours)[_MARGIN:, _MARGIN:][:height, :width].astype(np.float32)
        found -= _PEDESTAL
        found /= gains
        found += black + 0.5
        pixels[top : top + _STRIP] = found.clip(0, 65535, out=found)

    in_parallel(strip, range(0, len(mosaic), _STRIP))
    for (y, x), colour in np.ndenumerate(colours):
        own, shift = mosaic[y::6, x::6], np.int32(round(black - float(cell[y, x])))
        pixels[y::6, x::6, colour] = (own + shift).clip(0, 65535) if shift else own
    return measured(RgbFrame(pixels, linear=True, black=(black,) * 3, white=(white,) * 3), balance)


def _inside(indices: Counts, length: int) -> Counts:
    """Indices beyond an edge, moved to the nearest sample of the same place in the pattern."""
    last = length - 1
    return np.where(indices < 0, indices % 6, np.where(indices > last, last - (last - indices) % 6, indices))


def _markesteijn(mosaic: Counts, colours: Counts) -> Counts:
    """LibRaw's demosaicing takes only files, so the strip goes in as a bare DNG."""
    import rawpy

    tags = image_tags((*mosaic.shape, 1), 16, CFA, compression=1) | {
        T.RowsPerStrip: tag(LONG, len(mosaic)),
        T.CFARepeatPatternDim: tag(SHORT, (6, 6)),
        T.CFAPattern: tag(BYTE, colours),
        T.DNGVersion: tag(BYTE, (1, 4, 0, 0)),
        T.UniqueCameraModel: text("X-Trans strip"),
    }
    with rawpy.imread(io.BytesIO(b"".join(serialise(Directory(tags, blocks=[mosaic.tobytes()]))))) as raw:
        # For X-Trans, PPG selects one pass of Markesteijn's method.
        return libraw.as_counts(raw, demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG)
