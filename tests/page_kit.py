"""For the tests of the page: requests, what the browser has drawn, and work that a test can hold up."""

import base64
import http.client
import io
import json
import re
import time
from urllib.parse import urlencode

import numpy as np
from PIL import Image

from frenet.blur.shake import Shake
from frenet.judge.verdict import Blur

SHARP, DEFOCUSED = 50, 70
"""`Work` finds these in greys of this level, and shake in anything else."""


class Work:
    """A stand-in for the `Deblurrer`'s two steps. Restoring adds `lift` wherever a blur applies."""

    def __init__(self):
        self.lift, self.begun, self._held = 25, [], set()
        self.spare = None
        """The level of a grey that is never held up."""

    def hold(self, *steps):
        self._held |= set(steps)

    def release(self, *steps):
        self._held -= set(steps) or self._held

    def wait(self, step, progress=lambda done: None):
        while step in self._held:
            progress(0.5)
            time.sleep(0.02)

    def _step(self, step, frame, progress):
        self.begun.append(step)
        if frame.samples.flat[0] != self.spare:
            self.wait(step, progress)

    def measure(self, frame, *, region, blur_size, force, progress):
        self._step("measure", frame, progress)
        finding = {SHARP: "sharp", DEFOCUSED: "defocused"}.get(
            None if region else frame.samples.flat[0], "shaken"
        )
        return Blur(
            finding, 9, 0, 0.9, Shake.still(), frame.size, forced=force, given_length=blur_size, region=region
        )

    def restore(self, frame, blurs, *, progress, window=None):
        if window is None:
            self._step("restore", frame, progress)
        result = frame.with_samples(frame.samples.copy())
        for blur in blurs:
            result.crop(*blur.window).samples[...] += self.lift
        return result.crop(*window) if window else result


def put_grey(path, size=(700, 600), level=100):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (level,) * 3).save(path)
    return path


def until(condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        if result := condition():
            return result
        time.sleep(0.03)
    raise AssertionError("it never came about")


def ask(server, method, path, body=None, headers=None, **query):
    connection = http.client.HTTPConnection(*server.server_address, timeout=60)
    connection.request(method, f"{path}?{urlencode(query)}" if query else path, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read()


def add(server, path, name=None, **query):
    status, body = ask(server, "POST", "/photos", path.read_bytes(), name=name or path.name, **query)
    assert status == 200, body
    return json.loads(body)["id"]


def state(server, key):
    return json.loads(ask(server, "GET", f"/photos/{key}")[1])


def reach(server, key, wanted):
    photo = until(lambda: (now := state(server, key))["state"] in (wanted, "failed") and now)
    assert photo["state"] == wanted, photo
    return photo


def view(server, key, side, **window):
    return np.asarray(Image.open(io.BytesIO(ask(server, "GET", f"/photos/{key}/{side}", **window)[1])), float)


def show(page, *paths):
    """Add photos, and wait until all are done and the first is on screen."""
    page.set_input_files("#files", paths)
    page.get_by_text(f"{len(paths)} of {len(paths)} done").wait_for()
    page.locator("#after-tag").get_by_text(re.compile("^After(: unchanged)?$")).wait_for()
    return page


def drawn(page, canvas="view"):
    url = page.evaluate(
        "id => new Promise(requestAnimationFrame).then(() => document.getElementById(id).toDataURL())",
        canvas,
    )
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))), float)
