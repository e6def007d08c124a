"""All that it takes to build a network again."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import torch
from torch import nn

from frenet.errors import FrenetError
from frenet.network.code import Code
from frenet.network.config import NetworkConfig
from frenet.network.parts import Parts
from frenet.network.unet import FrENet

_ATTRIBUTE = "_frenet_blueprint"


@dataclass(frozen=True)
class Blueprint:
    config: NetworkConfig
    module: Code | None = None
    """Another architecture in FrENet's place. `config` then gives only its tile and planes."""
    parts: Parts = field(default_factory=Parts)

    def __post_init__(self) -> None:
        if self.module and self.parts.named():
            raise FrenetError("[module] replaces the whole network: give it or [parts], not both")
        for part, branch in (("afpm", "local_branch"), ("attention", "global_branch")):
            if part in self.parts.named() and not getattr(self.config, branch):
                raise FrenetError(f"parts.{part} has no place in a network with {branch} = false")

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> Self:
        """The inverse of `as_table`. It imports nothing."""
        config = {key: value for key, value in table.items() if key not in ("module", "parts")}
        if unknown := sorted(config.keys() - {field.name for field in fields(NetworkConfig)}):
            raise FrenetError(f"the network's configuration has an unknown key, {unknown[0][:40]!r}")
        try:
            module = Code(**table["module"]) if table.get("module") else None
            parts = Parts(**{name: Code(**code) for name, code in (table.get("parts") or {}).items() if code})
        except (TypeError, AttributeError):
            raise FrenetError("the network's configuration is damaged") from None
        return cls(NetworkConfig(**config), module, parts)

    def as_table(self) -> dict[str, Any]:
        """Code is named among the fields, so that a release which cannot build it refuses the file."""
        table = asdict(self.config)
        if self.module:
            table["module"] = asdict(self.module)
        if parts := self.parts.named():
            table["parts"] = {name: asdict(code) for name, code in parts.items()}
        return table

    @property
    def code(self) -> list[Code]:
        """What `build` imports."""
        return [self.module] if self.module else list(self.parts.named().values())

    def build(self) -> nn.Module:
        if not self.code:
            return FrENet(self.config)
        network = self.module.build() if self.module else self.parts.fit(FrENet(self.config))
        setattr(network, _ATTRIBUTE, self)
        return network

    def outline(self) -> nn.Module:
        """A network to fill or inspect. It uses up no random numbers, and without code takes no memory."""
        with torch.random.fork_rng([]) if self.code else torch.device("meta"):
            return self.build()


def blueprint_of(network: nn.Module) -> Blueprint | None:
    """What the network was built from. It may have been edited since."""
    if blueprint := getattr(network, _ATTRIBUTE, None):
        return blueprint
    return Blueprint(network.config) if isinstance(network, FrENet) else None


def config_of(network: nn.Module) -> NetworkConfig | None:
    """The tile and planes of a FrENet, or of any module that a recipe or a weights file built."""
    blueprint = blueprint_of(network)
    return blueprint.config if blueprint else None


def first_edit(network: nn.Module, blueprint: Blueprint) -> str | None:
    """The name of a layer or setting that is not as the blueprint builds it. Weights may have any values."""
    ours, built = (
        dict(whole.named_modules(remove_duplicate=False)) for whole in (network, blueprint.outline())
    )
    for name in ours | built:
        if type(ours.get(name)) is not type(built.get(name)):
            return name or "class"
        if edited := _edited_setting(ours[name], built[name]):
            return f"{name}.{edited}".lstrip(".")
    return None


def _edited_setting(ours: nn.Module, built: nn.Module) -> str | None:
    ours_all, built_all = (vars(layer) | layer._parameters | layer._buffers for layer in (ours, built))
    if "forward" in ours_all.keys() - built_all.keys():
        return "forward"
    # The attributes of a researcher's own classes may be caches or counters.
    familiar = type(built).__module__.startswith(("torch.nn.", "frenet."))
    for name in (*ours._parameters, *built_all):
        value, expected = ours_all.get(name), built_all.get(name)
        if name in built._non_persistent_buffers_set:
            same = not familiar or torch.allclose(value.cpu().float(), expected.float(), rtol=0.01)  # type: ignore[union-attr]
        elif name in (*ours._parameters, *built._parameters, *built._buffers):
            same = getattr(value, "shape", None) == getattr(expected, "shape", None)
        else:
            plain = isinstance(expected, int | float | str | tuple) and name != "training"
            same = not (familiar and plain and not name.startswith("_")) or value == expected
        if not same:
            return name
    return None
