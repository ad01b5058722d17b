"""The hub, over HTTP on loopback"""

import http.client
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from agentpost import AgentChannel, Mailbox
from agentpost_cli.hub.access.tokens import Role
from tests.benchmarks.harness import BODY, Row, fill, medians, milliseconds
from tests.cli.hub.rig import RunningHub, ids_in, parse_events

STREAMS, SENDERS, LETTERS_EACH = 200, 32, 50


class Line:
    """One kept-alive connection. httpx would cost more than the hub does."""

    def __init__(self, hub, token=None, **headers):
        self._connection = http.client.HTTPConnection("127.0.0.1", hub.port, timeout=120)
        self._headers = {"Authorization": f"Bearer {token}", **headers}

    def open(self, path, body=None):
        self.send(path, body)
        return self.response()

    def send(self, path, body=None):
        self._connection.request("POST" if body else "GET", path, body and json.dumps(body), self._headers)

    def response(self):
        response = self._connection.getresponse()
        assert response.status in (200, 201), response.read()
        return response

    def call(self, path, body=None):
        return self.open(path, body).read()

    def close(self):
        self._connection.close()


def rows(bench):
    with RunningHub(bench.new_folder()) as hub:
        yield from sending(bench, hub)
        yield from crowd(hub)
    yield from overview(bench)


def token_for(hub, name):
    return hub.tokens.issue(Role.AGENT, [hub.directory.register(name).name])[1]


def sending(bench, hub):
    hub.directory.register("bob")
    with closing(Line(hub, token_for(hub, "ann"))) as ann:
        send, empty, f = medians(
            lambda: ann.call("/agents/ann/outbox", {"to": "bob", "body": BODY}),
            lambda: ann.call("/health"),
            bench.bare_delivery,
            times=600,
        )
    note = f"{milliseconds(send)}; the empty route takes {milliseconds(empty)}"
    yield Row("Send 1 KiB, beyond an empty route", (send - empty) / f, "F", 4, note)


def crowd(hub):
    """Every letter must be acknowledged, and then be told exactly once on its recipient's stream."""
    readers = [f"reader-{number}" for number in range(STREAMS)]
    tokens = {name: token_for(hub, name) for name in [*readers, *(f"sender-{n}" for n in range(SENDERS))]}

    def send_all(number):
        name, sent = f"sender-{number}", []
        with closing(Line(hub, tokens[name])) as line:
            for index in range(number * LETTERS_EACH, (number + 1) * LETTERS_EACH):
                started = time.perf_counter()
                receipt = line.call(f"/agents/{name}/outbox", {"to": readers[index % STREAMS], "body": BODY})
                sent.append((json.loads(receipt)["message_id"], time.perf_counter() - started))
        return sent

    with ExitStack() as lines, ThreadPoolExecutor(SENDERS) as pool:
        streams = []
        for name in readers:
            response = lines.enter_context(closing(Line(hub, tokens[name]))).open(f"/agents/{name}/events")
            streams.append(parse_events(line.decode().rstrip() for line in response))
            assert next(streams[-1])[0] == "ready"
        started = time.perf_counter()
        sent = dict(each for batch in pool.map(send_all, range(SENDERS)) for each in batch)
        told = [each for stream in streams for each in first_told(stream, len(sent) // STREAMS)]
        took = time.perf_counter() - started

    errors = len(sent.keys() ^ set(told)) + len(told) - len(set(told)) + len(hub.log.splitlines())
    note = (
        f"{len(sent):,} letters sent and told, {len(sent) / took:.0f} a second; "
        f"median send {milliseconds(statistics.median(sent.values()))}"
    )
    yield Row(f"{STREAMS} open streams and {SENDERS} senders", errors, "errors", 0, note)


def first_told(stream, count):
    told = []
    while len(told) < count:
        told += ids_in(next(stream)[1])
    return told


def overview(bench):
    """All but 100 letters have been read. One more arrives before each look, to defeat caches."""
    with ExitStack() as running:
        looks, channels = [], []
        for letters in (100_000, 1000):
            hub = running.enter_context(RunningHub(bench.new_folder()))
            for name in ("ann", "bob"):
                hub.directory.register(name)
            bob = Mailbox("bob", root=hub.root)
            for message_id in fill(hub.root, "ann", "bob", letters)[:-100]:
                bob.claim(message_id)
            channels.append(AgentChannel("ann", root=hub.root))
            looks.append((hub, "; ".join(map("=".join, hub.console().cookies.items()))))
        lines = [running.enter_context(closing(Line(hub, Cookie=cookie))) for hub, cookie in looks]
        large, small = medians(
            *(lambda line=line: line.call("/") for line in lines),
            times=40,
            prepare=lambda: [channel.message("bob", BODY) for channel in channels],
        )
    yield Row("Console overview, 100,000 letters against 1,000", large / small, "x", 3, milliseconds(large))
