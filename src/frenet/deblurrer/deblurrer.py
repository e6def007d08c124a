"""Frames in, sharper frames out."""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from frenet import weights
from frenet.colour import decode_srgb, encode_srgb
from frenet.deblurrer.blocks import in_blocks
from frenet.encoding import NETWORK_PLANES, Encoding
from frenet.engine import Engine, choose_device
from frenet.errors import FrenetError
from frenet.frame import Frame, Planes, RawFrame, Window
from frenet.guide import Blur, measure
from frenet.network import FrENet, config_of
from frenet.progress import MEASURING_SHARE, Progress, stage
from frenet.solve.deconvolve import Layout, cut, deconvolve
from frenet.solve.safeguard import safeguard

_GUIDED_OVERLAP = 4
"""A guided network only tidies up, and needs less context than a blind one."""
_GUARD = 2.0
"""The largest believable correction of a tile, in units of its own contrast."""
_BLOCK = {"cpu": 1600, "cuda": 4200}


def model_for(frame: Frame) -> str:
    """The name of the shipped model that suits a frame."""
    return "raw" if isinstance(frame, RawFrame) else "rgb"


def guide_device(device: torch.device) -> torch.device:
    """The guide works in complex numbers, which MPS supports only in part."""
    return device if device.type == "cuda" else torch.device("cpu")


def measure_blur(
    frame: Frame,
    *,
    blur_size: float | None = None,
    force: bool = False,
    device: str | None = None,
    progress: Progress | None = None,
) -> Blur:
    """Measure a frame's shake. `blur_size` is its rough length, and `force` accepts a doubtful estimate."""
    planes = torch.from_numpy(frame.planes())
    return measure(
        planes,
        Encoding.of(frame),
        guide_device(choose_device(device)),
        blur_size,
        force,
        stage(progress, 0, 1),
    )


class Deblurrer:
    """A network, with the guide and the tiling that let it work on frames of any size."""

    def __init__(
        self,
        network: nn.Module,
        *,
        overlap: int | None = None,
        device: str | None = None,
        precision: str | None = None,
        tile: int | None = None,
    ) -> None:
        config = config_of(network)
        self.guided = config is not None and config.guide_channels > 0
        self._channels = config.channels if config else None
        if config:
            tile = config.tile if tile is None or type(network) is FrENet else tile
            if self.guided and (config.channels, config.guide_channels) not in NETWORK_PLANES.values():
                raise FrenetError("a guided network has 4 channels and 8 guide channels, or 12 and 16")
        elif tile is None:
            raise FrenetError("a network that is not a FrENet needs its tile size: pass tile=")
        if overlap is None and self.guided:
            overlap = min(_GUIDED_OVERLAP, tile // 4)
        self.engine = Engine(network, tile=tile, overlap=overlap, device=device, precision=precision)
        self._tile = tile

    @classmethod
    def load(
        cls,
        model: str | Path,
        *,
        overlap: int | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> Self:
        """From "raw", "rgb", a weights file or a run's folder."""
        return cls(weights.load(model), overlap=overlap, device=device, precision=precision)

    @property
    def network(self) -> nn.Module:
        return self.engine.network

    def __call__(
        self,
        frame: Frame,
        *,
        strength: float = 1.0,
        force: bool = False,
        blur_size: float | None = None,
        progress: Progress | None = None,
    ) -> Frame:
        """The frame with its shake removed, or the frame itself if it needs nothing."""
        if _checked(strength) == 0:
            return frame
        split = MEASURING_SHARE * self.guided
        blur = self.measure(frame, blur_size=blur_size, force=force, progress=stage(progress, 0, split))
        return self.restore(frame, blur, strength=strength, progress=stage(progress, split, 1))

    def measure(
        self,
        frame: Frame,
        *,
        blur_size: float | None = None,
        force: bool = False,
        progress: Progress | None = None,
    ) -> Blur | None:
        """The frame's blur, or None if the network is blind and has no use for it."""
        self._check_kind(isinstance(frame, RawFrame))
        if not self.guided:
            return None
        return measure_blur(
            frame, blur_size=blur_size, force=force, device=str(self.engine.device), progress=progress
        )

    def restore(
        self,
        frame: Frame,
        blur: Blur | None,
        *,
        strength: float = 1.0,
        window: Window | None = None,
        progress: Progress | None = None,
    ) -> Frame:
        """Remove a measured blur from the frame, or from only its `window` (top, left, height, width)."""
        self._check_kind(isinstance(frame, RawFrame))
        if self.guided and blur is None:
            raise FrenetError("a guided model needs the blur: pass what `measure` returns")
        report, encoding = stage(progress, 0, 1), Encoding.of(frame)
        if _checked(strength) == 0 or (self.guided and blur and not blur.shaken):
            report(1)
            return frame if window is None else frame.crop(*window)
        if window is None:
            planes = torch.from_numpy(frame.planes())
            return frame.with_planes(self._restore(planes, encoding, blur, strength, report).numpy())

        # A crop is restored with a rim of context, which in turn has the Wiener filter's margin around it.
        rim = 16 if self.guided else self._tile
        reach = rim + (Layout.plan(blur.shake, blur.size).side // 2 if self.guided and blur else 0)
        top, left = max(window[0] - reach, 0), max(window[1] - reach, 0)
        y, x, (height, width) = window[0] - top, window[1] - left, frame.crop(*window).size
        context = frame.crop(top, left, y + height + reach, x + width + reach)
        planes, cell = torch.from_numpy(context.planes()), encoding.cell
        rows, columns = (
            slice(max(start - rim, 0) // 2 * 2 // cell, (start + length + rim) // cell)
            for start, length in ((y, height), (x, width))
        )
        planes[:, rows, columns] = self._restore(
            planes, encoding, blur, strength, report, (rows, columns), (top, left)
        )
        return context.with_planes(planes.numpy()).crop(y, x, height, width)

    def restore_planes(self, planes: Planes, *, force: bool = False) -> Planes:
        """Deblur four RGGB planes or three sRGB ones. If they need nothing, the same array comes back."""
        values, bayer, blur = torch.from_numpy(planes), len(planes) == 4, None
        self._check_kind(bayer)
        if not self.guided:
            return self.engine(values).numpy()
        means = values.mean((1, 2)).clamp(min=1e-6)  # With no white balance on record, the scene is grey.
        encoding = (
            Encoding("bayer", tuple((means[1] / means).clamp(0.5, 4).tolist())) if bayer else Encoding("srgb")
        )
        blur = measure(values, encoding, guide_device(self.engine.device), None, force)
        return (
            self._restore(values, encoding, blur, 1.0, stage(None, 0, 1)).numpy() if blur.shaken else planes
        )

    def _check_kind(self, bayer: bool) -> None:
        if self._channels not in ((None, 4) if bayer else (None, 12 if self.guided else 3)):
            has, wants = ("a Bayer RAW file", "raw") if bayer else ("not a Bayer RAW file", "rgb")
            raise FrenetError(f"the model does not suit this photo, which is {has}: use the model {wants!r}")

    @torch.no_grad()
    def _restore(
        self,
        planes: Tensor,
        encoding: Encoding,
        blur: Blur | None,
        strength: float,
        progress: Progress,
        part: tuple[slice, slice] = (slice(0, None), slice(0, None)),
        corner: tuple[int, int] = (0, 0),
    ) -> Tensor:
        """The restored `part` of planes that start at `corner` of their frame."""
        cell, before = encoding.cell, planes[:, part[0], part[1]]
        if blur is None or not self.guided:
            after = self._blind(before, encoding, progress)
        else:
            device = guide_device(self.engine.device)
            shake = blur.shake.to(device)

            def block(window: Window, report: Progress) -> Tensor:
                mild, second = deconvolve(planes, window, encoding, shake, blur.size, corner)
                report(0.3)
                photo = cut(planes, window, cell)[0].to(device)
                tiles = encoding.network_input(photo, mild, second)
                output = self.engine(tiles, progress=lambda n, of: report(0.3 + 0.7 * n / of), guard=_GUARD)
                return safeguard(encoding.from_network(output, photo), photo, mild, encoding, blur.length)

            height, width = (length * cell + length * cell % 2 for length in before.shape[1:])
            window = part[0].start * cell, part[1].start * cell, height, width
            after = in_blocks(window, cell, _BLOCK[device.type], block, progress)
            after, strength = after[:, : before.shape[1], : before.shape[2]], strength * blur.trust
        return after if strength == 1 else after.lerp_(before, 1 - strength)

    def _blind(self, planes: Tensor, encoding: Encoding, progress: Progress) -> Tensor:
        """The paper's way: every tile, as it is. A picture model sees linear light sRGB-encoded."""
        tiles = encode_srgb(planes) if encoding.kind == "linear" else planes
        tiles = tiles.expand(3, -1, -1) if len(planes) == 1 else tiles
        output = self.engine(tiles, progress=lambda done, total: progress(done / total))
        output = output.mean(0, keepdim=True) if len(planes) == 1 else output
        return decode_srgb(output) if encoding.kind == "linear" else output


def _checked(strength: float) -> float:
    if not 0 <= strength <= 1:
        raise FrenetError(f"the strength must be from 0 to 1, not {strength}")
    return strength
