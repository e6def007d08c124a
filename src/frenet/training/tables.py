"""TOML tables into frozen dataclasses, with messages that name the key at fault."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from frenet.errors import FrenetError

Table = dict[str, Any]

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def from_table[T](kind: type[T], table: Table, prefix: str = "") -> T:
    """An instance of the dataclass `kind`. `prefix` is the table's dotted place in its file."""
    hints = get_type_hints(kind)
    known = {field.name: field for field in fields(kind) if field.init}  # type: ignore[arg-type]
    check_keys(table, known, prefix)
    for key, field in known.items():
        if key not in table and field.default is MISSING and field.default_factory is MISSING:
            raise FrenetError(f"{prefix}{key} is missing")
    return kind(**{key: _convert(hints[key], value, prefix + key) for key, value in table.items()})


def check_keys(table: Table, known: Collection[str], prefix: str) -> None:
    for key in table:
        if key not in known:
            raise FrenetError(f"unknown key {prefix + key!r}: {suggest(key, known, prefix)}")


def suggest(word: str, known: Iterable[str], prefix: str = "") -> str:
    known = list(known)
    close = get_close_matches(word.lower(), known, n=1)
    return f"did you mean {prefix + close[0]!r}?" if close else f"choose from {', '.join(known)}"


def merge(base: Table, changes: Table) -> Table:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def flatten(table: Table, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _convert(hint: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        if value is None and NoneType in arguments:
            return None
        options = [option for option in arguments if option is not NoneType]
        return _convert(type(value) if type(value) in options else options[0], value, key)
    if origin is Literal:
        if str(value).lower() not in arguments:
            raise FrenetError(f"{key} cannot be {value!r}: {suggest(str(value), arguments)}")
        return value.lower()
    if origin is tuple:
        return _convert_list(arguments, value, key)
    if origin is dict or is_dataclass(hint):
        if not isinstance(value, dict):
            raise FrenetError(f"{key} must be a table, not {value!r}")
        return value if origin is dict else from_table(hint, value, f"{key}.")
    if type(value) is int and abs(value) >= 2**63:  # TOML 1.0, "Integer"
        raise FrenetError(f"{key} is too large")
    if type(value) is int and hint in (float, str):
        return hint(value)
    if type(value) is not hint or (hint is float and not math.isfinite(value)):
        raise FrenetError(f"{key} must be {_WORDS.get(hint, hint)}, not {value!r}")
    return value


def _convert_list(hints: tuple[Any, ...], values: Any, key: str) -> tuple[Any, ...]:
    if not isinstance(values, list | tuple):
        raise FrenetError(f"{key} must be a list, not {values!r}")
    if hints[-1] is Ellipsis:
        hints = hints[:1] * len(values)
    if len(hints) != len(values):
        raise FrenetError(f"{key} must have {len(hints)} values, not {len(values)}")
    return tuple(_convert(hint, value, key) for hint, value in zip(hints, values, strict=True))
