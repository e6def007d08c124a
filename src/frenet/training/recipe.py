"""Everything that decides a training run. Each dataclass is one table of a recipe file."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from frenet.errors import FrenetError
from frenet.network import Blueprint, Code, NetworkConfig, Parts
from frenet.training.synthetic import SyntheticData
from frenet.training.tables import Table, flatten

FORMAT = 1
LENGTHS = ("steps", "epochs", "minutes")

# None of these changes what a step learns, so a run may be resumed with other values.
FREE_KEYS = {
    *("weights", "new_ends", "new_blocks", "accumulate", "precision", "checkpoint_minutes", "log_every"),
    *("validate", "validate_every", "data.root", "data.cache", "synthetic.photos", "synthetic.panoramas"),
    *("compile", "workers"),
    *(f"schedule.{length}" for length in LENGTHS),
}


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise FrenetError(message)


@dataclass(frozen=True)
class PairedData:
    dataset: Literal["deblur-raw", "gopro", "realblur-j", "realblur-r", "paired"] = "paired"
    root: str = ""
    augment: bool = False
    """Flips and quarter turns."""
    cache: str = ""
    """The folder for decoded pairs; by default `cache` in the run's folder."""


@dataclass(frozen=True)
class Loss:
    name: Literal["paper", "log", "psnr"] = "paper"
    frequency_weight: float = 0.01
    floor: float = 1e-8
    """Added before a logarithm, so that samples which are already right do not dominate."""
    path: str = ""
    """The import path of a function or a module, in place of a `name`."""
    arguments: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _require(self.floor > 0, "loss.floor must be above 0")
        _require(self.frequency_weight >= 0, "loss.frequency_weight cannot be negative")
        _require(
            bool(self.path) or not self.arguments, "loss.arguments are for the loss that loss.path names"
        )
        if self.path:
            Code(self.path, self.arguments)  # checks both


@dataclass(frozen=True)
class Optimiser:
    name: Literal["adam", "adamw", "muon"] = "adam"
    rate: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    weight_decay: float = 0.0
    clip: float = 0.0
    """The largest gradient norm, or 0 for no clipping."""
    momentum: float = 0.95
    """Muon's."""
    iterations: int = 5
    """Muon's Newton-Schulz rounds."""

    def __post_init__(self) -> None:
        _require(self.rate > 0, "optimiser.rate must be above 0")
        _require(all(0 <= beta < 1 for beta in self.betas), "optimiser.betas must be from 0 to below 1")
        _require(0 <= self.momentum < 1, "optimiser.momentum must be from 0 to below 1")
        _require(1 <= self.iterations <= 10, "optimiser.iterations must be from 1 to 10")
        _require(self.weight_decay >= 0, "optimiser.weight_decay cannot be negative")
        _require(self.clip >= 0, "optimiser.clip cannot be negative")


@dataclass(frozen=True)
class Schedule:
    shape: Literal["cosine", "linear"] = "cosine"
    steps: int = 0
    epochs: int = 0
    minutes: float = 0.0
    """Training time, summed over every part of the run."""
    warmup: int = 0
    """Steps over which the rate climbs from zero."""
    decay: float = 1.0
    """The closing share of the run in which the rate falls. Before it the rate is constant."""
    final_rate: float = 0.0

    def __post_init__(self) -> None:
        for key in (*LENGTHS, "warmup", "final_rate"):
            _require(getattr(self, key) >= 0, f"schedule.{key} cannot be negative")
        _require(
            sum(getattr(self, key) > 0 for key in LENGTHS) == 1,
            "give exactly one of schedule.steps, schedule.epochs and schedule.minutes",
        )
        _require(0 <= self.decay <= 1, "schedule.decay must be from 0 to 1")


@dataclass(frozen=True)
class Recipe:
    network: NetworkConfig
    schedule: Schedule
    task: Literal["restore", "estimate", "judge"] = "restore"
    """What learns: the network that deblurs, the kernel estimator, or the judge."""
    data: PairedData | None = None
    synthetic: SyntheticData | None = None
    module: Code | None = None
    """Another architecture in FrENet's place. `network` still gives its tile and channels."""
    parts: Parts = field(default_factory=Parts)
    loss: Loss = field(default_factory=Loss)
    optimiser: Optimiser = field(default_factory=Optimiser)
    seed: int = 0
    batch: int = 16
    """Samples a step, over all processes and accumulated parts."""
    accumulate: int = 1
    precision: Literal["float32", "bfloat16"] = "float32"
    compile: bool = False
    """Whether, on a GPU, a FrENet's gates go through `torch.compile`."""
    workers: int = 0
    """Processes that draw scenes for a GPU. With any, a scene is used until newer ones displace it."""
    ema: float = 0.0
    """Decay of the moving average of the weights, or 0 for none."""
    weights: str = ""
    """Weights to start from."""
    new_ends: bool = False
    """Whether the starting weights' first and last convolutions may have other shapes, and be left out."""
    new_blocks: bool = False
    """Whether a stage has the more of the network's blocks and its starting weights', where they differ."""
    validate: str = ""
    validate_every: int = 0
    log_every: int = 50
    checkpoint_minutes: float = 5.0

    def __post_init__(self) -> None:
        _require((self.data is None) != (self.synthetic is None), "give either [data] or [synthetic]")
        _require(
            self.data is not None or not self.schedule.epochs,
            "synthetic samples have no epochs: give schedule.steps or schedule.minutes",
        )
        _require(
            (self.blueprint, self.loss, self.data) == (Blueprint(NetworkConfig()), Loss(), None)
            or self.task == "restore",
            f"the task {self.task!r} has its own network and loss, and learns from [synthetic] samples",
        )
        _require(0 <= self.ema < 1, "ema must be from 0 to below 1")
        _require(0 <= self.seed < 2**32, "seed must be from 0 to 4294967295")
        for key in ("batch", "accumulate", "log_every"):
            _require(getattr(self, key) >= 1, f"{key} must be at least 1")
        for key in ("validate_every", "checkpoint_minutes", "workers"):
            _require(getattr(self, key) >= 0, f"{key} cannot be negative")

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(self.network, self.module, self.parts)

    @property
    def in_passes(self) -> bool:
        """Whether a sample goes through the network several times. From pairs, only the first pass learns."""
        return self.synthetic is not None and self.network.feedback_channels > 0

    @property
    def has_own_code(self) -> bool:
        """Such code may have buffers, random layers and weights that no gradient reaches."""
        return bool(self.blueprint.code or self.loss.path)

    def as_table(self) -> Table:
        """Every value, defaults too, so that the table means the same to every later release."""
        return {"format": FORMAT} | {key: value for key, value in asdict(self).items() if value is not None}

    def conflicts(self, other: "Recipe") -> list[str]:
        """The keys whose values keep a run of one recipe from going on under the other."""
        ours, theirs = dict(flatten(self.as_table())), dict(flatten(other.as_table()))
        return sorted(key for key in (ours | theirs).keys() - FREE_KEYS if ours.get(key) != theirs.get(key))
