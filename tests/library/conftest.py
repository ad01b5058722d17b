"""A channel for each agent in the `directory` fixture, and a second run of some tests through a hub."""

from pathlib import Path

import pytest

from agentpost import AgentChannel

_THROUGH_A_HUB = set(Path(__file__).with_name("through_a_hub.txt").read_text().split())


def pytest_generate_tests(metafunc):
    """The listed tests run on both back ends. The others look at the office's files, or act as its owner."""
    name = f"{metafunc.definition.path.stem}::{metafunc.function.__name__}"
    if name in _THROUGH_A_HUB:
        metafunc.parametrize("back_end", ["folder", "hub"], indirect=True)


@pytest.fixture(scope="session")
def hub_in_thread(tmp_path_factory):
    from tests.library.hub_in_thread import HubInThread

    hub = HubInThread(tmp_path_factory.mktemp("hub") / "office")
    yield hub
    hub.stop()


@pytest.fixture(autouse=True)
def back_end(request, root, monkeypatch):
    """Through a hub, every object without a `root` is its client. `directory` stays the office's owner."""
    if getattr(request, "param", "folder") == "folder":
        yield
        return
    request.getfixturevalue("directory")
    hub = request.getfixturevalue("hub_in_thread")
    with hub.serving(root) as token:
        monkeypatch.setenv("AGENTPOST_ROOT", hub.url)
        monkeypatch.setenv("AGENTPOST_HUB_TOKEN", token)
        yield


@pytest.fixture
def alice(directory):
    return AgentChannel("alice")


@pytest.fixture
def bob(directory):
    return AgentChannel("bob")


@pytest.fixture
def carol(directory):
    return AgentChannel("carol")
