"""Real servers and real relays on loopback, for this suite and the benchmarks."""

import asyncio
import json
import re
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import nats

from agentpost import AgentChannel, Directory, Mailbox
from agentpost.relay import link_status
from tests import polling
from tests.cli.running import COMMAND
from tests.e2e.relay.install_server import find_server

MANUAL = Path(__file__).parents[3] / "docs/guides/relay.md"


def from_the_manual(title):
    """Return the block that starts with this comment, so that what the manual shows is what is tested."""
    return re.search(rf"```\w+\n(# {re.escape(title)}\n.*?)```", MANUAL.read_text(), re.DOTALL)[1]


def until(condition, limit=90):
    return polling.until(condition, limit)


class Process:
    def __init__(self, command, log, **options):
        self.command, self.log, self._options = list(map(str, command)), log, options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self._options)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    @property
    def is_running(self):
        return self.process.poll() is None

    def has_said(self, text):
        return text in self.log.read_text()


class Server(Process):
    def __init__(self, folder, port, config, environment):
        folder.mkdir()
        self.name, self.port, self.store = folder.name, port, folder / "store"
        self.url = f"nats://127.0.0.1:{port}"
        (folder / "nats.conf").write_text(config)
        program = find_server()
        assert program, "There is no nats-server. Run `python tests/e2e/relay/install_server.py`."
        command = [program, "-c", "nats.conf", "-a", "127.0.0.1", "-p", port, "-n", self.name]
        super().__init__(command, folder / "log", cwd=folder, env=environment)

    def start(self):
        super().start()
        try:
            until(self._is_listening)
        except BaseException:
            self.kill()  # No rig owns it yet.
            raise

    def wipe(self):
        shutil.rmtree(self.store)

    def ask(self, subject, request=b""):
        """Call JetStream's API. It returns nothing while the server cannot answer."""

        async def call():
            async with await self._connect() as client:
                return json.loads((await client.request(f"$JS.API.{subject}", request, timeout=3)).data)

        try:
            return asyncio.run(call())
        except (nats.errors.Error, OSError):
            return {}

    def publish(self, *subjects):
        async def call():
            async with await self._connect() as client:
                for subject in subjects:
                    await client.publish(subject)
                await client.flush(60)

        asyncio.run(call())

    def _connect(self):
        return nats.connect(self.url, allow_reconnect=False, connect_timeout=60)

    def _is_listening(self):
        assert self.is_running, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Office(Process):
    """An office, and its relay as the process."""

    def __init__(self, root, name, agents, arguments, environment):
        self.name, self.root, self.agents = name, root, agents
        self.directory = Directory(root)
        for agent in agents:
            self.directory.register(agent)
        command = [*COMMAND, "relay", "--root", root, "--office", name, *arguments]
        super().__init__(
            command,
            root.with_suffix(".log"),
            env={"HOME": str(root.parent), "AGENTPOST_ALERTS": "off", **environment},
        )

    def channel(self, agent):
        return AgentChannel(agent, root=self.root)

    def mailbox(self, agent):
        return Mailbox(agent, root=self.root)

    def hears(self, other):
        assert self.is_running, self.log.read_text()
        link = link_status(self.root)
        return link and any(each.office == other.name and each.is_online for each in link.spools)

    def spooled(self):
        return sum(1 for _ in self.root.glob("offices/*/unread/*.md"))


class Rig(ExitStack):
    """Everything that it starts is killed when it closes."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.processes = folder, []

    def server(self, config="", environment=None, jetstream="jetstream { store_dir: store }"):
        return self._own(Server(self._new("n"), self._port(), f"{jetstream}\n{config}", environment or {}))

    def cluster(self):
        """The manual's three nodes, moved to loopback."""
        ports = [self._port() for _ in range(6)]
        config = from_the_manual("cluster.conf").replace("/var/lib/nats", "store")
        for host, port in zip("abc", ports[3:], strict=True):
            config = config.replace(f"{host}.example:6222", f"127.0.0.1:{port}")
        configs = [config.replace("0.0.0.0:6222", f"127.0.0.1:{port}") for port in ports[3:]]
        return [self._own(Server(self._new("n"), *each, {})) for each in zip(ports[:3], configs, strict=True)]

    def office(self, name, agents, servers, *arguments, **environment):
        urls = ",".join(getattr(server, "url", server) for server in servers)
        return self._own(
            Office(self._new(name), name, agents.split(), ["--server", urls, *arguments], environment)
        )

    def _port(self):
        """Hold a port to the end, also while its server is down. Linux lets the server listen on it."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def _new(self, stem):
        return self.folder / f"{stem}{len(self.processes)}"

    def _own(self, process):
        self.processes.append(process)
        self.callback(process.kill)
        return process


def acquaint(*offices):
    until(lambda: all(one.hears(other) for one in offices for other in offices if one is not other))
