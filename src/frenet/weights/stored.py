"""What a file holds, before any network is built from it. docs/weights.md describes the formats."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from frenet.atomic import atomic_path
from frenet.errors import FrenetError
from frenet.network import Blueprint
from frenet.weights import authors, runs

FORMAT_VERSION = 1

_KEY, _PART_KEY = "frenet", "frenet-part"
_DAMAGED = "the network's configuration is damaged"


class ForeignWeights(FrenetError):
    """A sound safetensors file that another program wrote."""


@dataclass(frozen=True)
class Stored:
    kind: str
    """One of `runs.KINDS`."""
    blueprint: Blueprint | None
    """Of a network that deblurs."""
    notes: dict[str, str]
    tensors: dict[str, Tensor]


def read(path: Path, *, tensors: bool = True) -> Stored:
    """Weights, a checkpoint's result, or the authors' checkpoint. Nothing is imported."""
    with naming(path):
        if authors.is_checkpoint(path):
            config, state = authors.read(path)
            return Stored("network", Blueprint(config), {}, state)
        with safetensors.safe_open(path, "pt") as file:
            header, prefix = _header(file.metadata() or {})
            names = [name for name in file.keys() if tensors and name.startswith(prefix)]  # noqa: SIM118
            state = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
        match header:
            case {"kind": "network", "config": dict(table), "notes": dict(notes)}:
                blueprint: Blueprint | None = Blueprint.from_table(table)
            case {"kind": "estimator" | "judge", "notes": dict(notes)}:
                blueprint = None
            case _:
                raise FrenetError(_DAMAGED)
        return Stored(header["kind"], blueprint, {key: str(value) for key, value in notes.items()}, state)


def write(stored: Stored, path: Path, half: bool) -> None:
    dtype = torch.float16 if half else torch.float32
    tensors = {
        # Copies, since safetensors refuses tied weights. Counters and masks keep their types.
        name: x.to("cpu", dtype if x.is_floating_point() else x.dtype, copy=True).contiguous()
        for name, x in stored.tensors.items()
    }
    if not all(map(is_finite, tensors.values())):
        raise FrenetError(f"{path}: not written, since some weights are not finite in {dtype}")
    key, what = (
        (_KEY, {"config": stored.blueprint.as_table()})
        if stored.blueprint
        else (_PART_KEY, {"kind": stored.kind})
    )
    notes = {str(name): str(value) for name, value in stored.notes.items()}
    header = json.dumps({"version": FORMAT_VERSION, **what, "notes": notes})
    with atomic_path(path) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, {key: header}))


def is_finite(tensor: Tensor) -> bool:
    if not (tensor.numel() and (tensor.is_floating_point() or tensor.is_complex())):
        return True
    return bool(tensor.abs().max().float().isfinite())


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Any fault in reading `path` as one line that starts with its name."""
    try:
        yield
    except FrenetError as error:
        raise type(error)(f"{path}: {error}") from error
    except (
        safetensors.SafetensorError,
        ValueError,
        KeyError,
        TypeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = "cut off, damaged, or not a weights file" if path.stat().st_size else "the file is empty"
        raise FrenetError(f"{path}: {cause}") from error
    except OSError as error:
        raise FrenetError(f"{path}: {error.strerror or 'cannot be read'}") from error


def _header(metadata: dict[str, str]) -> tuple[dict[str, Any], str]:
    """The header with its kind, and the prefix of the tensors that it describes."""
    if runs.CHECKPOINT_KEY in metadata:
        return runs.result_of(json.loads(metadata[runs.CHECKPOINT_KEY]))
    if not metadata.keys() & {_KEY, _PART_KEY}:
        raise ForeignWeights("these safetensors hold no FrENet configuration")
    match header := json.loads(metadata[_KEY if _KEY in metadata else _PART_KEY]):
        case {"version": int(version)} if version > FORMAT_VERSION:
            raise FrenetError(f"weights of format {version} need a newer frenet: upgrade frenet-deblur")
        case {"version": 1}:
            return header | ({"kind": "network"} if _KEY in metadata else {}), ""
    raise FrenetError(_DAMAGED)
