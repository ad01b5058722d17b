"""A process's waits share one doorbell, and other processes still learn which questions they are for."""

import os
import subprocess
import sys
import textwrap

import anyio
import pytest

from agentpost import AgentChannel, Mailbox
from agentpost._mail import answer_watch, waiting
from tests.library.support import (
    BRIEFLY,
    LONG,
    exit_code,
    fork,
    ids,
    in_background,
    is_listening_for_answers,
    may_fork,
    process,
)

AWAITED = "waiting for this reply"


def reason_of(receipt):
    return receipt.deliveries[0].reason


def test_300_gathered_asks_fit_in_256_descriptors(directory):
    program = """
        import asyncio, resource
        from agentpost import AgentChannel, Mailbox

        def answer_once_all_have_asked():
            while len(questions := Mailbox("bob").list()) < 300:
                pass
            for each in questions:
                AgentChannel("bob").reply(each.message_id, Mailbox("bob").read(each.token).body)

        async def main():
            asks = [AgentChannel("alice").ask_async("bob", str(n), timeout=120) for n in range(300)]
            _, *panels = await asyncio.gather(asyncio.to_thread(answer_once_all_have_asked), *asks)
            assert [panel.answer.body for panel in panels] == list(map(str, range(300)))

        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        asyncio.run(main())
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(program)], check=True)
    assert Mailbox("alice").count() == 0


def test_a_wait_that_only_checks_its_clock_does_not_read_the_disk(alice, monkeypatch):
    looks, look = [], waiting.Wait._look
    monkeypatch.setattr(waiting.Wait, "_look", lambda wait: looks.append(wait) or look(wait))
    monkeypatch.setattr(waiting, "LONGEST_SLEEP_SECONDS", 0.001)
    monkeypatch.setattr(answer_watch, "GRACE_SECONDS", LONG)
    asked = alice.question("bob", "Well?").message_id
    assert alice.wait(asked, timeout=BRIEFLY).pending == ("bob",)
    assert len(looks) <= 2


@pytest.mark.anyio
async def test_among_many_waits_each_ends_for_its_own_reason(alice, bob, directory, root):
    asked = [alice.question("bob" if number else "carol", "Why?").message_id for number in range(80)]
    panels = {}

    async def wait(question):
        panels[question] = await alice.wait_async(question)

    async def until_ended(count):
        while len(panels) < count:
            await anyio.sleep(0.01)

    with anyio.fail_after(LONG):
        async with anyio.create_task_group() as tasks:
            for question in asked:
                tasks.start_soon(wait, question)
            bob.reply(asked[-1], "Because.")
            await until_ended(1)
            assert len(list(root.glob("agents/alice/adapter/bell.*"))) == 1
            alice.retract(asked[-2])
            directory.remove("carol")
            await until_ended(3)
            tasks.cancel_scope.cancel()
    assert {question: panel.unreachable for question, panel in panels.items()} == {
        asked[-1]: (),
        asked[-2]: ("bob",),
        asked[0]: ("carol",),
    }
    assert not [
        name for name in os.listdir(root / "agents/alice/adapter") if name.startswith(("bell", "awaits"))
    ]


def test_a_receipt_knows_what_another_process_awaits_until_that_dies(alice, bob, root):
    unawaited = alice.question("bob", "Earlier?").message_id
    program = "AgentChannel('alice').ask('bob, carol', 'Why?', on_sent=lambda receipt: print('sent'))"
    with process(program):
        awaited = ids(Mailbox("bob").list())[-1]
        assert reason_of(bob.reply(awaited, "Because.")) == AWAITED
        assert reason_of(bob.reply(unawaited, "Yes.")) != AWAITED
    assert reason_of(AgentChannel("carol").reply(awaited, "Late.")) != AWAITED
    assert not list(root.glob("agents/alice/adapter/awaits.*"))


def test_the_list_of_awaited_questions_stays_small_beside_a_long_wait(alice, bob, root, eventually):
    long_wait = in_background(alice.ask, "bob", "Slow?", timeout=LONG)
    (slow,) = eventually(lambda: ids(Mailbox("bob").list()))
    short = alice.question("bob", "Quick?").message_id
    for _ in range(600):
        alice.wait(short, 0)
    (listed,) = root.glob("agents/alice/adapter/awaits.*")
    assert len(listed.read_text().splitlines()) < 300
    assert reason_of(bob.reply(short, "Yes.")) != AWAITED
    assert reason_of(bob.reply(slow, "Yes.")) == AWAITED
    assert long_wait.result(LONG).complete


@may_fork
def test_a_forked_child_does_not_rely_on_its_parents_doorbell(alice, bob, eventually):
    parents = in_background(alice.ask, "carol", "Parent?", timeout=LONG)
    (first,) = eventually(lambda: ids(Mailbox("carol").list()))
    eventually(is_listening_for_answers)
    child = fork(lambda: alice.ask("bob", "Child?").answer)
    bob.reply(eventually(lambda: ids(Mailbox("bob").list()))[0], "Yes.")
    assert exit_code(child) == 0
    AgentChannel("carol").reply(first, "Yes.")
    assert parents.result(LONG).complete
