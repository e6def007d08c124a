"""The sizes and switches that define a FrENet."""

from dataclasses import dataclass, fields
from typing import Any, Self

from frenet.errors import FrenetError

PRESETS: dict[str, dict[str, Any]] = {
    "frenet": {},
    "frenet-plus": {"width": 64, "bottleneck_blocks": 4},
    "frenet-plus-rgb": {"width": 64, "bottleneck_blocks": 4, "channels": 3, "tile": 256},
}

_MOST_STAGES = 6
_MOST_BLOCKS = 64
_RANGES = {
    "channels": (1, 256),
    "guide_channels": (0, 256),
    "feedback_channels": (0, 256),
    "gates": (0, 16),
    "width": (1, 1024),
    "bottleneck_blocks": (0, _MOST_BLOCKS),
    "tile": (4, 1024),
    "grid": (1, 64),
    "patch": (0, 1024),
}


@dataclass(frozen=True)
class NetworkConfig:
    """The defaults are the paper's FrENet."""

    channels: int = 4
    """Planes out, which correct the first planes in."""
    guide_channels: int = 0
    """Further planes in."""
    width: int = 32
    encoder_blocks: tuple[int, ...] = (2, 2, 4)
    bottleneck_blocks: int = 8
    decoder_blocks: tuple[int, ...] = (4, 2, 2)
    """The deepest stage comes first."""
    tile: int = 64
    """The side of a tile in packed pixels. AFPM's kernels are sized by it."""

    # The ablations of Tables 3 and 4.
    frequency_skip: bool = True
    local_branch: bool = True
    global_branch: bool = True
    grid: int = 8
    average_pooling: bool = False
    patch: int = 0
    """Appendix B: the side of AFPM's patches at every scale, in place of one grid for all. 0 for the grid."""

    # Departures from the paper that learn faster.
    normalise_tiles: bool = False
    """Centre each tile and divide it by its own deviation, and multiply the correction back."""
    orthonormal: bool = False
    """Scale the DFT by 1/n both ways."""
    residual_scale: float = 0.0
    """Where β and γ start."""
    zero_ending: bool = False
    """Start the last convolution at zero, and so the network as the identity."""

    # For a network that makes several passes.
    feedback_channels: int = 0
    """Planes after the guide's, which tell of the last pass. Left off, as in a first pass, they are zeros."""
    gates: int = 0
    """Groups of `channels` planes, from the guide's last one on, that are added to the output, each value
    with a gain that the network gives."""

    @classmethod
    def preset(cls, name: str) -> Self:
        """One of the paper's three networks."""
        if name not in PRESETS:
            raise FrenetError(f"no network preset is called {name!r}: choose from {', '.join(PRESETS)}")
        return cls(**PRESETS[name])

    @property
    def input_channels(self) -> int:
        return self.channels + self.guide_channels

    @property
    def ends(self) -> tuple[int, int]:
        """The planes that the first convolution takes, and those that the last one gives."""
        return self.input_channels + self.feedback_channels, self.channels * (1 + self.gates)

    def grid_at(self, side: int) -> int:
        """AFPM's patches along one side of a spectrum. Section 4.1: small spectra get a coarser grid."""
        if self.patch:
            return max(1, side // self.patch)
        return self.grid if side > 8 else min(self.grid, 2)

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            _check_count(name, getattr(self, name), least, most)
        for field in fields(self):
            if field.type is bool and not isinstance(getattr(self, field.name), bool):
                raise FrenetError(f"the network's {field.name} must be true or false")
        if type(self.residual_scale) not in (int, float) or not abs(self.residual_scale) <= 100:
            raise FrenetError("the network's residual_scale must be a number from -100 to 100")
        if self.gates and not (
            self.channels <= self.guide_channels
            and (self.gates - 1) * self.channels <= self.feedback_channels
        ):
            raise FrenetError("the network has more gates than guide and feedback channels for them")
        self._check_stages()

    def _check_stages(self) -> None:
        for name in ("encoder_blocks", "decoder_blocks"):
            counts = getattr(self, name)
            if not isinstance(counts, list | tuple) or not 1 <= len(counts) <= _MOST_STAGES:
                raise FrenetError(f"the network's {name} must list 1 to {_MOST_STAGES} stages")
            for count in counts:
                _check_count(name, count, 0, _MOST_BLOCKS)
            object.__setattr__(self, name, tuple(counts))  # TOML and JSON give lists
        if len(self.encoder_blocks) != len(self.decoder_blocks):
            raise FrenetError("the network's encoder_blocks and decoder_blocks must list as many stages")
        for depth in range(len(self.encoder_blocks) + 1):
            side = self.tile >> depth
            if 0 < self.patch < side and side % self.patch:
                raise FrenetError(f"patches of {self.patch} do not fill the network's spectrum of {side}")
            if self.tile % (self.grid_at(side) << depth):
                raise FrenetError(
                    f"a tile of {self.tile} does not divide into the network's patches at every scale: "
                    "try 16, 32 or a multiple of 64"
                )


def _check_count(name: str, value: object, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise FrenetError(f"the network's {name} must be a whole number from {least} to {most}")
