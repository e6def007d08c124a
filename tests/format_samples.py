"""Files for the tests of the formats, written by other libraries, and the programs that judge ours."""

import io
import json
import os
import shutil
import struct
import subprocess
import tempfile
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms

from frenet.formats import Provenance

RECORD = Provenance("1.2", "raw", 0.75, 'size="3" & <more>', "写真 [1].NEF")
XTRANS = "GGRGGBGGBGGRBRGRBGGGBGGRGGRGGBRBGBRG"
GAINS = {"R": 0.5, "G": 1.0, "B": 0.625}
"""How strongly each colour of the sample camera answers to grey."""
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"/>'
    b"</rdf:RDF></x:xmpmeta>"
)
ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
_MATRIX = (0.7034, -0.0804, -0.1014, -0.442, 1.2564, 0.2058, -0.0851, 0.1994, 0.5758)


def ratios(values):
    return [part for value in values for part in (round(value * 10000), 10000)]


def save_dng(path, samples, pattern="RGGB", *, tags=(), neutral=(0.5, 1, 0.625), colours="RGB", **options):
    """A DNG with few tags. `pattern` is None for a linear image; `tags` are (code, type, values)."""
    entries = {50706: ("B", (1, 4, 0, 0)), 50708: ("s", "Sample camera"), 274: ("H", [1])}
    if pattern:
        side = round(len(pattern) ** 0.5)
        entries |= {33421: ("H", (side, side)), 33422: ("B", [colours.index(letter) for letter in pattern])}
        entries[50710] = ("B", ["RGBCMY".index(letter) for letter in colours])
    if pattern or samples.ndim == 3:
        entries |= {50721: ("2i", ratios(_MATRIX)), 50778: ("H", [21])}
        entries |= {50728: ("2I", ratios(neutral))} if neutral else {}
    entries |= {code: (kind, values) for code, kind, values in tags}
    extra = [
        (code, kind, len(values) // (2 if str(kind).startswith("2") else 1), values, True)
        for code, (kind, values) in entries.items()
    ]
    layout = {"planarconfig": "contig"} if samples.ndim == 3 else {}
    photometric = 32803 if pattern else 34892 if layout else 1
    tifffile.imwrite(
        path, samples, photometric=photometric, extratags=extra, metadata=None, **layout, **options
    )
    if photometric == 1:  # tifffile writes a linear image only in colour
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages.first.tags[262].overwrite(34892)
    return path


def tiled(cell, height, width):
    side = round(len(cell) ** 0.5)
    return np.tile(np.reshape(cell, (side, side)), (height // side + 1, width // side + 1))[:height, :width]


def grey_mosaic(light, pattern="RGGB", black=(0, 0, 0, 0), white=16383):
    """What the sample camera records of a colourless scene."""
    floor = tiled(black, *light.shape)
    response = tiled([GAINS[letter] for letter in pattern], *light.shape)
    return np.rint(floor + (light * response).clip(max=1) * (white - floor)).astype(np.uint16)


def scene(height=48, width=64, samples=3, dtype=np.uint8):
    """Smooth, and different in each corner and each colour."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    planes = [0.1 + 0.5 * x + 0.3 * y, 0.8 - 0.6 * y * x, 0.3 + 0.4 * y * y, 0.2 + 0.8 * x][:samples]
    return np.rint(np.dstack(planes) * np.iinfo(dtype).max).astype(dtype)


def opcode_list(*opcodes):
    packed = (struct.pack(">4I", kind, 0x01030000, 0, len(body)) + body for kind, body in opcodes)
    return struct.pack(">I", len(opcodes)) + b"".join(packed)


def gain_map(top, left, size, gains, pitch=2):
    rows, columns = np.shape(gains)
    area = struct.pack(">8I", top, left, *size, 0, 1, pitch, pitch)
    grid = struct.pack(">IIddddI", rows, columns, 1 / (rows - 1), 1 / (columns - 1), 0, 0, 1)
    return 9, area + grid + np.array(gains, ">f4").tobytes()


def camera_exif(orientation=6):
    exif = Image.Exif()
    exif.update({271: "Sample", 272: "Sample One", 274: orientation, 315: "Zoe"})
    exif.get_ifd(ExifTags.IFD.Exif).update({33434: 0.125, 34855: 800, 42036: "Wide 24"})
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (48.0, 51.0, 30.0)})
    return exif


def encoded(pixels, kind="JPEG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def png_with(pixels, **chunks):
    data = imagecodecs.png_encode(pixels)
    named = [name.encode() + body for name, body in chunks.items()]
    added = b"".join((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in named)
    return data[:33] + added + data[33:]


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def inverted(frame):
    return frame.with_planes(1 - frame.planes())


def _run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    return subprocess.run([program, *map(str, arguments)], capture_output=True, check=True).stdout


def exiftool(*arguments):
    return _run("exiftool", *arguments)


def exif_facts(path, *names, numbers=True):
    return json.loads(exiftool("-json", *["-n"] * numbers, *names, path))[0]


def darktable(path, folder):
    """How darktable renders a RAW file, small."""
    target = folder / f"{len(list(folder.glob('*.tif')))}.tif"
    core = [
        "--core",
        "--configdir",
        folder,
        "--cachedir",
        folder,
        "--library",
        ":memory:",
        "--disable-opencl",
    ]
    _run("darktable-cli", path, target, "--width", 300, "--height", 300, "--hq", "false", *core)
    pixels = tifffile.imread(target)
    return pixels / np.iinfo(pixels.dtype).max


def rawtherapee(path, folder, *options):
    """How RawTherapee renders a RAW file: neutrally, or with `-d` by its default profile."""
    target = folder / f"{len(list(folder.glob('*.tif')))}.tif"
    _run("rawtherapee-cli", "-q", "-o", target, *options, "-t", "-b8", "-Y", "-c", path)
    return tifffile.imread(target) / 255


def adobe_reads(path):
    """The samples that Adobe's DNG SDK finds, once it is seen to have no complaint."""
    if not (python := os.environ.get("FRENET_DNG_PYTHON")):
        pytest.skip("needs a Python with dngpy: set FRENET_DNG_PYTHON")
    script = "import sys, dngpy, numpy; numpy.save(sys.argv[2], dngpy.Dng(sys.argv[1]).raw_pixels)"
    with tempfile.TemporaryDirectory() as folder:
        samples = f"{folder}/samples.npy"
        said = subprocess.run(
            [python, "-c", script, path, samples], capture_output=True, text=True, check=True
        )
        assert not [line for line in said.stderr.splitlines() if "Too little padding" not in line]
        return np.squeeze(np.load(samples))
