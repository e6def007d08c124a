"""The local page: drop in photos or open a shoot, compare before and after, download or save."""

from frenet.web.server import Server
from frenet.web.shoot import Shoot

__all__ = ["Server", "Shoot"]
