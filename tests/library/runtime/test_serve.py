"""`serve`: claim, handle inside a turn, and reply. At least once, and never answered twice."""

import asyncio
import sys
import threading
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio
import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice
from agentpost._runtime.notice_feed import NoticeFeed
from tests.library.support import BRIEFLY, LONG, bodies, crashes, ids, may_fork, process, refused

pytestmark = pytest.mark.anyio

DIES_ON_POISON = """
    async def main():
        async with AgentRuntime("bob") as runtime:
            print("ready")
            await runtime.serve(lambda letter: os._exit(9) if letter.body == "Poison" else "Fine")
    anyio.run(main)
"""


@asynccontextmanager
async def serving(handler, name="bob", root=None, **options):
    with anyio.fail_after(LONG):
        async with anyio.create_task_group() as tasks, AgentRuntime(name, root=root) as runtime:
            tasks.start_soon(partial(runtime.serve, handler, **options))
            yield runtime


async def test_a_sync_handler_runs_in_a_thread_inside_a_turn_on_a_claimed_letter(alice, directory):
    loop_thread = threading.current_thread()

    def handler(letter):
        is_off_loop = threading.current_thread() is not loop_thread
        return f"{letter.body} {is_off_loop} {directory.presence('bob').state} {Mailbox('bob').count()}"

    async with serving(handler):
        assert (await alice.ask_async("bob", "Hello")).answer.body == "Hello True working 0"
    assert bodies("bob", "read") == ["Hello"]


async def test_the_backlog_is_served_in_order_and_none_sends_nothing(alice):
    async def handler(letter):
        return None if letter.body == "1" else letter.body

    for number in range(3):
        alice.message("bob", str(number))
    async with serving(handler):
        await alice.ask_async("bob", "3")
    assert (bodies("bob", "sent"), bodies("bob")) == (["0", "2", "3"], [])


def fail(text):
    raise KeyError(text)


@pytest.mark.parametrize(
    ("handler", "said"),
    [
        (lambda key: fail("no such table"), "KeyError: 'no such table'"),
        (lambda key: " ", "blank"),
        (lambda key: object(), "which JSON lacks"),
        (lambda key: "x" * 2**21, "limit"),
        (lambda key: key, "refused"),
        (fail, "KeyError"),
    ],
)
async def test_an_exception_or_a_refused_reply_becomes_an_error_reply(alice, directory, handler, said):
    key = directory.issue_token("carol")
    async with serving(lambda letter: handler(key) if letter.body == "Bad" else "Fine"):
        error = (await alice.ask_async("bob", "Bad")).errors["bob"]
        assert said in error.body
        assert key not in error.body
        assert (await alice.ask_async("bob", "Good")).answer.body == "Fine"


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_somebody_elses_cancellation_is_a_failure_of_the_handler(alice):
    async def handler(letter):
        lookup = asyncio.get_running_loop().create_future()
        lookup.cancel()
        await lookup

    async with serving(handler):
        assert "Cancelled" in (await alice.ask_async("bob", "Hello")).errors["bob"].body


async def test_answers_and_errors_are_handled_but_get_no_reply(alice, bob):
    for is_error in (False, True):
        alice.reply(bob.question("alice", "Why?").message_id, "Because.", error=is_error)
    handled = []
    async with serving(lambda letter: handled.append(letter.kind) or "Thanks", responses=True):
        await alice.ask_async("bob", "Done?")
    assert handled == ["answer", "error", "question"]
    assert bodies("bob", "sent") == ["Why?", "Why?", "Thanks"]


async def test_a_letter_from_a_removed_agent_stops_nothing(alice, carol, directory):
    carol.question("bob", "Goodbye?")
    directory.remove("carol")
    async with serving(lambda letter: "Fine"):
        assert (await alice.ask_async("bob", "Hello")).complete
    assert bodies("bob", "read") == ["Goodbye?", "Hello"]


async def test_concurrency_is_reached_and_not_passed(alice):
    running, are_three, go_on = [], anyio.Event(), anyio.Event()

    async def handler(letter):
        running.append(letter)
        if len(running) == 3:
            are_three.set()
        await go_on.wait()
        return "Done"

    async with serving(handler, concurrency=3):
        sent = [await alice.message_async("bob", str(number)) for number in range(5)]
        await are_three.wait()
        await anyio.sleep(BRIEFLY)
        assert (len(running), Mailbox("bob").count()) == (3, 2)
        go_on.set()
        assert all([(await alice.wait_async(each.message_id)).complete for each in sent])


async def test_a_handler_may_ask_another_agent(alice, bob):
    async with (
        serving(lambda letter: "42", "carol"),
        serving(lambda letter: bob.ask("carol", letter.body, timeout=LONG).answer.body),
    ):
        assert (await alice.ask_async("bob", "How many?")).answer.body == "42"
    assert bodies("bob") == []


async def test_closing_lets_a_running_handler_finish_and_keeps_a_standby_out(alice):
    started, go_on = anyio.Event(), anyio.Event()

    async def handler(letter):
        started.set()
        await go_on.wait()
        return "Done"

    async with serving(handler) as runtime:
        await alice.question_async("bob", "Hello")
        await started.wait()
        runtime.close()
        async with AgentRuntime("bob") as standby:
            assert standby.is_standby
        go_on.set()
    assert bodies("alice") == ["Done"]


async def test_a_runtime_that_closes_while_it_looks_for_mail_claims_none(alice, monkeypatch):
    take = NoticeFeed.take

    def close_and_take(feed, *arguments, **options):
        runtime.close()
        alice.question("bob", "For the successor")
        return take(feed, *arguments, **options)

    monkeypatch.setattr(NoticeFeed, "take", close_and_take)
    async with AgentRuntime("bob") as runtime:
        await runtime.serve(lambda letter: "Too late")
    assert (bodies("bob"), bodies("alice")) == (["For the successor"], [])


async def test_a_cancelled_handler_gives_its_letter_back_however_often(alice, directory):
    async def handler(letter):
        scope.cancel()
        await anyio.sleep_forever()

    alice.question("bob", "Hello")
    async with AgentRuntime("bob") as runtime:
        for _ in range(4):
            with anyio.CancelScope() as scope:
                await runtime.serve(handler)
            assert (bodies("bob"), directory.presence("bob").state) == (["Hello"], "idle")
    assert bodies("alice") == []


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_cancelling_the_task_at_any_moment_leaves_each_letter_answered_or_unread(alice):
    async def handler(letter):
        await asyncio.sleep(0.001)
        return letter.body

    sent = [str(number) for number in range(20)]
    async with AgentRuntime("bob") as runtime:
        for body in sent:
            alice.question("bob", body)
            task = asyncio.create_task(runtime.serve(handler))
            await asyncio.sleep(int(body) * 0.0005)
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
    assert sorted(bodies("alice") + bodies("bob"), key=int) == sent


def test_the_next_owner_gets_a_dead_workers_letter_and_three_deaths_set_it_aside(alice):
    poison = alice.question("bob", "Poison").message_id
    for _ in range(3):
        assert alice.panel(poison).pending == ("bob",)
        with process(DIES_ON_POISON) as worker:
            assert worker.wait(LONG) == 9
    with process(DIES_ON_POISON):
        assert "3 times" in alice.wait(poison, LONG).errors["bob"].body
        assert alice.ask("bob", "Hello", timeout=LONG).answer.body == "Fine"
    assert bodies("bob") == []


def test_a_poisonous_letter_is_set_aside_even_if_the_filter_refuses_its_subject(alice):
    PostOffice().configure(secret_filter=False)
    alice.question("bob", "Poison", subject="ghp_" + "aB3xK9mQ2vL7" * 3)
    for _ in range(3):
        with process(DIES_ON_POISON) as worker:
            assert worker.wait(LONG) == 9
    PostOffice().configure(secret_filter=True)
    with AgentRuntime("bob") as successor:
        assert not successor.is_standby
        assert ids(successor.unread()) == []


def test_a_letter_that_was_retracted_while_its_worker_died_is_not_served_again(alice):
    poison = alice.question("bob", "Poison").message_id
    with process(DIES_ON_POISON) as worker:
        worker.wait(LONG)
    alice.retract(poison)
    with AgentRuntime("bob") as successor:
        assert poison not in ids(successor.unread())


@may_fork
def test_a_worker_that_is_killed_at_any_step_leaves_exactly_one_answer(alice, root):
    question = alice.question("bob", "Why?").message_id

    async def serve_until_answered(office):
        async with serving(lambda letter: "Because.", root=office):
            await AgentChannel("alice", root=office).wait_async(question)

    for office in crashes(root, partial(anyio.run, serve_until_answered), {"rename", "link"}):
        anyio.run(serve_until_answered, office)
        assert (bodies("bob", "sent", office), bodies("bob", "read", office)) == (["Because."], ["Why?"])


@pytest.mark.parametrize(
    "start",
    [
        lambda: AgentRuntime("bob").serve_in_background(sys.exit),
        lambda: AgentRuntime("bob", on_mail=sys.exit).start(),
    ],
)
def test_a_handler_that_exits_its_thread_takes_the_agent_offline(alice, directory, eventually, start):
    runtime = start()
    alice.message("bob", "Hello")
    eventually(lambda: not directory.presence("bob").is_live)
    with refused("callback_failed", "bob"):
        runtime.close()
    assert bodies("bob") == ["Hello"]
