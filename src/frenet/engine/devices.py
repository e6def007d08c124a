"""Which device runs the network, and at which precision."""

import os
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import torch

from frenet.errors import FrenetError, first_line

PRECISIONS = ("float32", "bfloat16")


_MPS_THREAD = ThreadPoolExecutor(1, "frenet-mps")


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else the best one that works. Under `torchrun`, each process gets its own GPU."""
    present = _present()
    wanted = str(name or "auto").strip().lower()
    wanted = {"cpu:0": "cpu", "mps:0": "mps"}.get(wanted, wanted)
    candidates = [device for device in present if wanted in ("auto", device, device.partition(":")[0])]
    if not candidates:
        raise FrenetError(f"there is no device {wanted!r} here: choose from {', '.join(present)}")
    for device in candidates:
        if not _fault(device):
            return torch.device(device)
    raise FrenetError(f"{candidates[0]} does not work ({_fault(candidates[0])}): try --device cpu")


def on_device_thread[Result](device: torch.device, work: Callable[[], Result]) -> Result:
    """Call `work`, which uses `device`. MPS has a thread of its own, as two at once end the process."""
    return _MPS_THREAD.submit(work).result() if device.type == "mps" else work()


def choose_precision(name: str | None, device: torch.device) -> str:
    """The named precision, or else the one that is fastest on the device."""
    wanted = (name or "auto").strip().lower()
    if wanted == "auto":
        return "bfloat16" if _prefers_bfloat16(device) else "float32"
    wanted = {"fp32": "float32", "bf16": "bfloat16"}.get(wanted, wanted)
    if wanted not in PRECISIONS:
        raise FrenetError(f"there is no precision {wanted!r}: choose from {', '.join(PRECISIONS)}")
    return wanted


def describe_devices() -> list[str]:
    """One line for each device, the default first."""
    lines = []
    for name in sorted(_present(), key=lambda name: bool(_fault(name))):
        device = torch.device(name)
        if fault := _fault(name):
            lines.append(f"{name}: does not work ({fault})")
            continue
        if device.type == "cuda":
            card = torch.cuda.get_device_properties(device)
            details = f"{card.name}, {card.total_memory / 2**30:.0f} GiB"
        elif device.type == "mps":
            details = "Apple GPU"
        else:
            vectors = torch.backends.cpu.get_cpu_capability()
            details = f"{platform.machine()}, {vectors}, {torch.get_num_threads()} threads"
        lines.append(f"{name}: {details}, {choose_precision(None, device)}")
    return lines


def _present() -> list[str]:
    """The best first, which among cards is this process's own."""
    count, own = torch.cuda.device_count(), int(os.environ.get("LOCAL_RANK", 0))
    cards = [f"cuda:{(own + index) % count}" for index in range(count)]
    return [*cards, *["mps"] * torch.backends.mps.is_available(), "cpu"]


@cache
def _fault(name: str) -> str:
    """Why the device is of no use, or "". PyTorch also counts cards that it has no driver or no code for."""
    device = torch.device(name)
    try:
        if device.type != "cpu":
            on_device_thread(device, partial(_exercise, device))
    except Exception as error:
        return first_line(error)
    return ""


def _exercise(device: torch.device) -> None:
    """Convolutions, products and DFTs each have a library of their own, with its own oldest card."""
    x = torch.ones(1, 8, 8, 8, device=device)
    torch.fft.rfft2(torch.conv2d(x, x, padding=4) @ x.new_ones(9, 8)).abs().sum().item()


def _prefers_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    # Intel's cores with AMX have their bfloat16 speed there, not in the vector product that the kernels use.
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16")) and not features.get("amx_bf16")
