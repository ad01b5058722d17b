"""With 2,000 agents and 80,000 letters"""

import shutil
import threading
import time

from agentpost import AgentChannel, Mailbox, PostOffice
from agentpost.relay import Relay
from tests.benchmarks.harness import BODY, COMMAND, Row, medians, milliseconds, unsynced
from tests.polling import until

AGENTS, QUESTIONS_EACH = 2000, 20
IDLE_SECONDS = 10


def rows(bench):
    root = crowded_office(bench)

    def command(*arguments):
        bench.run(COMMAND, "--root", root, *arguments)

    def forget_briefs():
        shutil.rmtree(root / "agents/lead/adapter", ignore_errors=True)

    yield bench.in_p("threads, of 40,000", lambda: command("threads", "lead"), 5, times=10)
    (took,) = medians(Mailbox("lead", root=root).brief, times=2, prepare=forget_briefs)
    yield Row("The first brief(), after 40,000 answered questions", took, "s")
    yield bench.in_p("A later brief", lambda: command("brief", "lead"), 5, times=10)
    yield Row("An idle watch: share of a core", idle_watch(root), "%")
    yield Row("An idle relay: share of a core", idle_relay(root), "%")
    yield from sends_that_trigger_retention(bench, root, command)


def crowded_office(bench):
    """A lead has asked each agent some questions, and has read the answers."""
    names = [f"agent-{number}" for number in range(AGENTS)]
    with unsynced():
        root = bench.office("lead", *names)
        lead, mailbox = AgentChannel("lead", root=root), Mailbox("lead", root=root)
        for name in names:
            agent = AgentChannel(name, root=root)
            for _ in range(QUESTIONS_EACH):
                mailbox.claim(agent.reply(lead.question(name, BODY).message_id, BODY).message_id)
    return root


def idle_watch(root):
    stop = threading.Event()
    watcher = threading.Thread(target=list, args=[PostOffice(root).events(stop=stop)])
    watcher.start()
    time.sleep(3)
    started = time.process_time()
    time.sleep(IDLE_SECONDS)
    share = (time.process_time() - started) / IDLE_SECONDS
    stop.set()
    watcher.join()
    return 100 * share


def idle_relay(root):
    """What a relay does in each second. No broker takes part."""
    clock = [0.0]
    with Relay("home", root=root, clock=lambda: clock[0]) as relay:
        relay.connected("nothing")
        for second in range(IDLE_SECONDS + 3):
            if second == 3:
                started = time.process_time()
            clock[0] += 1
            relay.bulletins(), relay.outgoing(), relay.beat()
        return 100 * (time.process_time() - started) / IDLE_SECONDS


def sends_that_trigger_retention(bench, root, command):
    office, lead = PostOffice(root), AgentChannel("lead", root=root)
    office.configure(retention_days=30)
    record = root / "retention"

    def await_the_run():
        until(record.exists, limit=300)
        time.sleep(0.1)

    def make_it_due():
        await_the_run()
        record.unlink()

    started = time.perf_counter()
    office.purge()
    note = f"the run takes {milliseconds(time.perf_counter() - started)}"
    label = "A send that triggers retention"
    yield bench.in_f(label, lambda: lead.message("agent-0", BODY), times=5, note=note, prepare=make_it_due)
    send = ("message", "agent-0", BODY, "--from", "lead")
    yield bench.in_p(f"{label}, as a process", lambda: command(*send), 5, times=5, prepare=make_it_due)
    await_the_run()
