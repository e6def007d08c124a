"""What each address answers."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from frenet.errors import FrenetError
from frenet.frame import Window
from frenet.limits import BLUR_SIZES
from frenet.web import pictures
from frenet.web.album import Album, admit
from frenet.web.overlay import blur_overlay
from frenet.web.photo import Photo
from frenet.web.shoot import Order
from frenet.web.studio import Studio

# Spelled out, because Windows' registry can give `mimetypes` a type for scripts that browsers refuse.
_KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGE = {path.name: path for path in Path(__file__).with_name("page").iterdir() if path.suffix in _KINDS}
_NO_PAGE = "there is no such page"


class NotFound(FrenetError):
    pass


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    size: int
    body: Iterator[bytes]

    def number(self, name: str, low: float, high: float, default: float) -> float:
        try:
            value = float(self.query.get(name, default))
        except ValueError:
            value = float("nan")
        if not low <= value <= high:
            raise FrenetError(f"{name.replace('_', ' ')} must be a number from {low:g} to {high:g}")
        return value

    def flag(self, name: str) -> bool:
        return self.query.get(name) == "true"


@dataclass(frozen=True)
class Reply:
    body: bytes | Path
    """A file is deleted once it is sent."""
    kind: str


def answer(studio: Studio, request: Request) -> Reply:
    album, name, owner = studio.album, request.query.get("name", ""), request.query.get("owner", "")
    match request.method, request.path.split("/")[1:]:
        case "GET", [file] if path := _PAGE.get(file or "index.html"):
            return Reply(path.read_bytes(), f"{_KINDS[path.suffix]}; charset=utf-8")
        case "GET", ["admit"]:
            return _json(admit(name, int(request.number("size", 0, 1e18, 0))))
        case "GET", ["photos"]:
            return _json(album.news(owner, int(request.number("since", 0, 1e18, 0))))
        case "POST", ["photos"]:
            return _json(album.describe(album.add(owner, name, request.size, request.body)))
        case method, ["photos", key, *rest]:
            if not (photo := album.photos.get(key)):
                raise NotFound("frenet no longer has this photo; add it again")
            if method == "GET" and rest:
                return _show(studio, photo, "/".join(rest), request)
            if method != "GET":
                _act(album, photo, "/".join(rest), request)
            return _json(album.describe(photo))
    raise NotFound(_NO_PAGE)


def _show(studio: Studio, photo: Photo, what: str, request: Request) -> Reply:
    look = photo.seen()
    match what:
        case "thumbnail":
            return Reply(look.thumbnail, "image/jpeg")
        case "before" if not request.query:
            return Reply(photo.overview_path.read_bytes(), "image/jpeg")
        case "before" | "after":
            longest = int(request.number("longest", 1, 16384, pictures.OVERVIEW))
            view = studio.before if what == "before" else studio.after
            return Reply(view(photo, _window(photo, request), longest), "image/jpeg")
        case "blur":
            return Reply(blur_overlay(photo.attempt.blurs, look.size), "image/png")
        case "download":
            suffix = request.query.get("suffix", photo.suffixes[0])
            return Reply(studio.export(photo, _strength(request), suffix), "application/octet-stream")
    raise NotFound(_NO_PAGE)


def _act(album: Album, photo: Photo, action: str, request: Request) -> None:
    """Each may be repeated without harm, as the page does when it gets no answer."""
    match request.method, action:
        case "DELETE", "":
            album.remove(photo)
        case "POST", "bring-back":
            album.bring_back(photo)
        case "POST", "choose":
            album.choose(photo)
        case "POST", "pause" | "resume":
            album.pause(photo, paused=action == "pause")
        case "POST", "retry":
            album.retry(photo)
        case "POST", "override":
            given = "blur_size" in request.query
            size = round(request.number("blur_size", *BLUR_SIZES, 0)) if given else None
            album.override(photo, force=request.flag("force"), blur_size=size)
        case "POST", "mark":
            album.mark(photo, _window(photo, request))
        case "POST", "unmark":
            album.unmark(photo, _window(photo, request))
        case "POST", "want":
            album.want(photo)
        case "POST", "save":
            album.order(
                photo, Order(_strength(request), request.flag("overwrite"), request.flag("only_changed"))
            )
        case _:
            raise NotFound(_NO_PAGE)


def _strength(request: Request) -> float:
    return request.number("strength", 0, 1, 1)


def _window(photo: Photo, request: Request) -> Window:
    height, width = photo.seen().size
    top, left = int(request.number("top", 0, height - 1, 0)), int(request.number("left", 0, width - 1, 0))
    rows, columns = height - top, width - left
    return (
        top,
        left,
        int(request.number("height", 1, rows, rows)),
        int(request.number("width", 1, columns, columns)),
    )


def _json(value: object) -> Reply:
    return Reply(json.dumps(value).encode(), "application/json")
