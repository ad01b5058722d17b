"""A link that is cut in the middle of a file, or before a response, loses and doubles nothing."""

import socket
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import pytest

from agentpost import AgentChannel, AgentRuntime, HubUnreachable, Mailbox, Reply, current_job
from tests.cli.hub.test_files import downloads  # noqa: F401
from tests.library.mail.test_attached_files import write
from tests.library.support import LONG

pytestmark = pytest.mark.usefixtures("downloads")

CONTENT = Random(2).randbytes(1_000_000)
UPLOAD, DOWNLOAD, NOTE = b"POST /uploads", b"GET /files/", b'"progress": true'


@contextmanager
def cutting(hub, cuts):
    """A proxy that cuts as many requests of each kind as `cuts` says, of which one must come."""
    listener, left = socket.create_server(("127.0.0.1", 0)), Counter(cuts)

    def pump(source, target, room):
        with suppress(OSError):
            while block := source.recv(65536):
                for mark in [each for each in left if left[each] and each in block]:
                    left[mark] -= 1
                    room[source if mark == UPLOAD else target] = 0 if mark == NOTE else 300_000
                if source in room:
                    if (rest := room[source] - len(block)) < 0:
                        break
                    room[source] = rest
                target.sendall(block)
        for each in (source, target):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def relay(client):
        with client, socket.create_connection(("127.0.0.1", hub.port)) as onward:
            room = {}
            (back := threading.Thread(target=pump, args=[onward, client, room], daemon=True)).start()
            pump(client, onward, room)
            back.join()

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    assert all(left[mark] < count for mark, count in cuts.items())


def test_a_cut_transfer_begins_again(hub, ann, bob):
    with cutting(hub, {UPLOAD: 1, DOWNLOAD: 1}) as url:
        AgentChannel(ann.name, root=url, token=ann.token).message(
            bob.name, "See.", attachments=write("a.bin", CONTENT)
        )
        mailbox = Mailbox(bob.name, root=url, token=bob.token)
        path = Path(mailbox.claim_next().attachments[0])
        assert (path.read_bytes(), list(path.parent.iterdir()), mailbox.count()) == (CONTENT, [path], 0)


def test_a_job_outlasts_several_cuts_of_its_files(hub, ann, bob):
    def reverse(letter):
        return Reply("Done.", attachments=write("b.bin", Path(letter.attachments[0]).read_bytes()[::-1]))

    cuts = {UPLOAD: 6, DOWNLOAD: 6}
    with cutting(hub, cuts) as url, AgentRuntime(bob.name, root=url, token=bob.token) as runtime:
        runtime.serve_in_background(reverse)
        panel = AgentChannel(ann.name, root=hub.root).ask(
            bob.name, "Reverse.", attachments=write("a.bin", CONTENT), timeout=LONG
        )
    assert Path(panel.answer.attachments[0]).read_bytes() == CONTENT[::-1]


def test_a_file_that_never_arrives_leaves_its_letter_to_be_read_again(hub, ann, bob, monkeypatch):
    monkeypatch.setenv("AGENTPOST_HUB_TIMEOUT", "2s")
    sent = AgentChannel(ann.name, root=hub.root).message(
        bob.name, "See.", attachments=write("a.bin", CONTENT)
    )
    with cutting(hub, {DOWNLOAD: 1000}) as url, pytest.raises(HubUnreachable, match=sent.token):
        Mailbox(bob.name, root=url, token=bob.token).claim_next()
    monkeypatch.delenv("AGENTPOST_HUB_TIMEOUT")
    letter = Mailbox(bob.name, root=hub.url, token=bob.token).read(sent.token)
    assert Path(letter.attachments[0]).read_bytes() == CONTENT


def test_a_job_whose_file_never_arrives_is_not_blamed_on_its_handler(hub, ann, bob, monkeypatch, caplog):
    monkeypatch.setenv("AGENTPOST_HUB_TIMEOUT", "2s")
    with cutting(hub, {DOWNLOAD: 1000}) as url, AgentRuntime(bob.name, root=url, token=bob.token) as runtime:
        runtime.serve_in_background(lambda letter: "Done.")
        panel = AgentChannel(ann.name, root=hub.root).ask(
            bob.name, "See.", attachments=write("a.bin", CONTENT), timeout=LONG
        )
    assert "did not arrive" in panel.errors[bob.name].body
    assert f"{bob.name} lost the hub" in caplog.text and "The handler" not in caplog.text


def test_a_lost_response_doubles_no_progress_note(hub, ann, bob):
    def work(letter):
        current_job().progress("Half way.")
        return "Done."

    with cutting(hub, {NOTE: 1}) as url, AgentRuntime(bob.name, root=url, token=bob.token) as runtime:
        runtime.serve_in_background(work)
        question = (
            AgentChannel(ann.name, root=hub.root).ask(bob.name, "Work.", timeout=LONG).answer.in_reply_to
        )
    turns = Mailbox(bob.name, root=hub.root).list("sent")
    assert [each.progress for each in turns if each.in_reply_to == question] == [True, False]
