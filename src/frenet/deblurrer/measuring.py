"""The blur of a frame or of a box in it, by the shipped estimator and judge."""

from dataclasses import replace
from functools import cache

import torch

from frenet import weights
from frenet.deblurrer.curves import encoding_of
from frenet.deblurrer.inquiry import SMALLEST_FRAME, Inquiry
from frenet.deblurrer.regions import checked
from frenet.deblurrer.subject import middle_of, subject_blur
from frenet.engine import choose_device, choose_precision
from frenet.estimate.network import Estimator
from frenet.estimate.polish.regions import Luminance
from frenet.frame import Frame, Window
from frenet.judge.network import Judge
from frenet.judge.verdict import Blur
from frenet.limits import check_blur_size
from frenet.progress import Progress, stage


def guide_device(device: torch.device) -> torch.device:
    """The guide works in complex numbers, which MPS supports only in part."""
    return device if device.type == "cuda" else torch.device("cpu")


@cache
def _networks(device: torch.device, precision: str) -> tuple[Estimator, Judge]:
    estimator, judge = weights.load_part(Estimator(), "estimator"), weights.load_part(Judge(), "judge")
    for layers in (estimator.edges, estimator.drawing, judge.near, judge.far):
        layers.to(getattr(torch, precision))
    return estimator.to(device), judge.to(device)


@torch.no_grad()
def measure_blur(
    frame: Frame,
    *,
    region: Window | None = None,
    blur_size: float | None = None,
    force: bool = False,
    exact: bool = True,
    device: str | None = None,
    precision: str | None = None,
    progress: Progress | None = None,
) -> Blur:
    """Measure the blur of a frame, or of its `region` (top, left, height, width).

    `force`, or a rough `blur_size`, has it corrected whatever is found. Without `exact`, the verdict and
    its figures are the same and often come far sooner, but the kernel may be too rough to restore with.
    """
    check_blur_size(blur_size)
    encoding, place, report = encoding_of(frame), guide_device(choose_device(device)), stage(progress, 0, 1)
    networks = _networks(place, choose_precision(precision or "float32", place))
    if region is None:
        return replace(
            Inquiry(frame, networks, place, blur_size, force).blur(report, exact), corner=frame.corner
        )

    box = frame.crop(*(region := checked(frame, region)))
    middle = Inquiry(middle_of(box, SMALLEST_FRAME), networks, place, blur_size, force)
    blur = subject_blur(
        Luminance(torch.from_numpy(box.planes()), encoding, place),
        middle.judged,
        middle.blur,
        blur_size,
        report,
    )
    report(1)
    return replace(
        blur, size=frame.size, corner=frame.corner, forced=force, given_length=blur_size, region=region
    )
