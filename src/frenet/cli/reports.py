"""The JSON reports of the verbs, which replace nothing but an earlier report."""

import json
import os
import re
from pathlib import Path
from typing import Any

import typer

from frenet.atomic import write_whole
from frenet.errors import FrenetError
from frenet.paths import check_writable, expand_home

STDOUT = Path("-")

_MARK = {"generator": "frenet"}
# How a report begins, less its spaces. Those of 0.2.0 have no mark.
_REPORT = re.compile(
    rb"""{"generator":"frenet",|{"version":"0\.2\.0",("interrupted":|"models":\[{"name"|"photos":\[{"path")"""
)


def check_report_path(path: Path | None) -> None:
    """Refuse, before the work, a place that cannot be written or that holds anything else."""
    from frenet.formats import result_suffix

    if path is None or path == STDOUT:
        return
    if result_suffix(path) or os.path.isdir(expand_home(path)) or str(path).startswith("-"):  # noqa: PTH112
        raise FrenetError(f"--json takes the name of the report, or - for standard output, not {path}")
    if _is_stream(path):
        return
    check_writable(file := _file(path))
    if file.exists() and file.stat().st_size and not _is_report(file):
        raise FrenetError(
            f"--json would overwrite {path}, which is not a report of frenet; give another name"
        )
    if file.exists() and not os.access(file, os.W_OK):
        raise FrenetError(f"--json cannot replace {path}: it is read-only")


def write_report(report: dict[str, Any], path: Path) -> None:
    text = json.dumps(_MARK | report, indent=2)
    if path == STDOUT:
        typer.echo(text)
    elif _is_stream(path):
        with path.open("a", encoding="utf-8") as stream:
            print(text, file=stream)
    else:
        write_whole(_file(path), [f"{text}\n".encode()], lambda: check_report_path(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a device, or a name such as /dev/stdout for whatever the shell opened."""
    special = os.path.exists(path) and not path.is_file()  # noqa: PTH110  never raises
    return special or path.as_posix().startswith(("/dev/std", "/dev/fd/"))


def _file(path: Path) -> Path:
    return Path(os.path.realpath(expand_home(path)))


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_REPORT.match(b"".join(file.read(256).split())))
