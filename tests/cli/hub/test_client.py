"""The library and the commands against a hub: rights, joining, lost responses, and where a token goes."""

import http.server
import json
import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from agentpost import AgentClient, AgentRuntime, Directory, Mailbox, OfficeBoard, PostOffice
from agentpost._store.light_files import joined_hubs_path
from agentpost._store.system.privacy import access_of_others
from agentpost_cli.hub.access.tokens import Role
from tests.library.support import LONG, bodies, refused


def remote(hub, agent, url=None):
    return AgentClient(agent.name, root=url or hub.url, token=agent.token)


def test_what_a_token_may_not_do_is_refused_by_name(hub, ann, bob):
    access = {"root": hub.url, "token": ann.token}
    directory, as_bob = Directory(**access), AgentClient(bob.name, **access)
    for name, call in {
        "Mailbox.list": as_bob.mailbox.list,
        "AgentChannel.message": lambda: as_bob.channel.message(ann.name, "Hello"),
        "AgentChannel.ask_many": lambda: as_bob.channel.ask_many(ann.name, ["Hello"]),
        "TaskBoard.tasks": as_bob.board.tasks,
        "AgentRuntime.start": AgentRuntime(bob.name, **access).start,
        "Directory.register": lambda: directory.register(bob.name.upper(), summary="Mine."),
        "Directory.register_new": lambda: directory.register_new("another"),
        "Directory.set_status": lambda: directory.set_status(bob.name, "Gone."),
        "Directory.join_group": lambda: directory.join_group("crew", bob.name),
        "Directory.remove": lambda: directory.remove(ann.name),
        "project_roots": lambda: directory.register(ann.name, project_roots=["/"]),
        "OfficeBoard.approve": lambda: OfficeBoard(**access).approve("t-000000000000"),
        "PostOffice.search": lambda: PostOffice(**access).search("Hello"),
        "PostOffice.events": PostOffice(**access).events,
    }.items():
        with refused("forbidden", name):
            call()
    call = {
        "protocol": 1,
        "id": "1",
        "object": "Directory",
        "method": "issue_token",
        "with": {"name": ann.name},
    }
    assert hub.client(ann.token).ok("POST", "/call", call)["error"]["code"] == "forbidden"


def test_an_observer_gets_the_same_values_and_claims_nothing(hub, ann, bob):
    token, local = hub.tokens.issue(Role.OBSERVER)[1], PostOffice(hub.root)
    office = PostOffice(hub.url, token=token)
    events = office.events(bob.name)
    sent = ann.write(bob, "A zebra.", data={"dict": [1, None]})
    assert next(events).envelope.message_id == sent
    for method, argument in (("read", sent), ("thread", sent), ("search", "zebra"), ("backlog", bob.name)):
        assert getattr(office, method)(argument) == getattr(local, method)(argument)
    assert (office.settings, office.overview().recent) == (local.settings, local.overview().recent)
    with refused("forbidden", "only observes"):
        Mailbox(bob.name, root=hub.url, token=token).claim_next()


@contextmanager
def losing_responses(hub):
    """A proxy that drops the first response to each claim, send, lock or wait, after the hub has given it."""
    listener, seen = socket.create_server(("127.0.0.1", 0)), set()

    def relay(client):
        with client, client.makefile("rb") as incoming, suppress(OSError):
            headers = b"".join(iter(incoming.readline, b"\r\n"))
            body = incoming.read(int(headers.lower().split(b"content-length: ")[1].split()[0]))
            with socket.create_connection(("127.0.0.1", hub.port)) as onward:
                onward.sendall(headers + b"Connection: close\r\n\r\n" + body)
                response = b"".join(iter(lambda: onward.recv(65536), b""))
            if (call := json.loads(body))["id"] in seen or call["method"] == "_agent":
                client.sendall(response)
            seen.add(call["id"])

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_a_lost_response_doubles_no_send_and_loses_no_claim(hub, ann, bob):
    with losing_responses(hub) as url:
        sender, reader = remote(hub, ann, url), remote(hub, bob, url)
        question = sender.channel.question(bob.name, "First")
        sender.channel.message(bob.name, "Second")
        assert reader.mailbox.claim_next().body == "First"
        assert bodies(bob.name, root=hub.root) == ["Second"]
        answer = reader.channel.reply(question.message_id, "Yes.")
        assert sender.channel.wait(question.message_id, LONG).claimed == (answer.message_id,)
        assert sender.board.lock("notes") == sender.board.unlock()


def test_a_claims_key_outlasts_the_hub(directory, cli):
    for body in ("First", "Second"):
        cli("message", "bob", body, "--from", "alice")
    assert [Mailbox("bob").claim_next(key=key).body for key in "aab"] == ["First", "First", "Second"]


def test_a_join_is_remembered_and_clones_share_their_locks(hub, bob, cli, monkeypatch):
    monkeypatch.delenv("AGENTPOST_ROOT")
    for clone in ("one", "two"):
        subprocess.run(["git", "init", "-q", clone], check=True)
        subprocess.run(["git", "-C", clone, "remote", "add", "origin", "git@example.org:a/b"], check=True)
    cli("join", "newcomer", "--hub", hub.url, stdin=hub.tokens.issue(Role.INVITATION)[1], cwd="one")
    cli("join", "--hub", hub.url, env={**os.environ, "AGENTPOST_HUB_TOKEN": bob.token}, cwd="two")
    assert not access_of_others(str(Path.home() / ".config/agentpost/hubs.json"))
    assert os.listdir("one") == [".git"]

    cli("message", bob.name, "Hello from afar.", cwd="one")
    assert "Hello from afar." in cli("next", cwd="two").stdout
    assert "newcomer" in cli("status", "--limit", "0", cwd="two").stdout
    cli("lock", "src", cwd="one")
    assert "locked by newcomer" in cli("lock", "src/a.py", status=1, cwd="two").stderr
    cli("unlock", "src", cwd="one")
    cli("disconnect", cwd="one")
    cli("list", status=1, cwd="one")
    assert not Path.home().joinpath(".agentpost").exists()


@pytest.mark.parametrize(
    ("status", "code", "phrase"), [(307, "hub_unreachable", "redirect"), (404, "unsupported_format", "2.0")]
)
def test_a_redirect_and_an_older_hub_are_explained(status, code, phrase, monkeypatch):
    paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(b'{"error": {"code": "not_found", "message": ""}}' * (status == 404))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("http_proxy", url)
        threading.Thread(target=server.handle_request, daemon=True).start()
        with refused(code, phrase):
            Mailbox("ann", root=url, token="apt_x")
    assert paths == ["/call"]


def test_a_token_goes_only_where_it_is_meant_to(hub, ann, monkeypatch):
    with refused("invalid_input", "plain HTTP"):
        Directory("http://hub.invalid", token=ann.token)  # Making one connects to nothing.
    monkeypatch.setenv("AGENTPOST_ROOT", hub.url)
    monkeypatch.setenv("AGENTPOST_HUB_TOKEN", ann.token)
    assert Directory().identify().name == ann.name
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        other = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with refused("token_required"):
            Directory(other)
        with refused("hub_unreachable", "Nothing was changed"):
            Directory(other, token="apt_x").groups()


def test_another_protocol_is_refused_with_the_remedy(hub, ann):
    refusal = hub.client(ann.token).ok("POST", "/call", {"protocol": 99})["error"]
    assert (refusal["code"], "Upgrade" in refusal["message"]) == ("unsupported_format", True)


def test_a_url_with_a_port_needs_a_known_scheme_too(cli):
    refusal = cli("join", "--hub", "htp://127.0.0.1:1", stdin="apt_x", status=1)
    assert "https:// or http://" in refusal.stderr


def test_a_join_with_a_value_of_the_wrong_type_is_explained(monkeypatch):
    monkeypatch.delenv("AGENTPOST_ROOT")
    (path := Path(joined_hubs_path())).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([{"folder": 1, "url": "", "token": "", "agent": "", "plain_http": False}]))
    with refused("invalid_input", "join the hubs again"):
        Directory()


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"<html>", "hub_unreachable"),
        (b'"ok"', "hub_unreachable"),
        (b'{"error": "No."}', "hub_unreachable"),
        (b'{"result": {"tuple": []}}', "unsupported_format"),
    ],
)
def test_another_servers_json_is_explained(line, code):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n%s\n" % line)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with refused(code):
            Directory(f"http://127.0.0.1:{server.server_port}", token="apt_x").groups()
