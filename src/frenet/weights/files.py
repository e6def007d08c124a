"""Finding models, and turning networks into files and back."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args, overload

import torch
from torch import Tensor, nn

from frenet.errors import FrenetError
from frenet.network import Blueprint, FrENet, blueprint_of, first_edit
from frenet.paths import expand_home
from frenet.weights import stored
from frenet.weights.runs import CHECKPOINT, WEIGHTS
from frenet.weights.stored import Stored

Shipped = Literal["raw", "rgb"]
SHIPPED: tuple[Shipped, ...] = get_args(Shipped)
TRUST = "FRENET_TRUST"
"""The environment variable that lists the Python modules which weights may import."""

_MODELS = Path(__file__).parents[1] / "models"
_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)

Source = str | os.PathLike[str]


def locate(name_or_path: Source) -> Path:
    """The file of a shipped model's name or of a run's folder, or the path itself."""
    if isinstance(name_or_path, str) and name_or_path.lower() in SHIPPED:
        path = _MODELS / f"{name_or_path.lower()}.safetensors"
        if not path.is_file():
            raise FrenetError(f"the shipped model {path.stem!r} is missing: install frenet-deblur again")
        return path
    path = expand_home(name_or_path)
    for candidate in (path, path / CHECKPOINT, path / WEIGHTS):
        if candidate.is_file():
            return candidate
    fault = (
        "this folder holds no run's checkpoint or weights" if path.is_dir() else "no such weights file or run"
    )
    raise FrenetError(f"{path}: {fault}; the shipped models are {' and '.join(SHIPPED)}")


def read(name_or_path: Source, *, tensors: bool = True) -> Stored:
    """What a model's file holds. Nothing is built or imported."""
    path = locate(name_or_path)
    if path.name != WEIGHTS or not (checkpoint := path.with_name(CHECKPOINT)).is_file():
        return stored.read(path, tensors=tensors)
    # Version 0.2 wrote a `[module]`'s weights bare, or as a FrENet's: only the checkpoint has its class.
    with suppress(FrenetError):
        run = stored.read(checkpoint, tensors=False).blueprint
        if run and run.module and not _names_code(path):
            path = checkpoint
    return stored.read(path, tensors=tensors)


@overload
def load(name_or_path: Shipped) -> FrENet: ...
@overload
def load(name_or_path: Source, *, trust: Iterable[str] = ()) -> nn.Module: ...
def load(name_or_path: Source, *, trust: Iterable[str] = ()) -> nn.Module:
    """The network of a shipped model, a file or a run's folder, in float32 on the CPU.

    A file that names classes of its own opens only if their Python modules are in `trust` or FRENET_TRUST.
    """
    path, found = locate(name_or_path), read(name_or_path)
    if found.blueprint is None:
        raise FrenetError(
            f"{name_or_path}: this is frenet's {found.kind}, which helps to measure a blur, "
            "and not a network that restores photos"
        )
    try:
        if path != expand_home(name_or_path) / CHECKPOINT:
            _check_trust(found.blueprint, [trust] if isinstance(trust, str) else trust)
        # In outline, a configuration that lies about its sizes allocates nothing.
        return _filled(found.blueprint.outline(), found.tensors, assign=not found.blueprint.code)
    except FrenetError as error:
        raise FrenetError(f"{path}: {error}") from error


def read_notes(name_or_path: Source) -> dict[str, str]:
    """The notes that were saved with the weights. The authors' checkpoints have none."""
    return read(name_or_path, tensors=False).notes


def save(
    network: nn.Module,
    path: Source,
    *,
    notes: dict[str, str] | None = None,
    half: bool = False,
    blueprint: Blueprint | None = None,
) -> None:
    """Write the network and what builds it, atomically. `half` stores float16, for half the size.

    Without `blueprint`, a network that would open as another is refused.
    """
    if blueprint is None:
        blueprint = blueprint_of(network)
        edit = first_edit(network, blueprint) if blueprint else "class"
        if edit:
            raise FrenetError(
                f"{path}: not written, since it would open without this network's own {edit}: "
                "pass blueprint= to name the class that builds it"
            )
    stored.write(Stored("network", blueprint, notes or {}, network.state_dict()), Path(path), half)


def save_part(
    network: nn.Module, path: Source, *, notes: dict[str, str] | None = None, half: bool = False
) -> None:
    """As `save`, for the estimator or the judge."""
    stored.write(Stored(_kind(network), None, notes or {}, network.state_dict()), Path(path), half)


def load_part[Part: nn.Module](network: Part, name_or_path: Source) -> Part:
    """Fill a new estimator or judge from a file or a run. "estimator" or "judge" means the shipped one."""
    kind = _kind(network)
    path = _MODELS / f"{kind}.safetensors" if name_or_path == kind else locate(name_or_path)
    found = read(path)
    with stored.naming(path):
        if found.kind != kind:
            raise FrenetError(f"these are not the weights of frenet's {kind}")
        _filled(network, found.tensors, assign=True)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _kind(network: nn.Module) -> str:
    return type(network).__name__.lower()


def _names_code(path: Path) -> bool:
    with suppress(stored.ForeignWeights):
        blueprint = stored.read(path, tensors=False).blueprint
        return bool(blueprint and blueprint.code)
    return False


def _check_trust(blueprint: Blueprint, trust: Iterable[str]) -> None:
    trusted = tuple(f"{name}." for name in (*trust, *re.findall(r"[\w.]+", os.environ.get(TRUST, ""))))
    homes = sorted({code.home or code.path for code in blueprint.code})
    if not all(f"{home}.".startswith(trusted) for home in homes):
        raise FrenetError(f"these weights import code: if you trust it, set {TRUST}={','.join(homes)[:200]}")


def _filled[Part: nn.Module](network: Part, tensors: dict[str, Tensor], assign: bool) -> Part:
    """`assign` replaces the network's tensors. That would untie any that a researcher's module shares."""
    expected = network.state_dict()
    if odd := sorted(expected.keys() ^ tensors.keys()):
        kind = "is missing" if odd[0] in expected else f"is no part of this {type(network).__name__}"
        raise FrenetError(f"the tensor {odd[0][:80]!r} {kind}")
    for name, tensor in tensors.items():
        dtypes = _DTYPES if expected[name].is_floating_point() else (expected[name].dtype,)
        if tensor.shape != expected[name].shape or tensor.dtype not in dtypes:
            raise FrenetError(f"the tensor {name!r} does not fit the network's configuration")
        if not stored.is_finite(tensor):
            raise FrenetError(f"the tensor {name!r} holds values that are not finite")
    if assign:  # Copies, so that the network outlives a change to the file that they were mapped from.
        tensors = {
            name: x.to(torch.float32 if x.is_floating_point() else x.dtype, copy=True)
            for name, x in tensors.items()
        }
    network.load_state_dict(tensors, assign=assign)
    return network.eval()
