"""A loop is told from work: chatter and rings are held, and long work never is."""

import itertools
import threading
from contextlib import closing

import pytest

from agentpost import AgentChannel, AgentRuntime, Caller, Mailbox, OfficeBoard, PostOffice, TaskBoard
from agentpost.hosting import HostSession, Watcher
from tests.library.offices import Fleet
from tests.library.support import LONG, assert_quiet, in_background, process


def hops(receipt):
    return PostOffice().read(receipt.message_id).hops


def is_held(receipt):
    return "wake held" in receipt.deliveries[0].reason


class CodingAgent:
    """A host session with its watcher. It counts the requests that its model would get."""

    def __init__(self, name, watcher):
        self.name, self.watcher, self.requests = name, watcher, 0
        self.channel, self.mailbox, self.board = AgentChannel(name), Mailbox(name), TaskBoard(name)
        self.session = HostSession("host", name)
        self.session.join(name, "/")
        self.session.greet()
        assert watcher.start()
        assert watcher.hold([self.session])

    def prompt(self):
        self.session.begin_turn()
        self.requests += 1

    def wake(self):
        """Begin a turn if the watcher has a notice, and return the unread letters, claimed."""
        self.watcher.hold([self.session])
        if not self.watcher.notice(self.session):
            return []
        self.step()
        return [self.mailbox.claim(each.message_id) for each in self.mailbox.list()]

    def step(self):
        self.session.continue_turn()
        self.requests += 1

    def stop(self):
        self.step()
        self.session.set_working(False)


@pytest.fixture
def pair(directory):
    with closing(Watcher("host", "one")) as one, closing(Watcher("host", "two")) as two:
        yield CodingAgent("alice", one), CodingAgent("bob", two)


def converse(pair, lines, *, steps=0, threaded=True):
    """Let the two say these lines in turn for as long as each is woken, and return the receipts."""
    lines = iter(lines)
    pair[0].prompt()
    receipts = [pair[0].channel.message("bob", next(lines))]
    pair[0].stop()
    for agent, line in zip(itertools.cycle(reversed(pair)), lines):
        if not (letters := agent.wake()):
            break
        for _ in range(steps):
            agent.step()
        send, target = agent.channel.reply, letters[-1].message_id
        if not threaded:
            send, target = agent.channel.message, letters[-1].sender
        receipts.append(send(target, line))
        agent.stop()
    return receipts


def test_a_planner_that_asks_gets_and_claims_200_times_never_stalls(alice):
    with AgentRuntime("bob").serve_in_background(lambda letter: "Done"), AgentRuntime("alice") as planner:
        for _ in range(200):
            asked = alice.question("bob", "Next job")
            (answer,) = planner.get(LONG)
            planner.mailbox.claim(answer.message_id)
    assert (hops(asked), answer.hops) == (0, 1)


def test_jobs_from_the_main_threads_of_two_busy_servers_stay_at_zero(alice, bob):
    started, finish = threading.Semaphore(0), threading.Event()

    def work(letter):
        started.release()
        finish.wait(LONG)

    counts = []
    with AgentRuntime("alice").serve_in_background(work, 8), AgentRuntime("bob").serve_in_background(work, 8):
        for sender, name in [(alice, "bob"), (bob, "alice")] * 3:
            counts.append(hops(sender.message(name, "An unrelated job")))
            assert started.acquire(timeout=LONG)
        finish.set()
    assert counts == [0] * 6


def test_an_explicit_turn_passes_its_count_to_other_threads_and_processes(alice, bob, cli):
    with AgentRuntime("bob") as runtime:
        alice.message("bob", "Start")
        runtime.get(LONG)
        with runtime.turn():
            in_background(bob.message, "carol", "From a thread").result(LONG)
            cli("message", "carol", "From a tool", "--from", "bob")
        bob.message("carol", "Afterwards")
    assert [each.hops for each in Mailbox("carol").list()] == [1, 1, 0]


def test_the_turn_of_a_killed_runtime_passes_nothing_on(alice, bob):
    alice.message("bob", "Start")
    with process("r = AgentRuntime('bob').start(); r.get(); r.begin_work(); print('in'); input()") as child:
        assert hops(bob.message("carol", "In its turn")) == 1
        child.kill()
        child.wait()
    sent = []

    def send_from_elsewhere(letter):
        sent.append(in_background(bob.message, "carol", "Unrelated").result(LONG))
        return "Sent"

    with AgentRuntime("bob").serve_in_background(send_from_elsewhere):
        alice.ask("bob", "Now?", timeout=LONG)
    assert set(map(hops, sent)) == {0}


@pytest.mark.parametrize("threaded", [True, False])
@pytest.mark.parametrize(
    ("lines", "steps"),
    [
        (["Thanks!"], 0),
        (["Thanks!", "You're welcome!", "👍"], 1),
        (["谢谢!", "不客气。"], 1),
        (["Thanks again, that was a great help.", "Any time. Let me know if you need anything else!"], 0),
    ],
)
def test_two_coding_agents_that_trade_thanks_stop_within_25_requests(pair, lines, steps, threaded):
    receipts = converse(pair, lines * 100, steps=steps, threaded=threaded)

    assert sum(agent.requests for agent in pair) <= 25
    assert [is_held(each) for each in receipts] == [False] * (len(receipts) - 1) + [True]
    assert "agentpost notify" in receipts[-1].deliveries[0].reason


@pytest.mark.parametrize("how", ["notify", "question", "substance", "prompt"])
def test_the_sender_of_held_thanks_can_still_wake_the_other(pair, how):
    held = converse(pair, ["Thanks!"] * 100)[-1]
    sender, other = pair if held.sender == "alice" else reversed(pair)
    assert not other.wake()
    assert PostOffice().backlog(other.name).held == 1

    sender.prompt() if how == "prompt" else sender.step()
    if how == "notify":
        receipt = sender.channel.notify(other.name, held.message_id)
    elif how == "question":
        receipt = sender.channel.question(other.name, "Ready?")
    else:
        receipt = sender.channel.message(other.name, "See api.py" if how == "substance" else "Go on")

    assert not is_held(receipt)
    assert other.wake()


def test_chatter_crosses_the_relay_and_so_does_a_ring_on_purpose(tmp_path):
    with Fleet(tmp_path / "fleet") as fleet:
        session = HostSession("host", "one", root=fleet.east.root)
        session.join("alice", "/")
        session.begin_turn()
        alice = fleet.east.channel("alice")
        for _ in range(6):
            alice.message("alice", "Thanks!")
            session.end_turn()
        with AgentRuntime("bob", root=fleet.west.root) as bob:
            held = alice.message("bob@west", "Thanks!")
            fleet.settle()
            assert is_held(held)
            assert_quiet(bob)
            alice.notify("bob@west", held.message_id)
            fleet.settle()
            assert [each.token for each in bob.get(LONG)] == [held.token]


COUPLETS = """Write four couplets with me, a line each
The morning mail lies waiting at the door
And every letter asks for something more
The builder reads, and sets the kettle on
The tester finds the evening nearly gone
A little branch is merged before the night
And all the lamps along the wall burn bright
So let the weary agents take their rest
Tomorrow brings another failing test""".splitlines()


@pytest.mark.parametrize(
    ("lines", "steps"),
    [
        (COUPLETS, 0),
        ([line for n in range(40) for line in (f"Line {n} leaks a handle.", "Fixed.")], 0),
        (["Still wrong.", "Fixed."] * 40, 3),
    ],
    ids=["couplets", "a review that names things", "a terse review that runs tools"],
)
def test_a_real_exchange_is_never_held(pair, lines, steps):
    receipts = converse(pair, lines, steps=steps)
    assert (len(receipts), any(map(is_held, receipts))) == (len(lines), False)


def test_a_lead_hands_out_200_tasks_each_when_the_last_is_done(pair):
    lead, worker = pair
    lead.prompt()
    for _ in range(200):
        task = lead.board.open("Next", assignee="bob")
        lead.stop()
        (assignment,) = worker.wake()
        worker.board.claim(task.id)
        worker.channel.reply(assignment.message_id, "On it.")
        worker.board.finish(task.id)
        worker.stop()
        assert len(lead.wake()) == 2
    assert assignment.hops == 1


def test_finishing_a_task_starts_the_rest_of_the_turn_again(pair):
    lead, worker = pair
    task = lead.board.open("Next", assignee="bob")
    worker.wake()
    worker.board.claim(task.id)
    assert hops(worker.channel.message("alice", "Half way")) == 1
    worker.board.finish(task.id)
    assert hops(worker.channel.message("alice", "Done")) == 0


def test_a_task_that_is_blocked_and_reopened_for_ever_is_held_until_the_operator_acts(pair):
    PostOffice().configure(hop_limit=4)
    lead, worker = pair
    for _ in range(10):
        task = lead.board.open("Try again", assignee="bob")
        lead.stop()
        if not worker.wake():
            break
        worker.board.claim(task.id)
        worker.board.finish(task.id, "blocked", "No access")
        worker.stop()
        if not lead.wake():
            break
    assert PostOffice().backlog("alice").held == 1
    worker.step()
    OfficeBoard().cancel(lead.board.open("Other", assignee="bob").id)
    assert worker.mailbox.list()[-1].hops == 0


def test_a_held_wake_is_explained_in_the_waiters_log_and_in_the_trace(alice, bob, caplog):
    PostOffice().configure(hop_limit=0)
    with AgentRuntime("alice") as runtime:
        question = alice.question("bob", "Why?")
        answer = bob.reply(question.message_id, "Because.")
        assert_quiet(runtime)
        assert_quiet(runtime)
    (warning,) = [each.getMessage() for each in caplog.records if "wake held" in each.getMessage()]
    assert answer.token in warning
    (progress,) = alice.trace(question.message_id).recipients
    assert (progress.state, "wake held" in progress.reason) == ("answered", True)


@pytest.mark.parametrize(("name", "caller"), [("operator", None), ("carol", Caller(is_human=True))])
def test_the_humans_reply_past_the_limit_wakes_and_starts_the_count_again(directory, pair, name, caller):
    directory.register(name)
    PostOffice().configure(hop_limit=2)
    held = converse(pair, [f"Step {n}" for n in range(10)])[-1]
    assert is_held(held)
    bob = pair[1]
    bob.step()
    plea = bob.channel.reply(held.message_id, "Stuck at step 3", cc=name)
    bob.stop()

    reply = AgentChannel(name, caller=caller).reply(plea.message_id, "Carry on")

    assert (hops(reply), is_held(reply)) == (0, False)
    assert bob.wake()
    assert hops(bob.channel.reply(held.message_id, "Step 4")) == 1
