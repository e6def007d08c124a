"""HDR panoramas, whose lamps have their true brightness: from Radiance files, or from a pack."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from frenet.colour import decode_srgb, encode_srgb
from frenet.errors import FrenetError

SUFFIX = ".lamps"
"""Of a panorama in a pack."""
_STEPS = 12
"""Levels of the alpha plane to a stop."""


def read_panorama(path: Path) -> Tensor:
    """H×W×3 linear light: the middle rows of an equirectangular Radiance file, which it distorts least."""
    light = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED) if path.stat().st_size else None
    if light is None or light.dtype != np.float32:
        raise FrenetError(f"{path}: not a readable Radiance picture")
    return torch.from_numpy(light[len(light) // 8 : -len(light) // 8, :, ::-1].copy())


def read_panoramas(source: Path) -> list[Tensor]:
    """Those in a folder and its subfolders, or in a pack."""
    if source.is_file() and zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as pack:
            names = sorted(name for name in pack.namelist() if name.endswith(SUFFIX))
            found = [_unpacked(Image.open(pack.open(name))) for name in names]
    else:
        found = [read_panorama(path) for path in sorted(source.rglob("*.[hH][dD][rR]"))]
    if not found:
        raise FrenetError(f"{source}: holds no .hdr files")
    return found


def packed(light: Tensor) -> Image.Image:
    """As an sRGB picture, exposed anew, whose alpha says by how many stops each pixel was brought down."""
    light = light.clamp(min=0) / (light[::4, ::4].quantile(0.95) + 1e-6)
    steps = (_STEPS * light.amax(2, keepdim=True).clamp(min=1).log2()).ceil().clamp(max=254)
    values = encode_srgb((light * 2 ** (-steps / _STEPS)).clamp(max=1)) * 255
    return Image.fromarray(torch.cat([values.round(), 255 - steps], 2).byte().numpy())


def _unpacked(picture: Image.Image) -> Tensor:
    values, alpha = torch.from_numpy(np.array(picture.convert("RGBA"))).float().split([3, 1], 2)
    return decode_srgb(values / 255) * 2 ** ((255 - alpha) / _STEPS)
