"""Several results, as in the paper's Tables 3 and 4: what differs between them, then their scores."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from frenet.errors import FrenetError


@dataclass(frozen=True)
class Row:
    name: str
    settings: dict[str, Any]
    """How it was built, trained and run, by dotted key, as far as that is known."""
    data: dict[str, Any]
    """What it was scored on."""
    figures: dict[str, float]


class Cell(NamedTuple):
    text: str
    kind: Literal["text", "number", "best", "switch"] = "text"


class _Figure(NamedTuple):
    title: str
    form: str
    unit: float = 1
    better: int = 0
    """1 if higher is better, −1 if lower is, and 0 if it is no score."""


_FIGURES = {
    "parameters": _Figure("Params (M)", ".4g", 1e6),
    "macs": _Figure("GMACs a tile", ".4g", 1e9),
    "left_alone": _Figure("Left alone", ".0f"),
    "psnr": _Figure("PSNR", ".2f", better=1),
    "ssim": _Figure("SSIM", ".4f", better=1),
    "gain": _Figure("Gain", ".2f", better=1),
    "validation_loss": _Figure("Validation loss", ".4f", better=-1),
}


def read_scores(path: Path) -> Row:
    """A file from `frenet evaluate --json`, named after the file."""
    try:
        report = json.loads(path.read_bytes())
        figures = {key: float(report[key]) for key in ("parameters", "macs") if key in report}
        figures |= {key: float(report[key]) for key in ("psnr", "ssim")}
        if alone := len(report.get("left_alone", ())):
            figures["left_alone"] = alone
        settings = dict(report.get("settings", {}))
        settings |= {key: report[key] for key in ("overlap", "precision", "force") if key in report}
        if not all(map(math.isfinite, figures.values())):
            raise ValueError(figures)
        return Row(path.stem, settings, {key: report[key] for key in ("benchmark", "pairs")}, figures)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
        raise FrenetError(
            f"{path}: neither a run's folder nor a report of `frenet evaluate --json`"
        ) from None


def lay_out(rows: Sequence[Row]) -> list[list[Cell]]:
    """The titles, then each row. The best scores are marked only if all were taken on the same data."""
    columns = [[Cell("Name"), *(Cell(row.name) for row in rows)]]
    known = [row.settings | row.data for row in rows]
    keys = _differing([row.settings for row in rows]) + _differing([row.data for row in rows])
    for key in keys:
        columns.append([Cell(key.removeprefix("network.")), *(_setting(values.get(key)) for values in known)])
    comparable = len(rows) > 1 and all(row.data == rows[0].data for row in rows)
    for key, figure in _FIGURES.items():
        texts = [format(r.figures[key] / figure.unit, figure.form) if key in r.figures else "" for r in rows]
        if any(texts):
            best = max(figure.better * float(text) for text in texts if text)
            marked = [comparable and figure.better and t and figure.better * float(t) == best for t in texts]
            cells = (Cell(t, "best" if mark else "number") for t, mark in zip(texts, marked, strict=True))
            columns.append([Cell(figure.title), *cells])
    return [list(line) for line in zip(*columns, strict=True)]


def _differing(tables: list[dict[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return [key for key in keys if len({_setting(table[key]) for table in tables if key in table}) > 1]


def _setting(value: Any) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "no", "switch")
    if isinstance(value, int | float):
        return Cell(str(value), "number")
    if isinstance(value, list | tuple):
        return Cell(", ".join(map(str, value)))
    return Cell("" if value is None else str(value))
