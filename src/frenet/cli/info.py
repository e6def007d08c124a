"""`frenet info`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from frenet.cli import options
from frenet.cli.reports import STDOUT, check_report_path, write_report
from frenet.cli.terminal import say
from frenet.errors import FrenetError
from frenet.version import __version__

if TYPE_CHECKING:
    from frenet.batch import Survey

_WEIGHTS_SUFFIXES = (".safetensors", ".pth", ".pt", ".ckpt")


class _Verdict(StrEnum):
    """Those of `judge.verdict`, which loads PyTorch."""

    SHAKEN = "shaken"
    DOUBTFUL = "doubtful"
    DEFOCUSED = "defocused"
    SHARP = "sharp"


def info(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="PHOTO|FOLDER|MODEL", help="Nothing lists the shipped models and devices."),
    ] = None,
    verdicts: Annotated[
        list[_Verdict] | None,
        typer.Option("--verdict", help="List only the paths of the photos so judged. May be repeated."),
    ] = None,
    json_file: options.JsonFile = None,
    blur_size: options.BlurSize = None,
    device: options.Device = None,
) -> None:
    """Describe photos and their blur, a model, or this installation."""
    from frenet.engine import describe_devices
    from frenet.weights import SHIPPED
    from frenet.weights.runs import CHECKPOINT

    check_report_path(json_file)

    def is_model(name: str) -> bool:
        # Many photographers have a folder called raw.
        looks_it = name.lower() in SHIPPED or name.lower().endswith(_WEIGHTS_SUFFIXES)
        return (Path(name) / CHECKPOINT).is_file() if Path(name).is_dir() else looks_it

    if verdicts and (not inputs or any(map(is_model, inputs))):
        raise FrenetError("--verdict lists photos: give photos, or folders of them, and no model")
    models = [_describe_model(name) for name in (filter(is_model, inputs) if inputs else SHIPPED)]
    photos = _survey([Path(name) for name in inputs or () if not is_model(name)], blur_size, device)
    if verdicts:
        photos = [photo for photo in photos if photo.blur is None or photo.blur.verdict in verdicts]
    devices = [] if inputs else describe_devices()

    if json_file:
        parts = {"models": models, "devices": devices, "photos": [photo.as_dict() for photo in photos]}
        asked = {key: part for key, part in parts.items() if part or (verdicts and key == "photos")}
        write_report({"version": __version__} | asked, json_file)
    if json_file != STDOUT:
        if not inputs:
            _show(f"frenet {__version__}", dict(line.split(": ", 1) for line in devices))
        for model in models:
            _show_model(model, fully=bool(inputs))
        _show_photos([photo for photo in photos if not photo.error], paths_only=bool(verdicts))
    if any(photo.error for photo in photos):
        raise typer.Exit(1)


def _describe_model(name: str) -> dict[str, Any]:
    from frenet import weights
    from frenet.network import blueprint_of, count_macs

    network, path = weights.load(name), weights.locate(name)
    blueprint = blueprint_of(network)
    assert blueprint is not None
    return {
        "name": name,
        "path": str(path),
        "bytes": path.stat().st_size,
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "macs": count_macs(network),
        "config": blueprint.as_table(),
        "notes": weights.read_notes(name),
    }


def _survey(paths: list[Path], blur_size: int | None, device: str | None) -> list["Survey"]:
    """The photos, the longest blur first, whatever its kind, and those that failed last."""
    from frenet import batch
    from frenet.cli.progress import photo_bar
    from frenet.settings import Settings

    if not paths:
        return []
    found, photos = batch.find_photos(paths), []
    with photo_bar(len(found)) as bar:
        for photo in batch.survey(found, Settings(blur_size=blur_size, device=device), bar.working):
            photos.append(photo)
            bar.finished(photo.path)
            if photo.error:
                bar.say(f"{photo.path}: {photo.error}", err=True)
    return sorted(photos, key=lambda p: (p.blur.verdict == "sharp", -p.blur.length) if p.blur else (2, 0))


def _show_model(model: dict[str, Any], *, fully: bool) -> None:
    config = model["config"]
    tile, guide = config["tile"], config["guide_channels"]
    rows = {
        "kind": f"{'guided by the measured blur' if guide else 'blind'}, {config['channels']} planes",
        "parameters": f"{model['parameters']:,}",
        "MACs": f"{model['macs'] / 1e9:.3g} G for a tile of {tile}×{tile} packed pixels",
        "file": f"{model['path']} ({model['bytes'] / 1e6:.1f} MB)",
    }
    _show(f"model {model['name']}", rows | config | model["notes"] if fully else rows)


def _show_photos(photos: list["Survey"], *, paths_only: bool) -> None:
    from frenet.settings import made_with

    if len(photos) > 1 and not paths_only:
        say("  blur  direction  confidence  verdict    photo")
    for photo in photos:
        blur, made = photo.blur, photo.provenance
        assert blur is not None
        if paths_only:
            say(str(photo.path))
        elif len(photos) > 1:
            figures = f"{blur.length:3.0f} px {blur.direction:9.0f}° {blur.confidence:11.0%}"
            say(f"{figures}  {blur.verdict:9}  {photo.path}")
        else:
            rows = photo.facts | {"blur": blur.summary()}
            _show(str(photo.path), rows | {"result of": made_with(made)} if made else rows)


def _show(title: str, rows: dict[str, Any]) -> None:
    say(title)
    width = max(map(len, rows))
    for name, value in rows.items():
        say(f"  {name:{width}}  {value}")
