import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from agentpost import AgentClient
from tests.cli.hub.rig import RunningHub
from tests.e2e.hub.browsing import press
from tests.e2e.hub.scene import busy_office


@pytest.fixture
def hub(tmp_path):
    with RunningHub(tmp_path) as hub:
        yield hub


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need `chromium` on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visitor(browser, hub):
    """A page that fails its test on a script error, a breach of the policy, or a request to another site.

    It accepts each confirmation, and keeps their texts in `asked`.
    """
    context = browser.new_context(base_url=hub.url, viewport={"width": 1280, "height": 800})
    page, faults = context.new_page(), []
    page.asked = []

    def accept(dialog):
        (page.asked if dialog.type == "confirm" else faults).append(dialog.message)
        dialog.accept()

    page.on("dialog", accept)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(hub.url) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def page(visitor, hub):
    visitor.goto(hub.link)
    press(visitor, "Open the console")
    expect(visitor.get_by_role("heading", name="Overview")).to_be_visible()
    return visitor


@pytest.fixture
def question(hub):
    with busy_office(hub.root) as question:
        yield question


@pytest.fixture
def crew(hub):
    """The clients of ann, bob and cy."""
    return [AgentClient(hub.directory.register(name).name, root=hub.root) for name in ("ann", "bob", "cy")]
