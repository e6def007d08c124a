"""What a shaking camera records of a whole scene."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from frenet.blur.kernels import transfer
from frenet.blur.shake import Shake

_LONG_LENS = 1e-4
"""The perspective that stands for none: a focal length of a hundred half diagonals."""


def expose(light: Tensor, shake: Shake) -> Tensor:
    """Average C×H×W light over the shake's poses, with the scene mirrored beyond its edges."""
    if shake.perspective or shake.poses[:, 2].any():
        return _rotate(light, shake)
    kernel = shake.kernels(torch.zeros(1, 2))
    radius = kernel.shape[-1] // 2
    padded = torch.from_numpy(np.pad(light.numpy(), ((0, 0), (radius, radius), (radius, radius)), "reflect"))
    return convolve(padded, kernel)[:, radius:-radius, radius:-radius]


def convolve(light: Tensor, kernel: Tensor) -> Tensor:
    """Blur around the edges: what leaves one side enters at the other."""
    shape = light.shape[-2], light.shape[-1]
    return torch.fft.irfft2(torch.fft.rfft2(light) * transfer(kernel, shape), shape)


def _rotate(light: Tensor, shake: Shake) -> Tensor:
    """Exact rotations of a pinhole camera, not the first-order model that the guide fits."""
    _, height, width = light.shape
    radius = math.hypot(height, width) / 2
    focal = radius / math.sqrt(max(shake.perspective, _LONG_LENS))
    lens = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    scene = light.permute(1, 2, 0).contiguous().numpy()
    total = np.zeros_like(scene)
    for (down, right, roll), weight in zip(*_thin(shake), strict=True):
        rotation = cv2.Rodrigues(np.array([-down / focal, right / focal, roll / radius]))[0]
        homography = lens @ rotation @ np.linalg.inv(lens)
        view = cv2.warpPerspective(scene, homography, (width, height), borderMode=cv2.BORDER_REFLECT_101)
        cv2.scaleAdd(view.reshape(scene.shape), weight, total, total)
    return torch.from_numpy(total).permute(2, 0, 1)


def _thin(shake: Shake) -> tuple[list[list[float]], list[float]]:
    """Merge runs of poses within 0.6 pixels of path, since each pose costs a warp of the whole frame."""
    travelled = functional.pad(shake.poses.diff(dim=0).norm(dim=1).cumsum(0), (1, 0))
    runs, run = (travelled / 0.6).long().unique(return_inverse=True)
    weights = torch.zeros(len(runs)).index_add_(0, run, shake.weights)
    poses = torch.zeros(len(runs), 3).index_add_(0, run, shake.poses * shake.weights[:, None])
    return (poses / weights[:, None]).tolist(), weights.tolist()
