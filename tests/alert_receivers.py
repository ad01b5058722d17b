"""Fixtures that stand in for the desktop and for an alert service."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.programs import write_program

NOTIFIER = """
import json
if os.path.exists({folder!r} + "/broken"):
    sys.exit("no desktop here")
with open({folder!r} + "/shown", "a") as shown:
    print(sys.stdin.read() or json.dumps(sys.argv[-2:]), file=shown)
"""


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    """Turns alerts on. Call it for the title and body of each alert so far."""
    for name in ("notify-send", "osascript", "powershell"):
        write_program(tmp_path, name, NOTIFIER.format(folder=str(tmp_path)))
    (tmp_path / "shown").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("AGENTPOST_ALERTS")
    # A slow machine would look less often, to stay within its share of a core.
    monkeypatch.setattr("agentpost._alerts.rounds._IDLE_SHARE", 1)
    monkeypatch.setattr("agentpost._alerts.rounds._BUSY_SHARE", 1)
    return lambda: [json.loads(line) for line in (tmp_path / "shown").read_text().splitlines()]


@pytest.fixture
def receiver():
    """It takes each alert at once, but for the paths /hang and /refuse."""
    ended = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got[self.path] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/hang":
                ended.wait()
            self.send_response(403 if self.path == "/refuse" else 200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.url = {}, f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        ended.set()
        server.shutdown()
