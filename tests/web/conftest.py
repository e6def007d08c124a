import shutil
import threading

import pytest
from memory_card import put_model

from frenet.settings import Settings
from frenet.web import Server


@pytest.fixture
def serve():
    servers = []

    def start(**settings):
        servers.append(server := Server(0, Settings(**settings)))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(serve, tmp_path):
    """With a model that brightens pictures by a tenth."""
    return serve(model=str(put_model(tmp_path / "lift.safetensors")))


@pytest.fixture
def held(monkeypatch):
    """Whole frames report progress but do not finish until this is set. Crops go through."""
    from frenet.deblurrer import Deblurrer

    release, restore = threading.Event(), Deblurrer.restore

    def slowly(self, frame, blur, *, strength, progress=None, window=None):
        while window is None and not release.wait(0.02):
            progress(0.5)
        return restore(self, frame, blur, strength=strength, progress=progress, window=window)

    monkeypatch.setattr(Deblurrer, "restore", slowly)
    return release


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()
