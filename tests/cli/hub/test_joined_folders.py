"""What a user meets after `join --hub`: workers, a second join, the hub's own commands, and a restart."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentpost import AgentChannel, AgentRuntime, Directory, join_hub
from agentpost_cli.hub.access.tokens import Role
from tests.cli.hub.rig import RunningHub
from tests.cli.running import COMMAND, python
from tests.library.support import LONG, refused


@pytest.fixture
def joined(hub, ann, bob, monkeypatch):
    """Ann has joined from the folder `ann`, and Bob from `bob`."""
    monkeypatch.delenv("AGENTPOST_ROOT")
    for folder, agent in (("ann", ann), ("bob", bob)):
        os.mkdir(folder)
        join_hub(hub.url, agent.token, folder=folder)


@pytest.mark.parametrize("elsewhere", ["/", "../bob"])
def test_a_workers_command_keeps_its_hub_in_another_folder(joined, hub, ann, bob, elsewhere):
    script = f"""
import subprocess
reply = ["reply", os.environ["AGENTPOST_MESSAGE_ID"], "Half.", "--progress"]
subprocess.run([*sys.argv[1:], *reply], cwd={elsewhere!r}, stdout=2, check=True)
print("Done.")
"""
    work = [*COMMAND, "work", ann.name, "--", *python(script), *COMMAND]
    with subprocess.Popen(work, cwd="ann", env={**os.environ, "AGENTPOST_HUB_TOKEN": bob.token}) as worker:
        try:
            panel = AgentChannel(bob.name, root=hub.root).ask(ann.name, "Build.", timeout=LONG)
        finally:
            worker.terminate()
    assert (panel.answer.body, panel.progress[ann.name].body) == ("Done.", "Half.")


def test_a_second_join_keeps_the_folders_token(joined, hub, ann, cli):
    assert ann.name in cli("join", "--hub", f"{hub.url}/", cwd="ann").stdout
    assert "token_required" in cli("join", "--hub", hub.url, status=1).stderr
    assert "add `--hub URL`" in cli("join", ann.name, cwd="ann", status=1).stderr


@pytest.mark.parametrize(
    "words", ["serve --port 0", "hub-token --invite", "hub-tokens", "hub-revoke k-1", "hub-link", "hub-login"]
)
def test_a_hubs_own_command_says_where_it_runs(joined, cli, words):
    assert "on the hub's machine" in cli(*words.split(), cwd="ann", status=1).stderr


def test_a_wrong_token_or_url_is_explained(hub, ann):
    with refused("forbidden", "agentpost join NAME --hub URL"):
        Directory(hub.url, token=hub.tokens.issue(Role.INVITATION)[1]).groups()
    with refused("forbidden", "only observes"):
        join_hub(hub.url, hub.tokens.issue(Role.OBSERVER)[1], "watcher")
    with refused("forbidden", f"acts only as {ann.name}"):
        join_hub(hub.url, ann.token, "another")
    with refused("invalid_input", "is https:// or http://"):
        join_hub(hub.url.removeprefix("http://"), ann.token)


def test_a_batch_waits_for_its_hub_until_its_timeout(tmp_path, monkeypatch, caplog, eventually):
    with RunningHub(tmp_path) as hub, ThreadPoolExecutor() as threads:
        ann, bob = hub.agent("ann"), hub.agent("bob")
        channel = AgentChannel(ann.name, root=hub.url, token=ann.token)
        patient = channel.ask_many(bob.name, ["a", "b"], timeout=120)
        hasty = channel.ask_many(bob.name, ["c"], timeout=1)
        hub.stop()
        with monkeypatch.context() as patch:
            patch.setenv("AGENTPOST_HUB_TIMEOUT", "0.1")
            with refused("hub_unreachable"):
                hasty.results()
            caplog.clear()
            results = threads.submit(patient.results)
            eventually(lambda: results.done() or "The batch waits" in caplog.text)
        hub.start()
        with AgentRuntime(bob.name, root=hub.root).serve_in_background(lambda job: job.body.upper()):
            assert [panel.answer.body for panel in results.result(LONG)] == ["A", "B"]
        hasty.close()
