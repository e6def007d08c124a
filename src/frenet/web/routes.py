"""What each address answers."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from frenet.errors import FrenetError
from frenet.frame import Window
from frenet.limits import BLUR_SIZES
from frenet.web import pictures
from frenet.web.photo import Photo
from frenet.web.studio import Studio

# Spelled out, because Windows' registry can give `mimetypes` a type for scripts that browsers refuse.
_KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGE = {path.name: path for path in Path(__file__).with_name("page").iterdir() if path.suffix in _KINDS}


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


@dataclass(frozen=True)
class Reply:
    body: bytes | Path
    """A file is deleted once it is sent."""
    kind: str


def answer(studio: Studio, request: Request) -> Reply:
    query = request.query
    match request.method, request.path.split("/")[1:]:
        case "GET", [name] if path := _PAGE.get(name or "index.html"):
            return Reply(path.read_bytes(), f"{_KINDS[path.suffix]}; charset=utf-8")
        case "GET", ["admit"]:
            return _json(studio.admit(query.get("name", ""), int(request.number("size", 0, 1e18, 0))))
        case "GET", ["photos"]:
            # There is no listing: a photo is reached only by its random id, which other local users lack.
            asked = (studio.photos.get(key) for key in query.get("ids", "").split(","))
            return _json([photo.as_dict() for photo in asked if photo])
        case "POST", ["photos"]:
            return _json(studio.add(query.get("name", ""), request.size, request.body).as_dict())
        case _, ["photos", key, *action]:
            if photo := studio.photos.get(key):
                return _about_photo(studio, photo, "/".join(action), request)
            raise NotFound("frenet no longer has this photo; add it again")
    raise NotFound("there is no such page")


def _about_photo(studio: Studio, photo: Photo, action: str, request: Request) -> Reply:
    match request.method, action:
        case "GET", "thumbnail":
            return Reply(photo.seen().thumbnail, "image/jpeg")
        case "GET", "before" if not request.query:
            return Reply(photo.seen().overview, "image/jpeg")
        case "GET", "before" | "after":
            longest = int(request.number("longest", 1, 16384, pictures.OVERVIEW))
            view = studio.before if action == "before" else studio.after
            return Reply(view(photo, _window(photo, request), longest), "image/jpeg")
        case "GET", "blur" if (blur := photo.attempt.blur) is not None:
            return Reply(pictures.blur_overlay(blur, photo.seen().size), "image/png")
        case "GET", "download":
            strength, suffix = (
                request.number("strength", 0, 1, 1),
                request.query.get("suffix", photo.suffixes[0]),
            )
            return Reply(studio.export(photo, strength, suffix), "application/octet-stream")
        case "POST", "choose":
            studio.choose(photo)
        case "POST", "cancel":
            studio.cancel(photo)
        case "POST", "start":
            size = (
                round(request.number("blur_size", *BLUR_SIZES, 0)) if "blur_size" in request.query else None
            )
            studio.restart(photo, force=request.query.get("force") == "true", blur_size=size)
        case "DELETE", "":
            studio.remove(photo)
        case _:
            raise NotFound("there is no such page")
    return _json(photo.as_dict())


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
