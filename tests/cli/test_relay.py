"""`agentpost relay` where there is no NATS server. tests/e2e/relay has the real one."""

import os
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest

from agentpost.relay import link_status
from tests.cli.running import started


@pytest.fixture
def dead_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@contextmanager
def greeting_with(greeting):
    """Run a server that says this to each client, and then nothing."""

    class Greeter(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.wfile.write(greeting)
                if greeting:
                    self.rfile.read()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.fixture
def complaints(eventually):
    """Run a relay until `status` names a cause, stop it, and return all that it said."""

    def run(address, cause):
        with started("relay", "--office", "east", "--server", address) as relay:
            eventually(
                lambda: relay.poll() is not None or ((link := link_status()) and cause in link.problem)
            )
            said = ""
            for line in relay.stderr:
                said += line
                if cause in line and "tries again" in line:
                    relay.terminate()
            relay.wait()
        stopped = 1 if os.name == "nt" else 0  # There, `terminate` is a kill.
        assert relay.returncode == stopped and "Traceback" not in said, said
        return said

    return run


@pytest.mark.parametrize(
    "greeting",
    [
        b"",
        b"HTTP/1.1 400 Bad Request\r\n\r\n",
        b"INFORMATION\r\n",
        b"INFO []\r\n",
        b'INFO {"connect_urls": 7}\r\n',
        b"INFO {}\r\n-ERR\r\n",
        b"\xff" * 200_000,
    ],
    ids=lambda greeting: repr(greeting[:20]),
)
def test_a_server_that_does_not_greet_as_nats_is_named_as_the_cause(complaints, greeting):
    with greeting_with(greeting) as address:
        assert f"{address}: it does not greet as a NATS server" in complaints(address, "does not greet")


def test_a_server_that_goes_wrong_after_its_greeting_gives_no_traceback(complaints):
    with greeting_with(b"INFO {}\r\nPONG\r\nINFO {\xff\r\n") as address:
        assert "the relay tries again" in complaints(address, address)


def test_a_server_that_is_down_is_named_as_the_cause(complaints, dead_address):
    assert f"{dead_address}: the connection was refused" in complaints(dead_address, "refused")


def test_a_missing_extra_is_named(cli, root, tmp_path, monkeypatch, dead_address):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['nats'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "[relay]" in cli("relay", "--office", "east", "--server", dead_address, status=1).stderr
    assert not root.exists()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("--office east", 2, "--server"),
        ("--office east --server http://{}", 2, "nats://HOST:PORT"),
        ("--office east --server nats://127.0.0.1:port", 2, "nats://HOST:PORT"),
        ("--office East.1 --server {}", 1, "not a valid office name"),
        ("--office east --server {} --tls-ca missing.pem", 1, "missing.pem"),
        ("--office east --server {} --creds missing.creds", 1, "missing.creds"),
        ("--office east --server {} --creds " + os.devnull, 1, "no user JWT"),
        ("--retire west", 1, "No office 'west'"),
    ],
)
def test_a_wrong_command_line_names_its_cause(cli, root, dead_address, arguments, status, cause):
    assert cause in cli("relay", *arguments.format(dead_address).split(), status=status).stderr
    assert not root.exists()
