"""A real `agentpost serve` on a free port of loopback, and clients for it."""

import itertools
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pyotp

import agentpost
from agentpost import Directory, PostOffice
from agentpost_cli.hub.access.login import Login, new_seed
from agentpost_cli.hub.access.sessions import links_of
from agentpost_cli.hub.access.tokens import Role, Tokens
from agentpost_cli.hub.office import Hub
from agentpost_cli.hub.site import Site

PASSWORD = "a long enough passphrase"
_PATH = os.environ["PATH"]  # The hub needs Git, and some tests narrow their own PATH.


class RunningHub:
    def __init__(self, folder, *options, root=None):
        self.folder, self.root, self.options = folder, root or folder / "office", options
        PostOffice(self.root).configure()
        self.directory, self.tokens = Directory(self.root), Tokens(self.root)
        self.port = 0
        self._numbers = itertools.count(1)
        self._clients = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, kind, *_):
        for client in self._clients:
            client.close()
        self.stop()
        assert kind or "Traceback" not in self.log, self.log

    def start(self):
        """After a stop or a kill, it comes back on the same port."""
        command = ["--root", self.root, "serve", "--json", "--port", self.port, *self.options]
        with open(self.folder / "hub.log", "a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "agentpost_cli", *map(str, command)],
                env={
                    **{name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},
                    **dict.fromkeys(("HOME", "USERPROFILE"), str(self.folder)),
                    "PATH": _PATH,
                    "AGENTPOST_ALERTS": "off",
                },
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        with self.process.stdout as output:
            line = output.readline()
        assert line, self.log
        greeting = json.loads(line)
        assert "port" in greeting, greeting
        self.port, self.link = greeting["port"], greeting["link"]
        self.url = f"{'https' if '--tls-cert' in self.options else 'http'}://127.0.0.1:{self.port}"

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return (self.folder / "hub.log").read_text()

    def client(self, token=None, path=""):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = Client(base_url=self.url + path, headers=headers, verify=False, trust_env=False, timeout=60)
        client.token = token
        self._clients.append(client)
        return client

    def agent(self, stem):
        """Register an agent under a name that no other test uses. Its client starts at /agents/NAME."""
        return self.client_of(self.directory.register(f"{stem}-{next(self._numbers)}").name)

    def client_of(self, name):
        grant, token = self.tokens.issue(Role.AGENT, [name])
        client = self.client(token, f"/agents/{name}")
        client.name, client.grant = name, grant
        return client

    def holder_of(self, role):
        return self.client(self.tokens.issue(role)[1])

    def new_link(self):
        return links_of(self.root).issue()

    def console(self):
        client = self.client()
        assert client.post("/login", data={"link": self.new_link()}).status_code == 303
        client.csrf = re.search(r'name="csrf" value="(\w+)"', client.get("/").text)[1]
        return client

    def enrol(self):
        """Return the authenticator. Its present code is spent; `next_code` gives one that is not."""
        seed, _ = new_seed()
        authenticator = pyotp.TOTP(seed)
        Login(self.root).enrol(PASSWORD, seed, authenticator.now())
        return authenticator


def unserved_hub(root):
    """Return the state that an application is built on, for tests that need no server."""
    return Hub(PostOffice(root), Site(), folder=".", operator="operator")


def next_code(authenticator):
    return authenticator.at(int(agentpost.now().timestamp()) + authenticator.interval)


class Client(httpx.Client):
    def ok(self, method, path, body=None, **query):
        response = self.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def refusal(self, method, path, body=None, **query):
        response = self.request(method, path, json=body, params=query)
        return response.status_code, response.json()["error"]["code"]

    def write(self, to, body="Hello.", **fields):
        """Send a letter, and return its id."""
        return self.ok("POST", "/outbox", {"to": to.name, "body": body, **fields})["message_id"]

    @contextmanager
    def events(self, path="/events", cursor=None):
        """Yield an iterator of (name, data, id)."""
        with self.stream("GET", path, headers={"Last-Event-ID": cursor} if cursor else {}) as response:
            assert response.status_code == 200, response.read()
            yield parse_events(response.iter_lines())


def parse_events(lines):
    fields = {}
    for line in lines:
        if line:
            key, _, value = line.partition(": ")
            fields[key] = value
        else:
            if "event" in fields:
                yield fields["event"], json.loads(fields["data"]), fields.get("id")
            fields = {}


def ids_in(page):
    return [each["message_id"] for each in page["envelopes"]]
