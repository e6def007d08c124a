"""A training run as a model: the result inside its checkpoint. `frenet.training` writes and resumes these."""

from typing import Any

from frenet.errors import FrenetError

CHECKPOINT, WEIGHTS = "checkpoint.safetensors", "weights.safetensors"
"""In a run's folder."""
CHECKPOINT_KEY, CHECKPOINT_FORMAT = "frenet-checkpoint", 1
KINDS = {"restore": "network", "estimate": "estimator", "judge": "judge"}
"""What each task trains."""


def check_checkpoint_format(version: int) -> None:
    if version > CHECKPOINT_FORMAT:
        raise FrenetError(f"format {version} is newer than this release reads: upgrade frenet")
    if version < 1:
        raise ValueError(version)


def training_notes(step: int, seconds: float, batch: int) -> dict[str, str]:
    """What weights say of their training. They name no folder, since they are made to be shared."""
    return {"steps": str(step), "samples": str(int(step) * int(batch)), "minutes": f"{seconds / 60:.1f}"}


def result_of(checkpoint: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """From a checkpoint's header, that of its result as a weights file, and the prefix of those tensors."""
    check_checkpoint_format(checkpoint["format"])
    recipe = dict(checkpoint["recipe"])
    header = {
        "kind": KINDS[recipe.get("task", "restore")],
        "config": {**recipe["network"], "module": recipe.get("module"), "parts": recipe.get("parts")},
        "notes": training_notes(checkpoint["step"], checkpoint["seconds"], recipe["batch"]),
    }
    return header, "average/" if recipe["ema"] else "network/"
