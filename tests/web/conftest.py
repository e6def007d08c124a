import os
import shutil
import threading

import pytest
from memory_card import put_model
from page_kit import Work, until

from frenet import batch
from frenet.deblurrer import Deblurrer
from frenet.settings import Settings
from frenet.web import Server, Shoot


@pytest.fixture
def serve():
    servers = []

    def start(folder=None, output=None, port=0, **settings):
        shoot = folder and Shoot(batch.plan([folder], output)[0])
        servers.append(server := Server(port, Settings(**settings), shoot))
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
def work(monkeypatch):
    """Takes the place of measuring and restoring."""
    work = Work()
    monkeypatch.setattr(Deblurrer, "measure", work.measure)
    monkeypatch.setattr(Deblurrer, "restore", work.restore)
    return work


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture
def arrived(inbox, tmp_path_factory):
    """Waits for so many downloads, and takes them out of the inbox. Playwright hears of none in Firefox."""

    def take(page, number):
        def whole():
            page.title()  # lets Playwright pass on its events
            files = sorted(inbox.iterdir())
            is_whole = all(file.suffix != ".part" for file in files) and all(
                file.stat().st_size for file in files
            )
            return len(files) >= number and is_whole and files

        folder = tmp_path_factory.mktemp("taken")
        return [file.rename(folder / file.name) for file in until(whole)]

    return take


@pytest.fixture(scope="module")
def browser(inbox):
    """Chromium, or with FRENET_TEST_BROWSER=firefox the system's Firefox."""
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=30_000)
    is_firefox = os.environ.get("FRENET_TEST_BROWSER") == "firefox"
    names = ("firefox-esr", "firefox") if is_firefox else ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs {names[0]} on PATH")
    with playwright.sync_playwright() as driver:
        if is_firefox:
            # Its panel of downloads would take the focus from the page.
            preferences = {"network.dns.disabled": True, "browser.download.alwaysOpenPanel": False}
            browser = driver.firefox.launch(
                channel="moz-firefox",
                executable_path=program,
                firefox_user_prefs=preferences,
                downloads_path=inbox,
            )
        else:
            browser = driver.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, inbox):
    """Opens a server's page in a new tab. It must raise no error and ask no other address for anything."""
    faults = []
    with browser.new_context(viewport={"width": 900, "height": 720}) as context:

        def open_page(server, url=None):
            page, origin = context.new_page(), server.url.partition("#")[0]
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda request: origin in request.url or faults.append(request.url))
            page.on("dialog", lambda dialog: dialog.accept())
            page.on("download", lambda file: file.path().rename(inbox / file.suggested_filename))
            page.goto(url or server.url)
            return page

        yield open_page
    assert faults == []
