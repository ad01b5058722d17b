"""Between offices, through one nats-server on loopback"""

import asyncio
import json
import statistics
import time
from contextlib import contextmanager

import nats

from agentpost import AgentChannel, Directory, token_of
from agentpost.relay import Relay
from tests.benchmarks.harness import BODY, Row, fill, medians, milliseconds
from tests.benchmarks.responder import responding
from tests.e2e.relay.rig import Rig, acquaint, until

BACKLOG = 5000


def rows(bench):
    with Rig(bench.new_folder()) as rig:
        server = rig.server()
        east, west = rig.office("east", "ann", [server]), rig.office("west", "bob cat", [server])
        acquaint(east, west)
        yield from conversing(bench, server, east, west)
        yield draining(bench, east)
    yield cluster_capacity(bench)
    yield from in_a_fleet(bench)


def conversing(bench, server, east, west):
    ann = east.channel("ann")
    with bare_jetstream(server) as publish_and_consume, responding(west.root, "bob"):
        took, bare, f = medians(
            lambda: ann.ask("bob@west", BODY, timeout=30).answer,
            publish_and_consume,
            bench.bare_delivery,
            times=300,
        )
    yield Row("Bare JetStream publish and consume", bare / f, "F", None, milliseconds(bare))
    yield Row(
        "Question to answer, less two of those",
        (took - 2 * bare) / f,
        "F",
        25,
        f"{milliseconds(took)} in all",
    )


def draining(bench, east):
    def yardstick():
        return medians(bench.bare_delivery, times=300)[0]

    east.pause()
    last = fill(east.root, "ann", "cat@west", BACKLOG)[-1]
    confirmed = east.root / f"offices/west/read/{token_of(last)}.md"
    before, started = yardstick(), time.perf_counter()
    east.resume()
    until(lambda: confirmed.exists() and not east.spooled(), limit=600)
    each = (time.perf_counter() - started) / BACKLOG
    f = statistics.mean([before, yardstick()])
    return Row(
        f"Each letter of a backlog of {BACKLOG:,}, until confirmed", each / f, "F", 4, milliseconds(each)
    )


def cluster_capacity(bench):
    with Rig(bench.new_folder()) as rig, bare_jetstream(rig.cluster()[0], replicas=3, at_once=100) as hundred:
        (took,) = medians(hundred, times=50)
    return Row("Bare JetStream on three nodes, 100 at once", 100 / took, "/s")


def in_a_fleet(bench):
    """What one office of 100 agents pays for knowing 99 like it. No broker takes part."""
    root, clock = bench.new_folder(), [0.0]
    for number in range(100):
        Directory(root).register(
            f"agent-{number}", summary=BODY[number : number + 200], roles=[f"role {number}"]
        )
    with Relay("home", root=root, clock=lambda: clock[0]) as relay:
        relay.connected("nothing")
        bulletins, offices = relay.bulletins(), [f"office-{number}" for number in range(99)]
        for office in offices:
            for topic, data in bulletins.items():
                relay.hear(office, topic, data, is_fresh=True)

        def quiet_second():
            clock[0] += 1
            for office in offices[::2]:
                relay.hear(office, "pulse", bulletins["pulse"], is_fresh=True)
            relay.bulletins(), relay.outgoing(), relay.beat()

        Directory(root).set_status("agent-0", "busy")
        # The relay looks at absent agents in turn, so the change can take some rounds to show.
        pulses = [bulletins["pulse"], until(lambda: relay.bulletins().get("pulse"))]

        def changed_pulse():
            pulses.reverse()
            relay.hear("office-0", "pulse", pulses[0], is_fresh=True)

        quiet, changed = medians(quiet_second, times=20) + medians(changed_pulse, times=50)
        yield Row("Among 100 offices of 100: a relay's quiet second", quiet * 1000, "ms")
        yield Row("There: take in one changed pulse", changed * 1000, "ms", None, f"{len(pulses[0])} bytes")
        ann = AgentChannel("agent-0", root=root)
        yield bench.in_f("There: send to another office", lambda: ann.message("agent-5@office-50", BODY))
        yield bench.in_f("There: find", lambda: Directory(root).find("role 7", include_offline=True), times=3)


@contextmanager
def bare_jetstream(server, *, replicas=1, at_once=1):
    """Give a call that publishes 1 KiB to a stream on disk, and takes it from a waiting consumer."""

    async def prepare():
        client = await nats.connect(server.url)
        stream = client.jetstream()
        return client, stream, await stream.subscribe("bare", durable="bare")

    async def once():
        await asyncio.gather(*(stream.publish("bare", BODY.encode()) for _ in range(at_once)))
        for _ in range(at_once):
            await (await consumer.next_msg(30)).ack()

    config = json.dumps({"name": "BARE", "subjects": ["bare"], "num_replicas": replicas}).encode()
    until(lambda: "config" in server.ask("STREAM.CREATE.BARE", config))
    loop = asyncio.new_event_loop()
    client, stream, consumer = loop.run_until_complete(prepare())
    yield lambda: loop.run_until_complete(once())
    loop.run_until_complete(client.close())
    loop.close()
