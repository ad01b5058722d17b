"""These tests read the site that `mkdocs build` has left in dist/site."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.docs.pages import PROJECT


@pytest.fixture(scope="module")
def site():
    folder = PROJECT / "dist/site"
    assert (folder / "index.html").exists(), "Run `mkdocs build` first."
    return folder


@pytest.fixture
def page(site):
    """A browser's page that fails its test on a script error, a missing file or a request to another host."""
    handler, faults = partial(SimpleHTTPRequestHandler, directory=site), []
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(base_url=url)

        def refuse(route):
            faults.append(route.request.url)
            route.abort()

        page.context.route(lambda address: not address.startswith(url), refuse)
        page.on("response", lambda response: response.status < 400 or faults.append(response.url))
        page.on("pageerror", lambda error: faults.append(error))
        yield page
        page.close()
        server.shutdown()
    assert faults == []
