"""The command, as whole processes from a cold start."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from frenet.benchmarks.speed_bench import Bench, Row
from frenet.benchmarks.speed_frames import KINDS
from frenet.benchmarks.speed_process import Watched, finished

_SHOOT = 12
"""Megapixels."""


def startup(bench: Bench) -> Iterator[Row]:
    for verb in ("--help", "info"):
        run = min(
            (finished("frenet", verb) for _ in range(bench.options.repeats)), key=lambda run: run.seconds
        )
        yield Row(f"frenet {verb}", run.seconds, peak_bytes=run.peak_bytes)
    size = min(bench.options.megapixels)
    cache = str(bench.folder / "kernels")
    first, later = (_deblur(bench, bench.photo("shaken RAW", size), NUMBA_CACHE_DIR=cache) for _ in range(2))
    stages = {"compiling": first.seconds - later.seconds, "the rest": later.seconds}
    yield Row(f"a new machine's first photo, {size:g} MP", first.seconds, None, first.peak_bytes, stages)


def command(bench: Bench) -> Iterator[Row]:
    warm_up(bench)
    for size in bench.options.megapixels:
        for kind in KINDS:
            run = _deblur(bench, bench.photo(kind, size), "", *["--force"] * ("lamps" in kind))
            (outcome,) = json.loads(run.output)["files"]
            stages = {
                "measure and restore": outcome["seconds"],
                "start, read and write": run.seconds - outcome["seconds"],
            }
            case = f"deblur, {kind}, {size:g} MP"
            plain = (
                bench.plain_for(size) if outcome["status"] == "sharpened" and not bench.environment else None
            )
            yield Row(case, run.seconds, plain, run.peak_bytes, stages, outcome["status"])
        photo = bench.photo("shaken RAW", size)
        run = _deblur(bench, photo, "developed.jpg")
        yield Row(f"deblur, shaken RAW to JPEG, {size:g} MP", run.seconds, peak_bytes=run.peak_bytes)
        run = finished("frenet", "info", photo, "--device", bench.device, **bench.environment)
        yield Row(f"info, shaken RAW, {size:g} MP", run.seconds, peak_bytes=run.peak_bytes)


def batch(bench: Bench) -> Iterator[Row]:
    """Memory is flat if the two peaks agree. File work is hidden if little is left beside the work."""
    warm_up(bench)
    size = min(bench.options.megapixels)
    for files in sorted({min(5, bench.options.files), bench.options.files}):
        run = _deblur(bench, _card(bench, ["shaken RAW"] * files, size))
        work = sum(outcome["seconds"] for outcome in json.loads(run.output)["files"])
        stages = {"measure and restore": work, "start, and file work not hidden": run.seconds - work}
        case, note = f"deblur, {files} shaken RAWs of {size:g} MP", f"{run.seconds / files:.2f} s a file"
        yield Row(case, run.seconds, None, run.peak_bytes, stages, note)
    kinds = [("shaken RAW", "sharp RAW", "sharp RAW")[index % 3] for index in range(bench.options.files)]
    card = _card(bench, kinds, min(_SHOOT, max(bench.options.megapixels)))
    run = finished("frenet", "info", card, "--device", bench.device, **bench.environment)
    case, note = f"info, {card.name}, a third shaken", f"{run.seconds / len(kinds):.2f} s a file"
    yield Row(case, run.seconds, peak_bytes=run.peak_bytes, note=note)


def _card(bench: Bench, kinds: list[str], size: float) -> Path:
    shutil.rmtree(card := bench.folder / f"{len(kinds)} RAWs of {size:g} MP", ignore_errors=True)
    card.mkdir()
    for index, kind in enumerate(kinds):
        shutil.copyfile(bench.photo(kind, size), card / f"{index}.dng")
    return card


def warm_up(bench: Bench) -> None:
    """See that the kernels are compiled and cached. `startup` times that."""
    _deblur(bench, bench.photo("shaken RAW", 0.1), "warm.dng", "--force")


def _deblur(bench: Bench, source: Path, name: str = "", *options: str, **environment: str) -> Watched:
    results = bench.folder / "results"
    shutil.rmtree(results, ignore_errors=True)
    arguments = (source, "-o", results / name, "--json", "-", "--device", bench.device, *options)
    return finished("frenet", "deblur", *arguments, **bench.environment, **environment)
