"""Finding, reading and layering recipe files."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from frenet.errors import FrenetError
from frenet.network import NetworkConfig
from frenet.paths import expand_home
from frenet.training.idle import idle_keys
from frenet.training.networks import config_in
from frenet.training.recipe import FORMAT, LENGTHS, Recipe
from frenet.training.tables import Table, check_keys, flatten, from_table, merge, suggest

SHIPPED = Path(__file__).parents[1] / "recipes"
MAX_BYTES = 1 << 20


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_recipe(
    name: str | Path, settings: Sequence[str] = (), *, data: Path | None = None, validate: Path | None = None
) -> Recipe:
    """A shipped recipe or a file, laid over its bases, then changed by `key=value` settings."""
    table = _read_with_bases(_locate(str(name), Path()))
    changes = [_parse_setting(setting) for setting in settings]
    for change in changes:
        table = _lay_over(table, change)
    if data is not None:
        place = (
            {"synthetic": {"photos": str(data)}} if "synthetic" in table else {"data": {"root": str(data)}}
        )
        table = merge(table, place)
    if validate is not None:
        table["validate"] = str(validate)
    try:
        recipe = parse_recipe(table)
        idle = idle_keys(recipe) if changes else {}
        for key in (key for change in changes for key, _ in flatten(change) if key in idle):
            raise FrenetError(f"--set {key} would do nothing, since with {idle[key]} nothing reads it")
        return recipe
    except FrenetError as error:
        raise FrenetError(f"{name}: {error}") from None


def parse_recipe(table: Table) -> Recipe:
    """The recipe that a table with no base describes."""
    table = {"schedule": {}} | table
    _check_format(table.pop("format", None))
    network, start = table.setdefault("network", {}), table.get("weights")
    if isinstance(network, dict):
        if (
            not network
            and start
            and isinstance(start, str)
            and "module" not in table
            and table.get("task", "restore") == "restore"
        ):
            base = config_in(start)
        else:
            base = NetworkConfig.preset(str(network.get("preset", "frenet")))
        check_keys(network, ["preset", *asdict(base)], "network.")
        table["network"] = asdict(base) | {key: value for key, value in network.items() if key != "preset"}
    return from_table(Recipe, table)


def _check_format(version: object) -> None:
    if type(version) is not int or version < 1:
        found = "" if version is None else f", not {version!r}"
        raise FrenetError(f"a recipe must start with `format = {FORMAT}`{found}")
    if version > FORMAT:
        raise FrenetError(f"recipe format {version} is newer than this release reads: upgrade frenet")


def _locate(name: str, folder: Path, child: Path | None = None) -> Path:
    """A bare name means the shipped recipe, whatever files lie around."""
    if name.lower() in shipped_recipes():
        return SHIPPED / f"{name.lower()}.toml"
    path = folder / expand_home(name.replace("\\", "/"))
    for candidate in (path, Path(f"{path}.toml")):
        if candidate.is_file():
            return candidate
    where = f"{child}: " if child else ""
    raise FrenetError(f"{where}no recipe is called {name!r}: {suggest(name, shipped_recipes())}")


def _read_with_bases(path: Path, children: tuple[Path, ...] = ()) -> Table:
    if path.resolve() in children:
        raise FrenetError(f"{path}: the recipe is its own base")
    if path.stat().st_size > MAX_BYTES:
        raise FrenetError(f"{path}: not a recipe: it is over 1 MiB")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        _check_format(table.get("format"))
    except UnicodeDecodeError:
        raise FrenetError(f"{path}: not a recipe: it is not UTF-8 text") from None
    except (tomllib.TOMLDecodeError, FrenetError) as error:
        raise FrenetError(f"{path}: {error}") from None
    if "base" not in table:
        return table
    base = _locate(str(table.pop("base")), path.parent, path)
    return _lay_over(_read_with_bases(base, (*children, path.resolve())), table)


def _lay_over(base: Table, changes: Table) -> Table:
    """Merge, except that a new source of samples or a new unit of length replaces the old one."""
    base = dict(base)
    for stated, rival in (("data", "synthetic"), ("synthetic", "data")):
        if stated in changes:
            base.pop(rival, None)
    old, new = base.get("schedule"), changes.get("schedule")
    if isinstance(old, dict) and isinstance(new, dict) and any(new.get(key) for key in LENGTHS):
        base["schedule"] = {key: value for key, value in old.items() if key not in LENGTHS}
    return merge(base, changes)


def _parse_setting(setting: str) -> Table:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not (key and equals):
        raise FrenetError(f"a setting looks like optimiser.rate=5e-4, not {setting!r}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # The shell has taken the quotes off.
    for part in reversed(key.split(".")):
        value = {part: value}
    return value
