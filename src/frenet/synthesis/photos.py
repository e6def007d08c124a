"""Sharp photographs, from a folder or from a pack, and random crops of them."""

import io
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from frenet.atomic import atomic_path
from frenet.errors import FrenetError
from frenet.synthesis.motion import one_of
from frenet.synthesis.panoramas import SUFFIX, packed, read_panoramas

_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp")


def _is_photo(name: Path) -> bool:
    return name.suffix.lower() in _SUFFIXES and not name.name.startswith(".")


def _open(file: Path | IO[bytes], name: object) -> Image.Image:
    try:
        with Image.open(file) as image:
            return (image.point(lambda value: value / 257) if image.mode == "I;16" else image).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise FrenetError(f"{name}: not a readable picture ({error})") from None


def read_photos(source: Path) -> Iterator[Image.Image]:
    """The pictures in a folder or a zip file, by name."""
    if source.is_dir():
        paths = sorted(filter(_is_photo, source.rglob("*")))
        names: list[Path] | list[str] = paths
        yield from (_open(path, path) for path in paths)
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as pack:
            names = sorted(name for name in pack.namelist() if _is_photo(Path(name)))
            yield from (_open(pack.open(name), f"{source}: {name}") for name in names)
    else:
        raise FrenetError(f"{source}: not a folder or a zip file of photos")
    if not names:
        raise FrenetError(f"{source}: holds no JPEG, PNG, TIFF or WebP photos")


def pack_photos(source: Path, pack: Path, quality: int, panoramas: Path | None = None) -> None:
    """Recompress photos and panoramas into one small file, for a machine that is hard to copy to."""
    pictures = chain(
        ((photo, ".webp") for photo in read_photos(source)),
        ((packed(light), SUFFIX) for light in (read_panoramas(panoramas) if panoramas else [])),
    )
    with atomic_path(pack) as partial, zipfile.ZipFile(partial, "w") as archive:
        for index, (photo, suffix) in enumerate(pictures):
            photo.save(data := io.BytesIO(), "WEBP", quality=quality)
            archive.writestr(f"{index:06}{suffix}", data.getvalue())


class Photos:
    """Pictures held on a device as H×W×3 bytes."""

    def __init__(self, source: Path, device: torch.device) -> None:
        self.pictures = [torch.from_numpy(np.array(photo)).to(device) for photo in read_photos(source)]
        sides = np.sqrt([picture.numel() for picture in self.pictures])
        self._odds = sides / sides.sum()

    def crop(self, rng: np.random.Generator, shape: tuple[int, int]) -> Tensor:
        """3×H×W values from 0 to 1: a `random_crop` of a random picture."""
        picture = self.pictures[rng.choice(len(self.pictures), p=self._odds)]
        return (random_crop(picture, rng, shape) / 255).clamp(0, 1)


def random_crop(picture: Tensor, rng: np.random.Generator, shape: tuple[int, int]) -> Tensor:
    """3×H×W floats from a random piece of an H×W×3 picture, flipped, turned and at times scaled."""
    picture = picture.transpose(0, 1) if rng.random() < 0.5 else picture
    zoom = one_of(rng, [1, rng.uniform(0.6, 2.2)])
    zoom = min(zoom, picture.shape[0] / shape[0], picture.shape[1] / shape[1])
    height, width = (max(1, round(zoom * length)) for length in shape)
    top, left = rng.integers(picture.shape[0] - height + 1), rng.integers(picture.shape[1] - width + 1)
    crop = picture[top : top + height, left : left + width].permute(2, 0, 1)
    crop = crop.flip([axis for axis in (1, 2) if rng.random() < 0.5]).contiguous().float()
    if (height, width) != shape:
        crop = functional.interpolate(crop[None], shape, mode="bicubic", antialias=True)[0]
    return crop
