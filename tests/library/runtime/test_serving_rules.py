"""What `serve` hands to its handler, what it sends back, and what becomes of a letter that fails."""

import threading
from contextlib import ExitStack

import pytest

from agentpost import AgentRuntime, Mailbox, PostOffice, TaskBoard
from tests.library.support import LONG, bodies, ids, process


@pytest.fixture
def serve(directory):
    """Serve as an agent, and return the list of the letters that its handler gets."""
    with ExitStack() as runtimes:

        def start(name, handler=lambda letter: "Fine", **options):
            handled = []
            runtime = runtimes.enter_context(AgentRuntime(name))
            runtime.serve_in_background(lambda letter: handled.append(letter) or handler(letter), **options)
            return handled

        yield start


def fail(letter):
    raise KeyError("hunter2")


def settle(carol, *names):
    """Mail is served in order, so an answer to carol shows that all earlier mail was dealt with."""
    for name in names * 3:
        assert carol.ask(name, "Done?", timeout=LONG).is_settled


def not_from_carol(handled):
    return [letter.body for letter in handled if letter.sender != "carol"]


@pytest.mark.parametrize(("work", "result"), [(lambda letter: "Done", "Done"), (fail, "KeyError: 'hunter2'")])
def test_the_result_follows_an_early_reply(alice, bob, work, result):
    def handler(letter):
        bob.reply(letter.message_id, "On it.")
        return work(letter)

    with AgentRuntime("bob").serve_in_background(handler):
        alice.ask("bob", "Build it", timeout=LONG)
    assert bodies("bob", "sent") == ["On it.", result]


def test_a_worker_that_dies_after_an_early_reply_leaves_the_letter_to_the_next(alice, serve, eventually):
    alice.question("bob", "Build it")
    with process("""
        def handler(letter):
            AgentChannel("bob").reply(letter.message_id, "On it.")
            os._exit(9)
        print("ready")
        AgentRuntime("bob").serve_in_background(handler)
        sys.stdin.read()
    """) as worker:
        assert worker.wait(LONG) == 9
    serve("bob")
    eventually(lambda: bodies("bob", "sent") == ["On it.", "Fine"])


def test_a_failed_letter_is_served_again_once_released_even_past_a_death(alice, serve, eventually):
    with AgentRuntime("bob").serve_in_background(fail):
        question = alice.ask("bob", "Build it", timeout=LONG).message_id
    (failed,) = Mailbox("bob").failed()
    assert (failed.message_id, failed.is_reported) == (question, True)
    assert all(finding.ok for finding in PostOffice().check())

    Mailbox("bob").release(question)
    with process("""
        print("ready")
        AgentRuntime("bob").serve_in_background(lambda letter: os._exit(9))
        sys.stdin.read()
    """) as worker:
        assert worker.wait(LONG) == 9
    serve("bob")
    eventually(lambda: bodies("bob", "sent")[1:] == ["Fine"])
    assert Mailbox("bob").failed() == ()


@pytest.mark.parametrize(("responses", "calls"), [(False, ["FYI"]), (True, ["FYI", "Fine"])])
def test_one_letter_between_two_served_agents_starts_no_chatter(alice, carol, serve, responses, calls):
    by_alice, by_bob = (serve(name, responses=responses) for name in ("alice", "bob"))
    alice.message("bob", "FYI")
    settle(carol, "bob", "alice")
    assert not_from_carol(by_bob + by_alice) == calls


def test_two_handlers_that_reply_by_hand_start_no_chatter(alice, bob, carol, serve):
    by_alice = serve("alice", lambda letter: alice.reply(letter.message_id, "On it.") and "Done")
    by_bob = serve("bob", lambda letter: bob.reply(letter.message_id, "On it.") and "Done")
    alice.message("bob", "FYI")
    settle(carol, "bob", "alice")
    assert not_from_carol(by_bob + by_alice) == ["FYI", "On it.", "Done"]


def test_an_agent_in_cc_handles_the_letter_and_sends_nothing(alice, carol, serve):
    handled = serve("bob")
    alice.question("carol", "Ship it?", cc="bob")
    settle(carol, "bob")
    assert (not_from_carol(handled), bodies("alice")) == (["Ship it?"], [])


def test_a_retraction_is_no_job_and_an_assignment_is_one(alice, carol, serve):
    def handler(letter):
        if letter.body == "Deploy":
            alice.retract(letter.message_id)
        return "Fine"

    handled = serve("bob", handler)
    alice.message("bob", "Deploy")
    TaskBoard("alice").open("Rename the column", assignee="bob")
    settle(carol, "bob")
    assert [letter.kind for letter in handled if letter.sender == "alice"] == ["letter", "task"]
    marks = [each.auto_submitted for each in Mailbox("bob").list("read") if each.replaces]
    assert (marks, bodies("bob")) == (["auto-generated"], [])


@pytest.mark.parametrize("is_late", [False, True])
def test_the_answer_to_a_question_reaches_the_handler_and_a_wait_sees_it(alice, serve, eventually, is_late):
    by_alice, _ = serve("alice"), serve("bob")
    for count in range(1, 11):
        question = alice.question("bob", "Why?").message_id
        if is_late:
            eventually(lambda count=count: len(by_alice) == count)
        panel = alice.wait(question, LONG)
        assert (panel.answer.body, panel.claimed) == ("Fine", ())
    eventually(lambda: len(by_alice) == 10)


def test_an_answer_past_the_quorum_reaches_the_handler(alice, bob, carol, serve, eventually):
    handled = serve("alice")
    question = alice.question("bob, carol", "Why?", quorum=1).message_id
    for count, agent in enumerate((bob, carol), 1):
        agent.reply(question, "Because.")
        eventually(lambda count=count: len(handled) == count)


def test_the_answer_to_ask_never_reaches_the_handler_even_after_a_timeout(alice, bob, carol, serve):
    handled = serve("alice")
    question = alice.ask("bob", "Why?", timeout=0).message_id
    answer = bob.reply(question, "Because.")
    settle(carol, "alice")
    assert alice.wait(question, LONG).claimed == (answer.message_id,)
    assert not_from_carol(handled) == []


def test_without_responses_answers_are_left_for_a_wait_however_late_it_begins(alice, carol, serve):
    by_alice, _ = serve("alice", responses=False), serve("bob")
    question = alice.question("bob", "Why?").message_id
    settle(carol, "bob", "alice")
    assert bodies("alice") == ["Fine"]
    assert alice.wait(question, LONG).answer.body == "Fine"
    assert (not_from_carol(by_alice), bodies("alice")) == ([], [])


def test_an_answer_that_its_handler_raised_on_is_kept_in_sight(alice, bob, cli, serve, eventually, clock):
    answer = alice.reply(bob.question("alice", "Why?").message_id, "Because.")
    with AgentRuntime("bob").serve_in_background(fail):
        (failed,) = eventually(Mailbox("bob").failed)
    assert (failed.reason, failed.is_reported) == ("its handler raised KeyError", False)
    assert answer.token in str(Mailbox("bob").brief())
    assert answer.token in cli("doctor", status=None).stdout
    assert [finding.check for finding in PostOffice().check() if not finding.ok] == ["failed letters"]

    clock.advance("9d")
    PostOffice().configure(retention_days=1)
    assert PostOffice().purge().letters == 0

    handled = serve("bob")
    cli("release", "bob", answer.token)
    assert ids(eventually(lambda: handled)) == [answer.message_id]
    assert not Mailbox("bob").brief()


def test_only_the_letter_that_kills_its_worker_is_set_aside(alice, serve):
    questions = {body: alice.question("bob", body).message_id for body in ("1", "Poison", "2", "3")}
    for death in range(3):
        with process(f"""
            import threading
            all_four = threading.Barrier(4)
            def handler(letter):
                if {death} == 0:
                    all_four.wait()
                if letter.body == "Poison":
                    threading.Event().wait(0.1)
                    os._exit(9)
                threading.Event().wait(60 if {death} == 0 else 0.3)
                return "Fine"
            print("ready")
            AgentRuntime("bob").serve_in_background(handler, concurrency=4)
            sys.stdin.read()
        """) as worker:
            assert worker.wait(LONG) == 9
    all_four = threading.Barrier(4, timeout=LONG)
    serve("bob", lambda letter: str(all_four.wait()) if letter.body == "Later" else "Fine", concurrency=4)
    assert [body for body, each in questions.items() if alice.wait(each, LONG).errors] == ["Poison"]
    assert alice.panel(questions["Poison"]).errors["bob"].auto_submitted == "auto-generated"
    assert [each.reason for each in Mailbox("bob").failed()] == ["its worker died 3 times"]

    later = [alice.question("bob", "Later").message_id for _ in range(4)]
    assert all(alice.wait(each, LONG).complete for each in later)
