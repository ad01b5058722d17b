"""Several runtimes share one mailbox."""

import queue
import threading
from contextlib import ExitStack

import pytest

from agentpost import AgentRuntime, Mailbox
from tests.library.children import set_frozen
from tests.library.support import LONG, bodies, process, refused

STUCK_MEMBER = """
    AgentRuntime("bob", shared=True).serve_in_background(lambda letter: print("busy") or sys.stdin.read(), 2)
    print("ready")
    import threading; threading.Event().wait()
"""


@pytest.fixture
def member(directory):
    with ExitStack() as members:
        yield lambda *arguments: members.enter_context(
            AgentRuntime("bob", shared=True).serve_in_background(*arguments)
        )


def test_each_letter_goes_to_one_member(alice, member):
    handled = []
    for _ in range(3):
        member(lambda letter: handled.append(letter.body) or "Done", 2)
    sent = [alice.question("bob", str(number)).message_id for number in range(60)]
    assert all(alice.wait(each, LONG).complete for each in sent)
    assert sorted(handled, key=int) == [str(number) for number in range(60)]


def test_a_busy_member_hoards_nothing_and_presence_counts_it(alice, directory, member, cli, eventually):
    go_on = threading.Event()
    for number in range(3):
        alice.message("bob", str(number))
    try:
        for count in (1, 2, 3):
            member(lambda letter: go_on.wait(LONG) and None)
            eventually(lambda count=count: directory.presence("bob").busy == count)
            assert Mailbox("bob").count() == 3 - count
        member(lambda letter: "Free")
        assert "pool of 4, 3 busy" in cli("status").stdout
        assert alice.ask("bob", "Anybody?", timeout=LONG).answer.body == "Free"
    finally:
        go_on.set()


def test_immediate_mail_goes_ahead_of_the_backlog(alice, member):
    handled = queue.Queue()

    def handler(letter):
        if letter.body == "1":
            alice.message("bob", "Urgent", notify="immediate")
        handled.put(letter.body)

    for body in "123":
        alice.message("bob", body)
    member(handler)
    assert [handled.get(timeout=LONG) for _ in range(4)] == ["1", "Urgent", "2", "3"]


def test_one_letter_rings_one_member(alice, root, eventually):
    def waiting():
        return len(list(root.glob("agents/bob/adapter/pool/*.waiting")))

    with process(STUCK_MEMBER) as one, process(STUCK_MEMBER) as other:
        eventually(lambda: waiting() == 2)
        for each in (one, other):
            set_frozen(each, True)
        before = waiting()
        alice.message("bob", "Hello")
        assert waiting() == before - 1


def test_only_a_dead_members_letters_go_to_the_others(alice, directory, member, eventually):
    with process(STUCK_MEMBER) as doomed:
        sent = [alice.question("bob", body).message_id for body in "12"]
        eventually(lambda: not Mailbox("bob").count())
        member(lambda letter: "Done")
        assert not alice.wait(sent[0], 0.6).complete
        doomed.kill()
        assert all(alice.wait(each, LONG).complete for each in sent)
    assert (directory.presence("bob").members, bodies("bob", "sent")) == (1, ["Done", "Done"])


def test_a_pool_and_a_lone_runtime_stand_by_for_each_other(alice, directory):
    with AgentRuntime("bob") as lone, AgentRuntime("bob", shared=True) as pooled:
        pooled.serve_in_background(lambda letter: "Pooled")
        assert pooled.is_standby
        lone.close()
        assert alice.ask("bob", "Who?", timeout=LONG).answer.body == "Pooled"
        assert lone.start().is_standby
    assert (directory.presence("bob").state, directory.presence("bob").members) == ("offline", 0)


@pytest.mark.parametrize("shared", [False, True])
def test_a_runtime_does_not_serve_the_next_agent_of_its_name(alice, directory, eventually, shared):
    runtime = AgentRuntime("bob", shared=shared).serve_in_background(lambda letter: "The old one")
    directory.remove("bob", delete_mail=True)
    directory.register("bob")
    assert not alice.ask("bob", "Who?", timeout=1.5).answers
    with refused("unknown_agent", "was removed"):
        runtime.close()
    assert bodies("bob") == ["Who?"]
