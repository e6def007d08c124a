"""Putting the script where darktable runs it at start-up."""

import os
import sys
from importlib.resources import files
from pathlib import Path

from frenet.atomic import write_whole
from frenet.errors import FrenetError
from frenet.paths import expand_home

SCRIPT = "frenet.lua"
"""It lies beside `luarc`: darktable's own installer of scripts gives up if their folder, `lua`, exists."""
_LOADER = b'dofile(require("darktable").configuration.config_dir .. "/%s")' % SCRIPT.encode()
_HEADING = b"-- frenet's buttons in darktable."


def settings_folder(given: Path | None = None) -> Path:
    """darktable's configuration folder. By default it is where GLib puts those."""
    local = os.environ.get("LOCALAPPDATA") if sys.platform == "win32" else None
    folder = expand_home(
        given or Path(os.environ.get("XDG_CONFIG_HOME") or local or "~/.config", "darktable")
    )
    if not (folder / "darktablerc").is_file():
        raise FrenetError(
            f"{folder} holds no settings of darktable: start it once, or name their folder with --configdir"
        )
    return folder


def install(folder: Path) -> None:
    """The script runs this very Python, as a program started from a desktop does not get a shell's PATH."""
    script = files("frenet.darktable").joinpath(SCRIPT).read_bytes()
    write_whole(_script(folder), [script.replace(b"@PYTHON@", _escaped(os.fsencode(sys.executable)))])
    with (folder / "luarc").open("a+b") as luarc:
        luarc.seek(0)
        before = luarc.read()
        if not any(map(_loads, before.splitlines())):
            luarc.write(b"\n" * (before[-1:] not in b"\n") + _LOADER + b"\n")


def uninstall(folder: Path) -> None:
    script, luarc = _script(folder), (folder / "luarc").resolve()
    lines = luarc.read_bytes().splitlines(keepends=True) if luarc.exists() else []
    if any(map(_loads, lines)):
        write_whole(luarc, [line for line in lines if not _loads(line)])
    script.unlink(missing_ok=True)


def _loads(line: bytes) -> bool:
    return line.strip() == _LOADER


def _script(folder: Path) -> Path:
    path = folder / SCRIPT
    if path.exists() and not path.read_bytes().startswith(_HEADING):
        raise FrenetError(f"{path} is not frenet's script, so it is left as it is; move it first")
    return path


def _escaped(text: bytes) -> bytes:
    """For a Lua string in double quotes."""
    return b"".join(
        b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03d" % byte for byte in text
    )
