"""Buttons in darktable: its Lua script, how that is installed, and the work that it asks for."""

from frenet.darktable.installing import install, settings_folder, uninstall
from frenet.darktable.working import work

__all__ = ["install", "settings_folder", "uninstall", "work"]
