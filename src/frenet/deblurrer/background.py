"""The sharp background in a subject's box: detail at frequencies that the subject's blur would have removed.

It is blurred too before solving, so that one kernel explains the whole box, and is put back afterwards.
"""

import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.kernels import transfer
from frenet.blur.spectra import gradient_power, power
from frenet.encoding import Encoding
from frenet.frame import Frame, Window
from frenet.solve.blocks import in_blocks, part_of
from frenet.solve.regions import cut
from frenet.solve.steps import blurred
from frenet.synthesis.camera import soften
from frenet.views.grey import grey_view

_PENALTY = 0.01
"""On gradients, in the Wiener filter whose residual is that detail."""
_LEAK = 0.05
"""The share of a blurred subject's own fine detail that compression and a kernel's error put there."""
_SHARP = 3.0
"""A place with this many times the expected residual is as likely to be background as subject."""
_SMOOTHING, _MARGIN, _MIDDLE, _BLOCK = 4.0, 32, 384, 1600
"""In sensor pixels."""


class Background:
    def __init__(self, box: Frame, encoding: Encoding, kernel: Tensor) -> None:
        """The residual in the middle of the box is taken to be noise."""
        height, width = (min(side // 3 + 1, _MIDDLE) for side in box.size)
        top, left = (box.size[0] - height) // 2, (box.size[1] - width) // 2
        middle = torch.from_numpy(box.crop(top, left, height, width).planes())
        self._encoding, self._kernel, self._reach = encoding, kernel, kernel.shape[-1] // 2
        window = self._whole(middle)
        planes, around = self._around(middle, window)
        self._noise = part_of(self._energies(planes)[0], window, around, 1).median()

    def separated(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """The planes with their background blurred, and one plane that is 1 where it is to be kept."""
        encoding, cell = self._encoding, self._encoding.cell

        def of_block(block: Window) -> Tensor:
            photo, around = self._around(planes, block)
            residual, detail = self._energies(photo)
            odds = (residual / (_SHARP * (self._noise + _LEAK * detail + 1e-7))).log()
            sharp, light = soften((odds + 0.5).clamp(0, 1), 2), encoding.light(photo)
            again = blurred(light[None], transfer(self._kernel, around[2:]), encoding)[0]
            # The background shows through the subject's smeared rim, which is still to be corrected.
            rim = max(self._reach // 2, 1)
            kept = soften(_eroded(sharp, rim), rim / 2)
            both = encoding.planes(light.lerp(again, sharp)), functional.avg_pool2d(kept, cell)
            return part_of(torch.cat(both), block, around, cell)

        both = in_blocks(self._whole(planes), cell, _BLOCK, of_block, lambda done: None)
        return both[:-1, : planes.shape[1], : planes.shape[2]], both[
            -1:, : planes.shape[1], : planes.shape[2]
        ]

    def _whole(self, planes: Tensor) -> Window:
        height, width = ((length * self._encoding.cell + 1) // 2 * 2 for length in planes.shape[1:])
        return 0, 0, height, width

    def _around(self, planes: Tensor, block: Window) -> tuple[Tensor, Window]:
        margin = _MARGIN + 2 * self._reach
        around = block[0] - margin, block[1] - margin, block[2] + 2 * margin, block[3] + 2 * margin
        return cut(planes, around, self._encoding.cell)[0], around

    def _energies(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """The local power of the residual, and of all fine detail."""
        grey = grey_view(planes, self._encoding, white=1.0)
        shape = grey.shape[0], grey.shape[1]
        roughness = gradient_power(shape, grey.device)
        stopped = _PENALTY * roughness / (power(transfer(self._kernel, shape)[0]) + _PENALTY * roughness)
        bands = torch.stack([stopped, roughness / (roughness + 0.5)])
        residual, detail = soften(torch.fft.irfft2(torch.fft.rfft2(grey) * bands).square(), _SMOOTHING)
        return residual[None], detail[None]


def _eroded(mask: Tensor, radius: int) -> Tensor:
    rows = functional.max_pool2d(-mask, (2 * radius + 1, 1), 1, (radius, 0))
    return -functional.max_pool2d(rows, (1, 2 * radius + 1), 1, (0, radius))
