"""The HTTP server: on loopback only, and answering only its own page."""

import json
import os
import re
import secrets
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from frenet.errors import FrenetError
from frenet.settings import Settings
from frenet.web.album import MAX_BYTES
from frenet.web.faults import Superseded, plainly
from frenet.web.routes import NotFound, Reply, Request, answer
from frenet.web.scratch import Scratch
from frenet.web.shoot import Shoot
from frenet.web.studio import Studio

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)  # any port: ssh may forward another
_TICKETS = "/open/"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingTCPServer):
    """Use it in a `with` block, which ends by deleting its copies of the photos. Port 0 is any free one."""

    daemon_threads = True
    request_queue_size = 64
    allow_reuse_address = os.name != "nt"  # on Windows it would let two servers share a port

    def __init__(self, port: int = 0, settings: Settings | None = None, shoot: Shoot | None = None) -> None:
        self._scratch, self._shoot = Scratch(), shoot
        self._tickets: dict[str, str] = {}
        self.studio = Studio(self._scratch.path, settings or Settings(), shoot)
        super().__init__(("127.0.0.1", port), _Handler)

    @property
    def url(self) -> str:
        """Only a browser that has been to this address, with its secret, is shown the shoot."""
        return f"http://127.0.0.1:{self.server_address[1]}/" + (
            f"#{self._shoot.secret}" if self._shoot else ""
        )

    def one_time_url(self) -> str:
        """It leads to `url` once. A browser is started with it, since other users can read a command line."""
        self._tickets[path := _TICKETS + secrets.token_hex(16)] = self.url
        return urljoin(self.url, path)

    def redeem(self, path: str) -> str:
        return self._tickets.pop(path, "/")

    def server_close(self) -> None:
        super().server_close()
        self.studio.close()
        self._scratch.close()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def handle(self) -> None:
        with suppress(ConnectionError):  # the page has moved on
            super().handle()

    def _serve(self) -> None:
        if not self._is_own_page():
            return self._refuse(HTTPStatus.FORBIDDEN, "only frenet's own page, on this computer, may ask")
        if self.path.startswith(_TICKETS):
            self.send_response(HTTPStatus.SEE_OTHER)
            self.send_header("Location", self.server.redeem(self.path))
            return self.end_headers()
        url, length = urlsplit(self.path), self.headers.get("Content-Length", "0")
        if not re.fullmatch(r"[0-9]{1,18}", length):
            return self._refuse(HTTPStatus.BAD_REQUEST, "the request has no valid length")
        size = int(length)
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), size, self._body(size))
        try:
            reply = answer(self.server.studio, request)
        except Exception as error:
            if size <= MAX_BYTES:
                # A browser that is cut off while it sends never reads the answer.
                with suppress(FrenetError):
                    deque(request.body, maxlen=0)
            return self._refuse(*_refusal(error))
        self._send(HTTPStatus.OK, reply)

    do_GET = do_POST = do_DELETE = _serve

    def _is_own_page(self) -> bool:
        """The Host stops DNS rebinding; the other two stop another site's forms, scripts and images."""
        host = self.headers.get("Host", "")
        # A link from elsewhere may open the page itself, which holds nothing of the user's.
        opens_page = (self.command, self.path) == ("GET", "/")
        return (
            _LOOPBACK.fullmatch(host) is not None
            and self.headers.get("Origin") in (None, f"http://{host}")
            and (opens_page or self.headers.get("Sec-Fetch-Site") in (None, "same-origin", "none"))
        )

    def _body(self, left: int) -> Iterator[bytes]:
        while left:
            chunk = b""
            with suppress(OSError):
                chunk = self.rfile.read(min(left, 1 << 20))
            if not chunk:
                raise FrenetError("the file did not arrive whole")
            left -= len(chunk)
            yield chunk

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, Reply(json.dumps({"error": message}).encode(), "application/json"))

    def _send(self, status: HTTPStatus, reply: Reply) -> None:
        body = reply.body
        self.send_response(status)
        length = len(body) if isinstance(body, bytes) else body.stat().st_size
        for name, value in (_HEADERS | {"Content-Type": reply.kind, "Content-Length": str(length)}).items():
            self.send_header(name, value)
        self.end_headers()
        if isinstance(body, bytes):
            self.wfile.write(body)
            return
        try:
            with body.open("rb") as file:
                shutil.copyfileobj(file, self.wfile)
        finally:
            body.unlink(missing_ok=True)

    def log_message(self, format: str, *args: Any) -> None:
        """Errors belong on the page."""


def _refusal(error: Exception) -> tuple[HTTPStatus, str]:
    if isinstance(error, Superseded):
        return HTTPStatus.CONFLICT, "the page has asked for something else since"
    status = HTTPStatus.BAD_REQUEST if isinstance(error, FrenetError) else HTTPStatus.INTERNAL_SERVER_ERROR
    return HTTPStatus.NOT_FOUND if isinstance(error, NotFound) else status, plainly(error, Path())
