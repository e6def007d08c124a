"""What a guided network takes and gives. Training and use both make its input here.

Its planes are cells of 2×2 pixels: white-balanced light for a mosaic, and sRGB-encoded light for a picture.
Above the clip level they go on as a logarithm, and so do the planes of an *estimate*.
"""

import math

import torch
from torch import Tensor

from frenet.colour import decode_srgb, encode_srgb, srgb_curve
from frenet.encoding import Encoding
from frenet.errors import FrenetError
from frenet.fusion import fused
from frenet.solve.steps import Steps

NETWORK_PLANES = {"raw": (4, 8), "rgb": (12, 16)}
"""A guided network's `channels` and `guide_channels`."""

_HEADROOM = 0.4
"""What a plane gains as light above the clip level grows by a factor of e: about sRGB's slope at white."""
_BRIGHTEST = _HEADROOM * math.log(1000)
_BRIGHT = 0.88
"""The share of white from which a camera's shoulder may hide how bright a pixel was."""
_DARKEST = -0.002
"""Ringing goes no lower than this into the sRGB curve, whose steep foot would magnify it."""


def check_planes(channels: int, guide_channels: int, feedback_channels: int) -> None:
    if (channels, guide_channels) not in NETWORK_PLANES.values():
        raise FrenetError("a guided network has 4 channels and 8 guide channels, or 12 and 16")
    if feedback_channels not in (0, wanted := 3 * channels + 8):
        raise FrenetError(f"a guided network of {channels} channels has {wanted} feedback channels, or none")


def white_of(encoding: Encoding, like: Tensor) -> Tensor:
    """The clip level in each of a network's planes."""
    ceiling = encoding.ceiling(like)
    return (
        ceiling
        if encoding.kind == "bayer"
        else _cells(encode_srgb(ceiling).repeat_interleave(2, -1).repeat_interleave(2, -2))
    )


def network_planes(light: Tensor, encoding: Encoding) -> Tensor:
    ceiling, light = encoding.ceiling(light), torch.pixel_unshuffle(light, encoding.cell)
    planes = _encoded(light, ceiling, encoding.kind == "bayer")
    return planes if encoding.kind == "bayer" else _cells(planes)


def first_input(photo: Tensor, mild: Tensor, second: Tensor, encoding: Encoding) -> Tensor:
    """The mild deconvolution, then how the second opinion and the photo's planes differ from it."""
    return torch.cat(_guide(photo, mild, second, encoding), -3)


def later_input(photo: Tensor, estimate: Tensor, steps: Steps, encoding: Encoding) -> Tensor:
    """As `first_input`, of an estimate's light with its linear step. The feedback planes follow."""
    linear, second, *others = steps.taken(estimate)
    base, detail, seen = _guide(photo, linear, second, encoding)
    bright = ((seen + base) / white_of(encoding, base) - _BRIGHT).clamp_(min=0)
    if encoding.kind != "bayer":
        bright = bright.unflatten(-3, (3, 4)).mean(-4)
    differences = [network_planes(light, encoding).sub_(base) for light in (estimate, *others)]
    return torch.cat([base, detail, seen, *differences, bright, torch.pixel_unshuffle(steps.residual, 2)], -3)


def estimate_of(output: Tensor, photo: Tensor, encoding: Encoding) -> Tensor:
    """A network's output as planes like the photo's, which may exceed the clip level."""
    white = white_of(encoding, output)
    if encoding.kind != "bayer":
        output, white = torch.pixel_shuffle(output, 2), white[..., : 4 * photo.shape[-3] : 4, :, :]
        output = output if photo.shape[-3] == 3 else output.mean(-3, keepdim=True)
    if encoding.kind == "srgb":
        return output
    light = torch.pixel_shuffle(output, 2) if encoding.kind == "bayer" else decode_srgb(output)
    return encoding.planes(light) + (output - white).clamp(min=0)


def light_of(estimate: Tensor, encoding: Encoding) -> Tensor:
    levels = encoding.levels(estimate)
    excess = (estimate - levels).clamp(0, _BRIGHTEST).div(_HEADROOM).exp()
    return encoding.light(estimate.minimum(levels)).clamp(min=0) * torch.pixel_shuffle(excess, encoding.cell)


def _guide(photo: Tensor, mild: Tensor, second: Tensor, encoding: Encoding) -> list[Tensor]:
    base = network_planes(mild, encoding)
    if encoding.kind == "bayer":
        detail = network_planes(second, encoding).sub_(base)
    else:
        ceiling = encoding.ceiling(second)
        detail = torch.pixel_unshuffle(
            _encoded(second, ceiling.narrow(-3, ceiling.shape[-3] // 2, 1), False), 2
        )
        detail = detail.sub_(base[..., 4:8, :, :])
    seen = _cells(photo) if encoding.kind == "srgb" else network_planes(encoding.light(photo), encoding)
    return [base, detail, seen - base]


def _encoded(light: Tensor, ceiling: Tensor, linear: bool) -> Tensor:
    return (_with_headroom if linear else _shown_with_headroom)(light, ceiling)


def _headroom(light: Tensor, ceiling: Tensor) -> Tensor:
    return (light / ceiling).clamp(min=1).log() * _HEADROOM


@fused
def _with_headroom(light: Tensor, ceiling: Tensor) -> Tensor:
    return light.clamp(max=ceiling) + _headroom(light, ceiling)


@fused
def _shown_with_headroom(light: Tensor, ceiling: Tensor) -> Tensor:
    return srgb_curve(light.clamp(max=ceiling).clamp(min=_DARKEST)) + _headroom(light, ceiling)


def _cells(planes: Tensor) -> Tensor:
    return torch.pixel_unshuffle(planes.expand(*planes.shape[:-3], 3, -1, -1), 2)
