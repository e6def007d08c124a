"""A table as lines of Markdown, CSV or LaTeX, in each of which names stay plain text."""

import csv
import io
import re
from collections.abc import Callable

from frenet.evaluation.table import Cell

Lines = list[list[Cell]]

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At a row's start, the line break before would take these as its options.
    "[": "{[}",
    "*": "{*}",
}


def markdown(lines: Lines) -> list[str]:
    def text(cell: Cell) -> str:
        # An underscore within a word is no emphasis.
        plain = re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(cell.text))
        return f"**{plain}**" if cell.kind == "best" else plain

    rule = [{"l": "---", "c": ":-:", "r": "--:"}[side] for side in _alignments(lines)]
    titles, *rows = ([text(cell) for cell in line] for line in lines)
    return [f"| {' | '.join(line)} |" for line in (titles, rule, *rows)]


def comma_separated(lines: Lines) -> list[str]:
    def text(cell: Cell) -> str:
        plain = _one_line(cell.text)
        # A spreadsheet would run these as formulas.
        return f"'{plain}" if cell.kind == "text" and plain.startswith(("=", "+", "-", "@")) else plain

    file = io.StringIO()
    csv.writer(file).writerows(map(text, line) for line in lines)
    return file.getvalue().splitlines()


def latex(lines: Lines) -> list[str]:
    """A `tabular` that needs no package."""

    def text(cell: Cell) -> str:
        if cell.kind == "switch":
            return r"$\surd$" if cell.text == "yes" else r"$\times$"
        plain = _one_line(cell.text).translate(str.maketrans(_LATEX))
        return rf"\textbf{{{plain}}}" if cell.kind == "best" else plain

    titles, *rows = (" & ".join(map(text, line)) + r" \\" for line in lines)
    start = rf"\begin{{tabular}}{{{''.join(_alignments(lines))}}}"
    return [start, r"\hline", titles, r"\hline", *rows, r"\hline", r"\end{tabular}"]


FORMATS: dict[str, Callable[[Lines], list[str]]] = {
    "markdown": markdown,
    "csv": comma_separated,
    "latex": latex,
}


def _alignments(lines: Lines) -> list[str]:
    kinds = [{cell.kind for cell in column} for column in zip(*lines, strict=True)]
    return ["c" if "switch" in found else "l" if found == {"text"} else "r" for found in kinds]


def _one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())
