"""The least of each maker's own RAW format that LibRaw takes for the real thing."""

import struct

import numpy as np
from format_samples import XTRANS, encoded

from frenet.formats import read, write

_TYPES = {"B": 1, "H": 3, "I": 4, "r": 5, "h": 8, "s": 10, "f": 11}


def directory(entries, at, order="<"):
    """A TIFF directory and its values, for the offset `at`.

    An entry is text, bytes, a (type, numbers) pair, a directory's entries, or a function from the value's
    offset to its bytes. A list of one bytes object is a pointer to them.
    """
    table, values = struct.pack(order + "H", len(entries)), b""
    for code, value in sorted(entries.items()):
        here, kind = at + 6 + 12 * len(entries) + len(values), 7
        if isinstance(value, dict | list):
            body = directory(value, here, order) if isinstance(value, dict) else value[0]
            values += body + bytes(len(body) % 2)
            kind = 13 if code in (0x2010, 0x2040, 0xF000) else 4
            table += struct.pack(order + "HHII", code, kind, 1, here)
            continue
        if isinstance(value, tuple):
            letter, numbers = value[0], np.ravel(value[1])
            kind, count = _TYPES[letter], len(numbers)
            if letter in "rs":
                letter, numbers = "i", np.rint(np.c_[numbers, np.ones(count)] * 1e5)
            body = numbers.astype(order + letter).tobytes()
        else:
            if isinstance(value, str):
                kind, value = 2, value.encode() + b"\0"
            body = value(here) if callable(value) else value
            count = len(body)
        if len(body) > 4:
            values, body = values + body + bytes(len(body) % 2), struct.pack(order + "I", here)
        table += struct.pack(order + "HHI", code, kind, count) + body.ljust(4, b"\0")
    return table + bytes(4) + values


def tiff(entries, order="<", magic=42):
    mark = b"II" if order == "<" else b"MM"
    return mark + struct.pack(order + "HI", magic, 8) + directory(entries, 8, order)


def note(entries, header=b"", order="<", relative=False):
    """A maker note, as an entry of the Exif directory."""
    return lambda at: header + directory(entries, len(header) + (0 if relative else at), order)


def nikon_note(entries, order="<"):
    return b"Nikon\0\2\x10\0\0" + tiff(entries, order)


def noise(height=96, width=144, level=1500):
    return np.random.default_rng(0).normal(level, 12, (height, width)).round().astype(np.uint16)


def image(samples, order="<", bits=14, photometric=32803):
    data = samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    height, width, count = np.atleast_3d(samples).shape
    sizes = {256: width, 257: height, 259: 1, 262: photometric, 277: count, 278: height, 284: 1}
    entries = {254: ("I", 0), 258: ("H", [bits] * count), 273: [data], 279: ("I", len(data))}
    return entries | {code: ("H", value) for code, value in sizes.items()}


def native(path, make, model, mosaic, maker_note=None, sensor=(), order="<"):
    """An uncompressed RGGB mosaic below the first directory, as Nikon, Sony and others store it."""
    raw = image(mosaic, order) | {33421: ("H", (2, 2)), 33422: ("B", (0, 1, 1, 2))} | dict(sensor)
    if make == "OLYMPUS":  # LibRaw takes any other depth of theirs for compressed
        raw[258] = ("H", 12)
    exif = {33434: ("r", 0.01)} | ({37500: maker_note} if maker_note else {})
    path.write_bytes(tiff({254: ("I", 1), 271: make, 272: model, 330: raw, 34665: exif}, order))
    return path


def pef(path, mosaic, entries):
    make = "RICOH IMAGING COMPANY, LTD."
    return native(path, make, "PENTAX K-3 II", mosaic, note(entries, b"AOC\0II"))


def rw2(path, mosaic, entries=()):
    """Panasonic's unpacked form, which keeps 12 bits at the top of 16."""
    height, width = mosaic.shape
    sizes = {
        2: width,
        3: height,
        4: 0,
        5: 0,
        6: height,
        7: width,
        9: 1,
        10: 12,
        0x24: 512,
        0x25: 256,
        0x26: 410,
    }
    tags = {code: ("H", value) for code, value in sizes.items()} | {
        1: b"0310",
        271: "Panasonic",
        272: "DMC-G1",
    }
    tags |= {273: [(mosaic << 4).astype("<u2").tobytes()]} | dict(entries)
    path.write_bytes(tiff(tags, magic=0x55))
    return path


def raf(path, mosaic, sensor=(), records=(), maker_note=None, black=(1024,) * 36, margin=0):
    height, width = mosaic.shape
    exif = {37500: note(maker_note or {0: b"0130"}, b"FUJIFILM\x0c\0\0\0", relative=True)}
    block = b"Exif\0\0" + tiff({271: "FUJIFILM", 272: "X-T2", 34665: exif})
    jpeg = b"\xff\xd8\xff\xe1" + struct.pack(">H", len(block) + 2) + block
    jpeg += encoded(np.full((120, 160, 3), 100, np.uint8))[2:]
    size, layout = struct.pack(">HH", height, width), bytes("RGB".index(c) for c in XTRANS[::-1])
    listed = {
        0x100: size,
        0x121: struct.pack(">HH", height - 2 * margin, width),
        0x130: b"\0\x08\0\0",
        0x131: layout,
    } | dict(records)
    table = struct.pack(">I", len(listed))
    table += b"".join(struct.pack(">HH", code, len(body)) + body for code, body in listed.items())
    numbers = {0xF001: width, 0xF002: height, 0xF003: 14, 0xF008: mosaic.nbytes, 0xF00A: black}
    raw = {code: ("I", value) for code, value in (numbers | {0xF00E: (300, 600, 480)}).items()}
    data = tiff({0xF000: raw | {0xF007: [mosaic.astype("<u2").tobytes()]} | dict(sensor)})
    head = (b"FUJIFILMCCD-RAW 0201FF159501" + b"X-T2".ljust(32, b"\0") + b"0100").ljust(84, b"\0")
    starts = np.cumsum([148, len(jpeg), len(table)])
    places = struct.pack(">6I", starts[0], len(jpeg), starts[1], len(table), starts[2], len(data))
    path.write_bytes((head + places).ljust(148, b"\0") + jpeg + table + data)
    return path


def iiq(path, mosaic, black, row_offsets, defects):
    """Phase One's oldest form. It stores black for all, for each row and for each column, and defects."""
    height, width = mosaic.shape
    faults = b"".join(struct.pack("<4H", x, y, 129, 0) for y, x in defects)
    calibration = b"IIII" + struct.pack("<7I", 0, 12, 1, 0, 0x400, len(faults), 32) + faults
    blobs = {0x10F: mosaic.astype("<u2").tobytes(), 0x110: calibration + bytes(8), 0x225: bytes(4 * width)}
    blobs |= {0x223: np.repeat(row_offsets, 2).astype("<i2").tobytes(), 0x301: b"P25\0".ljust(256, b"\0")}
    numbers = {0x108: width, 0x109: height, 0x10C: width, 0x10D: height, 0x10E: 0, 0x112: 0, 0x21D: black}
    entries, body = [struct.pack("<4I", code, 4, 4, value) for code, value in numbers.items()], b""
    for code, blob in blobs.items():
        entries.append(struct.pack("<4I", code, 1, len(blob), 12 + len(body)))
        body += blob
    table = struct.pack("<II", len(entries), 0) + b"".join(entries)
    path.write_bytes(b"IIIICwaR" + struct.pack("<I", 12 + len(body)) + body + table + bytes(16))
    return path


def converted(source, suffix=".dng", change=lambda frame: frame):
    target = source.with_name(f"result{suffix}")
    write(change(read(source)), target, overwrite=True)
    return target
