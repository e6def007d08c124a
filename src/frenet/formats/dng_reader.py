"""DNG to frame. Levels and geometry come from the tags themselves, which LibRaw misreads at odd margins."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from frenet.errors import FrenetError
from frenet.formats import bad_pixels, dng_samples, exif, flash, lenses, look, maker_notes, opcodes, xtrans
from frenet.formats.colour import stated_balance
from frenet.formats.data import Data
from frenet.formats.faults import check_size, damaged, unsupported_sensor
from frenet.formats.metadata import RawMetadata
from frenet.formats.names import CFA, STORAGE, T
from frenet.formats.sensor import measured
from frenet.formats.tags import BYTE, UNDEFINED, Directory, Tag, images, tag
from frenet.frame import BAYER_ORDERS, Counts, Frame, RawFrame, RgbFrame

_MOSAIC = {T.CFARepeatPatternDim, T.CFAPattern, T.CFAPlaneColor, T.CFALayout, T.BayerGreenSplit}
# DNG 1.7, chapter 4: the tags whose usage is "Raw IFD".
_OF_SENSOR = _MOSAIC | {*range(50712, 50721), 50737, 50738, 50780, 50829, 50830, 51008, 51009, 51022, 51041}
_OF_SENSOR |= {50935, 51125, 52525}
# Digests, identifiers and previews of the old pixels, the embedded original, and profiles held by offset.
_STALE = {50781, 50828, 50933, *range(50966, 50974), 51111, 51114, 51182, 37724, T.XMP, T.ExifCFAPattern}
_MASK_TYPES = (4, 5, 8, 9, 0x10004)


def read(path: Path, data: Data) -> Frame:
    data = data[:]
    root, *others = found = images(data)
    raw = next(
        (image for image in found if image.holds_sensor_data and not image.integer(T.NewSubfileType)), None
    )
    if raw is None:
        raise damaged()
    height, width, samples = (raw.integer(c, 1) for c in (T.ImageLength, T.ImageWidth, T.SamplesPerPixel))
    check_size(height, width)
    if not (root.whole and raw.whole) or any(extent.stop > len(data) for extent in raw.extents()):
        raise damaged()
    pattern = _pattern(raw)
    if samples not in ((1,) if pattern else (1, 3)):
        raise unsupported_sensor(f"a DNG of {samples} colours a pixel")
    for code in (T.OpcodeList2, T.OpcodeList3):
        opcodes.split(raw.data(code))

    buffer = dng_samples.decode(data, raw, (height, width, samples))
    top, left, bottom, right = (int(edge) for edge in raw.numbers(T.ActiveArea, (0, 0, height, width)))
    if not (0 <= top < bottom <= height and 0 <= left < right <= width):
        raise damaged()
    active = buffer[top:bottom, left:right]
    black, white = _levels(raw, active)
    balance = stated_balance(root)
    sensor = raw.without(STORAGE | _STALE | {T.LinearizationTable})
    if raw is root:
        sensor = Directory({code: value for code, value in sensor.tags.items() if code in _OF_SENSOR})
    if samples == 1:
        area, table = np.s_[top:bottom, left:right], raw.numbers(T.LinearizationTable)
        _mend(buffer[..., 0], area, pattern or "G", sensor, T.OpcodeList1, table)
        _mend(active[..., 0], np.s_[:, :], pattern or "G", sensor, T.OpcodeList2, None)

    frame: Frame
    mosaic = None
    if pattern in BAYER_ORDERS:
        a, b, c, d = (float(black[y::2, x::2].mean()) for y in (0, 1) for x in (0, 1))
        frame = measured(RawFrame(active[..., 0], pattern, (a, b, c, d), white[0]), balance)
    elif pattern:
        cell = black[..., 0][np.arange(6) % len(black)][:, np.arange(6) % black.shape[1]]
        frame = xtrans.demosaic(active[..., 0], pattern, cell, white[0], balance)
        mosaic = xtrans.mosaic_of(frame, buffer, sensor)
        sensor = _for_three_planes(sensor)
    else:
        frame = RgbFrame(active, linear=True, black=tuple(black.mean((0, 1)).tolist()), white=white)
        frame = measured(_undo_curves(frame, sensor), balance)
    as_stored = np.may_share_memory(frame.counts()[0], buffer)
    if not as_stored:
        sensor = sensor.without({T.ActiveArea, T.MaskedAreas, T.OpcodeList1})

    masks = [image for image in others if image.integer(T.NewSubfileType) in _MASK_TYPES]
    tags = _carried(data, root, raw)
    metadata = RawMetadata(
        size=frame.size,
        kind="DNG",
        tags=tags,
        xmp=root.data(T.XMP),
        sensor=sensor,
        buffer=buffer if as_stored and active.shape != buffer.shape else None,
        masks=tuple(replace(mask, blocks=[data[extent] for extent in mask.extents()]) for mask in masks),
        levels=frame.levels if as_stored else None,
        mosaic=mosaic,
        look=look.matched(frame, tags, flash.small_preview(data)),
    )
    return replace(frame, metadata=metadata, orientation=exif.orientation(root))


def _pattern(raw: Directory) -> str:
    """The mosaic's cell as letters, or nothing for a linear image."""
    if raw.integer(T.Photometric) != CFA:
        return ""
    letters = ["RGBCMYW?"[min(7, int(colour))] for colour in raw.numbers(T.CFAPlaneColor, (0, 1, 2))]
    pattern = "".join(letters[int(index)] for index in raw.numbers(T.CFAPattern))
    shape = raw.numbers(T.CFARepeatPatternDim, (2, 2)).astype(int).tolist()
    cell = np.array(list(pattern)).reshape(shape)
    if raw.integer(T.CFALayout, 1) != 1:
        raise unsupported_sensor("a staggered mosaic (Super CCD)")
    if shape == [6, 6] and xtrans.is_xtrans(pattern):
        return pattern
    order = "".join(cell[:2, :2].flat)
    if order not in BAYER_ORDERS or not np.array_equal(cell, np.tile(cell[:2, :2], np.array(shape) // 2)):
        raise xtrans.refusal(pattern)
    return order


def _mend(
    mosaic: Counts, area: tuple[slice, slice], pattern: str, sensor: Directory, code: T, table: Counts | None
) -> None:
    """Apply a list's opcodes for bad pixels within the active `area`, and take them off it.

    `table` is what became of the values that the list sees, or None if they are not the stored ones.
    """
    try:
        listed = opcodes.split(sensor.data(code))
    except FrenetError:  # the first list is only carried if it is not understood
        return
    if not any(opcode.kind in (opcodes.FIX_BAD_CONSTANT, opcodes.FIX_BAD_LIST) for opcode in listed):
        return
    bad, remaining = np.zeros(mosaic.shape, bool), list[opcodes.Opcode]()
    for opcode in listed:
        if opcode.kind == opcodes.FIX_BAD_LIST:
            opcode.mark_listed(bad)
        elif opcode.kind == opcodes.FIX_BAD_CONSTANT and table is not None:
            bad |= mosaic == (
                table.take(opcode.bad_constant, mode="clip") if table.size else opcode.bad_constant
            )
        else:
            remaining.append(opcode)
    if bad_pixels.mend(mosaic[area], bad[area], pattern):
        _set_opcodes(sensor, remaining, code)


def _levels(raw: Directory, active: Counts) -> tuple[NDArray[np.float64], tuple[float, ...]]:
    """Black as a repeating cell with even sides, and white for each sample."""
    samples = active.shape[2]
    rows, columns = raw.numbers(T.BlackLevelRepeatDim, (1, 1)).astype(int)
    black = raw.numbers(T.BlackLevel, 0)
    cell = black.reshape(rows, columns, -1) if black.size > 1 else black.reshape(1, 1, 1)
    cell = np.tile(np.broadcast_to(cell, (*cell.shape[:2], samples)), (2, 2, 1))
    cell += raw.numbers(T.BlackLevelDeltaH, 0).mean() + raw.numbers(T.BlackLevelDeltaV, 0).mean()
    full = 1 if active.dtype.kind == "f" else 2 ** min(16, raw.integer(T.BitsPerSample, 16)) - 1
    white = np.resize(raw.numbers(T.WhiteLevel, full), samples)
    if (cell >= white).any():
        raise damaged()
    return cell, tuple(white.tolist())


def _undo_curves(frame: RgbFrame, sensor: Directory) -> RgbFrame:
    """Apply the opcodes that undo a lossy DNG's tone curve, and take them off the list."""
    remaining = opcodes.split(sensor.data(T.OpcodeList2))
    if frame.pixels.dtype.kind == "f" or not (remaining and remaining[0].is_curve(frame.size)):
        return frame
    tables = [((np.arange(65536) - black) / (white - black)).clip(0, 1) for black, white in frame.levels]
    while remaining and remaining[0].is_curve(frame.size):
        opcode = remaining.pop(0)
        tables = [opcode.curve(table) if i in opcode.planes else table for i, table in enumerate(tables)]
    pixels = np.empty(frame.pixels.shape, np.uint16)
    for index, (table, counts) in enumerate(zip(tables, frame.counts(), strict=True)):
        pixels[..., index] = np.rint(table * 65535).astype(np.uint16)[counts]
    _set_opcodes(sensor, remaining)
    return RgbFrame(pixels, linear=True)


def _for_three_planes(sensor: Directory) -> Directory:
    sensor = sensor.without(_MOSAIC)
    _set_opcodes(sensor, [opcode.on_three_planes() for opcode in opcodes.split(sensor.data(T.OpcodeList2))])
    return sensor


def _set_opcodes(sensor: Directory, listed: list[opcodes.Opcode], code: T = T.OpcodeList2) -> None:
    sensor.tags.pop(code, None)
    if listed:
        sensor.tags[code] = Tag(UNDEFINED, opcodes.join(listed))


def _carried(data: bytes, root: Directory, raw: Directory) -> Directory:
    note = root.child(T.Exif).data(T.MakerNote)
    movable = root.integer(T.MakerNoteSafety) == 1 or note.startswith(b"Apple iOS")
    tags = root.without(
        STORAGE | _STALE | (_OF_SENSOR if raw is root else set()) | (set() if movable else {T.MakerNote})
    )
    if not (movable and note) and (found := maker_notes.read(data, root)).of_lens():
        lenses.complete(tags.children.setdefault(T.Exif, [Directory()])[0], found)
    if raw.integer(T.Compression) == dng_samples.JPEG_XL:  # only the compression needed so new a reader
        tags.tags[T.DNGBackwardVersion] = tag(BYTE, (1, 4, 0, 0))
    return tags
