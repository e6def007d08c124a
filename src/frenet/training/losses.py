"""Losses. Each is a mean over samples, so a batch may be split among processes and accumulated."""

from collections.abc import Callable
from functools import partial
from inspect import signature

import torch
from torch import Tensor
from torch.nn import functional as F

from frenet.errors import FrenetError
from frenet.network import Code
from frenet.training.recipe import Loss

Criterion = Callable[[Tensor, Tensor], Tensor]
"""From outputs and targets, one number."""

_SAMPLE = (1, 2, 3)


def compute_loss(loss: Loss, outputs: Tensor, targets: Tensor) -> Tensor:
    error = outputs.float() - targets
    if loss.name == "psnr":  # NAFNet's
        return 10 * torch.log10(error.square().mean(_SAMPLE) + loss.floor).mean()
    # Section 4.1: L = L1 + 0.01 Lfr, with an unnormalised transform and the mean over its half spectrum.
    each = error.abs().mean(_SAMPLE) + loss.frequency_weight * torch.fft.rfft2(error).abs().mean(_SAMPLE)
    return torch.log(each + loss.floor).mean() if loss.name == "log" else each.mean()


def build_criterion(loss: Loss, device: torch.device) -> Criterion:
    """One of ours, or the recipe's own function or module. A module's weights do not learn."""
    if not loss.path:
        return partial(compute_loss, loss)
    code = Code(loss.path, loss.arguments)
    if isinstance(function := code.resolve(), type):
        return code.build().to(device).requires_grad_(False).eval()
    try:
        signature(function).bind("outputs", "targets", **loss.arguments)
    except (TypeError, ValueError) as error:
        raise FrenetError(
            f"{loss.path} cannot be called with outputs, targets and loss.arguments: {error}"
        ) from None
    return partial(function, **loss.arguments)


def over_scales(criterion: Criterion, scales: list[Tensor], targets: Tensor) -> Tensor:
    """The sum of each scale's loss, against the targets averaged down to its size."""
    losses = []
    for outputs in scales:
        if outputs.shape[:2] != targets.shape[:2] or outputs.shape[2] > targets.shape[2]:
            raise FrenetError(
                f"the network returned {tuple(outputs.shape)}, which is no scale of {tuple(targets.shape)}"
            )
        resized = (
            targets
            if outputs.shape == targets.shape
            else F.interpolate(targets, outputs.shape[2:], mode="area")
        )
        loss = criterion(outputs.float(), resized)
        if not isinstance(loss, Tensor) or loss.ndim or not loss.requires_grad:
            raise FrenetError("the loss must be one number with a gradient: a tensor with the batch's mean")
        losses.append(loss)
    return sum(losses[1:], losses[0])
