"""A long-running consumer outlives a passing fault, and says so while it lasts."""

import queue
from contextlib import contextmanager

import anyio
import pytest

from agentpost import AgentRuntime, CallbackFailed, Mailbox, describe_presence
from tests.library.support import LONG, bodies, drop, ids, in_background, process, refused


@contextmanager
def typo_in(path):
    sound = path.read_text()
    path.write_text("format = one")
    try:
        yield
    finally:
        path.write_text(sound)


def iterate(runtime, seen):
    async def loop():
        async for envelope in runtime:
            seen(envelope)

    in_background(anyio.run, loop)
    return runtime


@pytest.mark.parametrize(
    "start",
    [
        lambda seen: AgentRuntime("bob").serve_in_background(seen),
        lambda seen: AgentRuntime("bob", on_mail=lambda notice: seen(*notice)).start(),
        lambda seen: iterate(AgentRuntime("bob").start(), seen),
    ],
    ids=["serve", "on_mail", "async for"],
)
def test_a_typo_in_the_settings_is_logged_shown_and_outlived(directory, root, eventually, caplog, start):
    seen = queue.Queue()
    with start(seen.put):
        with typo_in(root / "config.toml"):
            drop(root, "by-hand")
            eventually(lambda: "config.toml" in (root / "agents/bob/adapter/heartbeat").read_text())
        assert seen.get(timeout=LONG).token == "by-hand"
        eventually(lambda: not directory.presence("bob").fault)
    assert "config.toml" in caplog.text


def test_a_result_is_kept_through_a_full_disk_and_senders_are_told(alice, directory, eventually):
    """A limit on the size of files makes the kernel refuse the reply, as a full disk would."""
    with process("""
        import resource
        def handler(letter):
            print("called")
            if letter.body == "Build it":
                resource.setrlimit(resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
            return "Done " * 1000
        with AgentRuntime("bob").serve_in_background(handler):
            print("ready")
            sys.stdin.readline()
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            sys.stdin.read()
    """) as worker:
        first = alice.question("bob", "Build it")
        assert "too large" in eventually(lambda: directory.presence("bob").fault)
        second = alice.question("bob", "And this")
        assert (second.deliveries[0].state, "too large" in second.deliveries[0].reason) == ("queued", True)

        print(file=worker.stdin, flush=True)
        assert all(alice.wait(each.message_id, LONG).complete for each in (first, second))
        assert (worker.communicate(timeout=LONG)[0].split(), worker.returncode) == (["called"] * 2, 0)
    assert len(bodies("bob", "sent")) == 2


def test_closing_during_a_fault_gives_the_letter_back_and_raises(
    alice, directory, root, eventually, monkeypatch
):
    # A reply would otherwise reuse the look at the folder that the runtime took at its start.
    monkeypatch.setattr("agentpost._directory.identification._RECHECK_FOLDER_SECONDS", -1)
    marker = root.parent / "cwd/.agentpost.toml"
    alice.message("bob", "Hello")
    runtime = AgentRuntime("bob").serve_in_background(lambda letter: marker.write_text("a = b") and "Done")
    presence = eventually(lambda: (found := directory.presence("bob")).fault and found)
    assert ".agentpost.toml" in describe_presence(presence, presence.last_seen)
    with refused("invalid_input", ".agentpost.toml"):
        runtime.close()
    assert (bodies("bob"), bodies("alice"), directory.presence("bob").fault) == (["Hello"], [], "")


def test_senders_are_told_that_on_mail_has_given_up_until_it_works_again(alice, directory, eventually):
    is_down, seen = True, queue.Queue()

    def on_mail(notice):
        if is_down:
            raise ConnectionError("hunter2")
        seen.put(ids(notice))

    first = alice.message("bob", "First")
    with pytest.raises(CallbackFailed), AgentRuntime("bob", on_mail=on_mail, attempts=2):
        assert eventually(lambda: directory.presence("bob").fault) == "on_mail keeps raising ConnectionError."
        is_down = False
        second = alice.message("bob", "Second")
        assert (second.deliveries[0].state, "on_mail" in second.deliveries[0].reason) == ("queued", True)
        assert [seen.get(timeout=LONG) for _ in range(2)] == [[second.message_id], [first.message_id]]
        assert alice.message("bob", "Third").deliveries[0].state == "live"


def test_on_mail_is_retried_only_with_what_it_did_not_claim(alice):
    seen = queue.Queue()

    def on_mail(notice):
        seen.put(ids(notice))
        Mailbox("bob").claim(notice[0].message_id)
        if notice[0].subject != "Last":
            raise ConnectionError

    sent = ids(alice.message("bob", "Hello") for _ in range(2))
    with AgentRuntime("bob", on_mail=on_mail):
        assert [seen.get(timeout=LONG) for _ in range(2)] == [sent, sent[1:]]
        last = alice.message("bob", "Hello", subject="Last")
        assert seen.get(timeout=LONG) == [last.message_id]


def test_the_commands_show_a_fault(alice, directory, cli, eventually):
    alice.message("bob", "Hello")
    with pytest.raises(CallbackFailed), AgentRuntime("bob", on_mail=lambda notice: 1 / 0, attempts=1):
        eventually(lambda: directory.presence("bob").fault)
        assert "stalled: on_mail keeps raising" in cli("status").stdout
        assert "ZeroDivisionError" in cli("armed", "bob", status=1).stdout
