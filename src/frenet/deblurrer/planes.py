"""What a guided network takes and gives, for those who run it themselves: in training, or from ONNX."""

import torch
from torch import Tensor

from frenet.deblurrer.measuring import guide_device, measure_blur
from frenet.encoding import Encoding
from frenet.engine import choose_device
from frenet.errors import FrenetError
from frenet.frame import Frame, Planes
from frenet.judge.verdict import Blur
from frenet.solve.planes import estimate_of, first_input
from frenet.solve.regions import Placed
from frenet.solve.solver import Solver


def network_input(frame: Frame, blur: Blur | None = None, *, device: str | None = None) -> Planes:
    """12 planes of a Bayer frame or 28 of any other, at half its size. By default the blur is measured."""
    blur = blur or measure_blur(frame, force=True, device=device)
    planes, encoding = even_planes(frame).to(guide_device(choose_device(device))), Encoding.of(frame)
    window = (0, 0, encoding.cell * planes.shape[1], encoding.cell * planes.shape[2])
    solver = Solver(
        planes, encoding, Placed(blur.operator.to(planes.device), blur.size, blur.within(frame.corner))
    )
    mild, second = solver.deconvolved(window)
    return first_input(planes, mild, second, encoding).cpu().numpy()


def network_result(frame: Frame, restored: Planes) -> Frame:
    """The frame that a network's output for `network_input(frame)` stands for."""
    encoding, planes, even = Encoding.of(frame), frame.planes(), even_planes(frame)
    shape = tuple(even.shape) if encoding.kind == "bayer" else (12, even.shape[1] // 2, even.shape[2] // 2)
    if restored.shape != shape:
        raise FrenetError(f"the network's output for this frame has the shape {shape}, not {restored.shape}")
    output = torch.tensor(restored, dtype=torch.float32)
    result = estimate_of(output, even, encoding).minimum(encoding.levels(even))
    planes[:, : even.shape[1], : even.shape[2]] = result.numpy()
    return frame.with_planes(planes)


def even_planes(frame: Frame) -> Tensor:
    """Whole cells of 2×2 pixels. A mosaic's planes always are."""
    planes = torch.from_numpy(frame.planes())
    return planes if len(planes) == 4 else planes[:, : planes.shape[1] // 2 * 2, : planes.shape[2] // 2 * 2]
