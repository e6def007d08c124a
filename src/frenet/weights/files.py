"""Finding, reading, checking and writing weights. docs/weights.md describes the format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from frenet.atomic import atomic_path
from frenet.errors import FrenetError
from frenet.network import FrENet, NetworkConfig
from frenet.paths import expand_home
from frenet.weights import authors

FORMAT_VERSION = 1
SHIPPED = ("raw", "rgb")

_MODELS = Path(__file__).parents[1] / "models"
_KEY, _PART_KEY = "frenet", "frenet-part"
_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)

Source = str | PathLike[str]
Part = TypeVar("Part", bound=nn.Module)


def locate(name_or_path: Source) -> Path:
    """The file of a shipped model's name, or the path itself."""
    if isinstance(name_or_path, str) and name_or_path.lower() in SHIPPED:
        path = _MODELS / f"{name_or_path.lower()}.safetensors"
        if not path.is_file():
            raise FrenetError(f"the shipped model {path.stem!r} is missing: install frenet-deblur again")
        return path
    path = expand_home(name_or_path)
    if not path.is_file():
        raise FrenetError(f"{path}: no such weights file; the shipped models are {' and '.join(SHIPPED)}")
    return path


def load(name_or_path: Source) -> FrENet:
    """The network of a shipped model or a file, in float32 on the CPU. No code in the file is run."""
    path = locate(name_or_path)
    with _naming(path):
        if authors.is_checkpoint(path):
            return _assemble(*authors.read(path))
        config, _ = _read_header(path)
        return _assemble(config, safetensors.torch.load_file(path))


def read_notes(name_or_path: Source) -> dict[str, str]:
    """The notes that were saved with the weights. The authors' checkpoints have none."""
    path = locate(name_or_path)
    with _naming(path):
        return {} if authors.is_checkpoint(path) else _read_header(path)[1]


def save(network: FrENet, path: Source, *, notes: dict[str, str] | None = None, half: bool = False) -> None:
    """Write the network and its configuration, atomically. `half` stores float16, for half the size."""
    _write(network, path, _KEY, {"config": asdict(network.config)}, notes, half)


def save_part(
    network: nn.Module, path: Source, *, notes: dict[str, str] | None = None, half: bool = False
) -> None:
    """As `save`, for the estimator or the judge."""
    _write(network, path, _PART_KEY, {"kind": _kind(network)}, notes, half)


def load_part(network: Part, name_or_path: Source) -> Part:
    """Fill a new estimator or judge from a file. The name "estimator" or "judge" means the shipped one."""
    kind = _kind(network)
    path = _MODELS / f"{kind}.safetensors" if name_or_path == kind else locate(name_or_path)
    with _naming(path):
        if _header(path, _PART_KEY, f"these are not the weights of frenet's {kind}").get("kind") != kind:
            raise FrenetError(f"these are not the weights of frenet's {kind}")
        _filled(network, safetensors.torch.load_file(path))
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _kind(network: nn.Module) -> str:
    return type(network).__name__.lower()


def _write(
    network: nn.Module,
    path: Source,
    key: str,
    header: dict[str, Any],
    notes: dict[str, str] | None,
    half: bool,
) -> None:
    dtype = torch.float16 if half else torch.float32
    tensors = {name: tensor.to("cpu", dtype).contiguous() for name, tensor in network.state_dict().items()}
    if not all(map(_is_finite, tensors.values())):
        raise FrenetError(f"{path}: not written, since some weights are not finite in {dtype}")
    header = {
        "version": FORMAT_VERSION,
        **header,
        "notes": {str(key): str(value) for key, value in (notes or {}).items()},
    }
    with atomic_path(Path(path)) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, {key: json.dumps(header)}))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FrenetError as error:
        raise FrenetError(f"{path}: {error}") from error
    except (safetensors.SafetensorError, ValueError, KeyError, RecursionError) as error:
        cause = "cut off, damaged, or not a weights file" if path.stat().st_size else "the file is empty"
        raise FrenetError(f"{path}: {cause}") from error
    except OSError as error:
        raise FrenetError(f"{path}: {error.strerror or 'cannot be read'}") from error


def _header(path: Path, key: str, missing: str) -> dict[str, Any]:
    with safetensors.safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
    if key not in metadata:
        raise FrenetError(missing)
    match header := json.loads(metadata[key]):
        case {"version": int(version)} if version > FORMAT_VERSION:
            raise FrenetError(f"weights of format {version} need a newer frenet: upgrade frenet-deblur")
        case {"version": 1}:
            return header
    raise FrenetError("the network's configuration is damaged")


def _read_header(path: Path) -> tuple[NetworkConfig, dict[str, str]]:
    match _header(path, _KEY, "these safetensors hold no FrENet configuration"):
        case {"config": dict(config), "notes": dict(notes)}:
            if unknown := sorted(config.keys() - {field.name for field in fields(NetworkConfig)}):
                raise FrenetError(f"the network's configuration has an unknown key, {unknown[0][:40]!r}")
            return NetworkConfig(**config), {key: str(value) for key, value in notes.items()}
    raise FrenetError("the network's configuration is damaged")


def _assemble(config: NetworkConfig, tensors: dict[str, Tensor]) -> FrENet:
    # On the meta device, a configuration that lies about its sizes allocates nothing.
    with torch.device("meta"):
        network = FrENet(config)
    return _filled(network, tensors)


def _filled(network: Part, tensors: dict[str, Tensor]) -> Part:
    expected = network.state_dict()
    if odd := sorted(expected.keys() ^ tensors.keys()):
        kind = "is missing" if odd[0] in expected else f"is no part of this {type(network).__name__}"
        raise FrenetError(f"the tensor {odd[0][:80]!r} {kind}")
    for name, tensor in tensors.items():
        if tensor.shape != expected[name].shape or tensor.dtype not in _DTYPES:
            raise FrenetError(f"the tensor {name!r} does not fit the network's configuration")
        if not _is_finite(tensor):
            raise FrenetError(f"the tensor {name!r} holds values that are not finite")
    # Copies, so that the network outlives a change to the file that they were mapped from.
    copies = {name: tensor.to(torch.float32, copy=True) for name, tensor in tensors.items()}
    network.load_state_dict(copies, assign=True)
    return network.eval()


def _is_finite(tensor: Tensor) -> bool:
    return bool(tensor.float().abs().max().isfinite())
