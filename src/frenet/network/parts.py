"""Other modules in the place of the paper's, in every block. docs/extending.md says what each must do."""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import Parameter, signature

from torch import nn

from frenet.errors import FrenetError
from frenet.network.block import AFPM, SCA, FeedForward, FrEBlock
from frenet.network.code import Code
from frenet.network.config import NetworkConfig
from frenet.network.unet import FrENet

AFPM_FIELDS = ("grid", "patch", "average_pooling")
"""Those of `NetworkConfig` that only AFPM reads."""
_BLOCK_FIELDS = (*AFPM_FIELDS, "local_branch", "global_branch", "orthonormal", "residual_scale")
_PLACES: dict[str, tuple[str, type[nn.Module]]] = {
    "afpm": (".facm.afpm", AFPM),
    "attention": (".facm.sca", SCA),
    "feed_forward": (".ffn", FeedForward),
    "block": ("", FrEBlock),
}
"""Where each part sits in a block, and the paper's class for it."""


@dataclass(frozen=True)
class Parts:
    afpm: Code | None = None
    attention: Code | None = None
    feed_forward: Code | None = None
    block: Code | None = None

    def __post_init__(self) -> None:
        if self.block and len(self.named()) > 1:
            raise FrenetError("parts.block replaces all the other parts: give it alone")

    def named(self) -> dict[str, Code]:
        return {name: code for name, code in vars(self).items() if code}

    def places(self, network: FrENet) -> Iterator[tuple[str, str, int]]:
        """Each replaced submodule: its name in the network, which part it is, and its stage's depth."""
        deepest = len(network.encoders)
        stages = {f"encoders.{depth}": depth for depth in range(deepest)} | {"bottleneck": deepest}
        stages |= {f"decoders.{index}": deepest - 1 - index for index in range(deepest)}
        for stage, depth in stages.items():
            for block, _ in list(network.get_submodule(stage).named_children()):
                for part in self.named():
                    yield f"{stage}.{block}{_PLACES[part][0]}", part, depth

    def fit(self, network: FrENet) -> FrENet:
        """Put them into a network that is already built, so that a seed gives the rest the same weights."""
        for name, part, depth in self.places(network):
            network.set_submodule(name, _build(part, self.named()[part], depth, network.config))
        return network

    def unread_fields(self) -> dict[str, str]:
        """The fields of `NetworkConfig` that nothing reads any more, each with the part that is the cause."""
        unread = {"afpm": AFPM_FIELDS, "block": (*_BLOCK_FIELDS, "frequency_skip")}
        return {
            field: part
            for part, code in self.named().items()
            if not _is_derived(part, code) and "config" not in signature(code.module_class()).parameters
            for field in unread.get(part, ())
        }


def _is_derived(part: str, code: Code) -> bool:
    return issubclass(code.module_class(), _PLACES[part][1])


def _build(part: str, code: Code, depth: int, config: NetworkConfig) -> nn.Module:
    channels, side = config.width << depth, config.tile >> depth
    if part in ("afpm", "attention"):
        channels *= 2  # real and imaginary
    if _is_derived(part, code):
        further = {
            "afpm": (side, config.grid_at(side), config.average_pooling),
            "attention": (),
            "feed_forward": (config,),
            "block": (side, config),
        }
        return code.build(channels, *further[part])
    parameters = signature(code.module_class()).parameters
    offered = {"channels": channels, "side": side, "config": config}
    given = {name: value for name, value in offered.items() if name in parameters}
    missing = [
        name
        for name, parameter in parameters.items()
        if parameter.default is Parameter.empty
        and parameter.kind is Parameter.POSITIONAL_OR_KEYWORD
        and name not in (*given, *code.arguments)
    ]
    if missing and "channels" not in given:
        given[missing[0]] = channels
    return code.build(**given)
