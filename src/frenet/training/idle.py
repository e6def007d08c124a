"""Keys that a recipe accepts, but that its other choices leave without effect."""

from dataclasses import asdict

from frenet.network import Blueprint, NetworkConfig
from frenet.network.parts import AFPM_FIELDS
from frenet.training.recipe import Loss, Optimiser, Recipe
from frenet.training.tables import flatten

_SHAPE = ("tile", "channels", "guide_channels")
_DEFAULTS = dict(
    flatten({"network": asdict(NetworkConfig()), "loss": asdict(Loss()), "optimiser": asdict(Optimiser())})
)


def idle_network_keys(blueprint: Blueprint) -> dict[str, str]:
    """Each such key of `[network]`, with the choice that is the cause. The blueprint's parts are imported."""
    config = blueprint.config
    if blueprint.module:
        causes = dict.fromkeys(["preset", *(key for key in asdict(config) if key not in _SHAPE)], "[module]")
    else:
        causes = {"grid": "network.patch"} if config.patch else {}
        if not config.local_branch:
            causes |= dict.fromkeys(AFPM_FIELDS, "network.local_branch = false")
        causes |= {key: f"[parts.{part}]" for key, part in blueprint.parts.unread_fields().items()}
    return {f"network.{key}": cause for key, cause in causes.items()}


def idle_keys(recipe: Recipe) -> dict[str, str]:
    """As `idle_network_keys`, for the whole recipe."""
    loss = recipe.loss
    rules = [
        (recipe.module, "[module]", ["new_ends", "new_blocks"]),
        (
            recipe.task == "restore" and not recipe.in_passes,
            "network.feedback_channels = 0",
            ["synthetic.panoramas"],
        ),
        (
            recipe.task != "restore",
            f'task = "{recipe.task}"',
            [f"synthetic.{key}" for key in ("lengths", "tiles", "still", "subjects", "lamps")],
        ),
        (loss.name == "paper", 'loss.name = "paper"', ["loss.floor"]),
        (loss.name == "psnr", 'loss.name = "psnr"', ["loss.frequency_weight"]),
        (loss.path, "loss.path", ["loss.name", "loss.frequency_weight", "loss.floor"]),
        (
            recipe.optimiser.name != "muon",
            f'optimiser.name = "{recipe.optimiser.name}"',
            ["optimiser.momentum", "optimiser.iterations"],
        ),
    ]
    return idle_network_keys(recipe.blueprint) | {
        key: cause for holds, cause, keys in rules if holds for key in keys
    }


def idle_remarks(recipe: Recipe) -> list[str]:
    """A sentence for each cause, on the idle keys that do not have their default values."""
    values, causes = dict(flatten(recipe.as_table())), dict[str, list[str]]()
    for key, cause in idle_keys(recipe).items():
        if key in _DEFAULTS and values[key] != _DEFAULTS[key]:
            causes.setdefault(cause, []).append(key)
    return [f"Warning: with {cause}, nothing reads {', '.join(keys)}." for cause, keys in causes.items()]


def conflicts(recipe: Recipe, started: Recipe) -> list[str]:
    """The keys whose values keep a run from going on under `recipe`."""
    idle = idle_keys(recipe)
    return [key for key in recipe.conflicts(started) if key not in idle]
