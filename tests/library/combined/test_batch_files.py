"""Jobs of a batch that have files, on both back ends."""

from pathlib import Path

import pytest

from agentpost import AgentRuntime, Mailbox, Question, Reply
from tests.cli.hub.test_files import downloads  # noqa: F401
from tests.library.mail.test_attached_files import SECRET, stored, write
from tests.library.support import LONG, refused

pytestmark = [
    pytest.mark.parametrize("back_end", ["folder", "hub"], indirect=True),
    pytest.mark.usefixtures("downloads"),
]


def describe(letter):
    return [letter.body, letter.data, [Path(each).read_text() for each in letter.attachments]]


def test_each_job_has_its_own_files(alice, root):
    shared = write("rules.txt", b"rules")
    pages = [write(f"{number}/page.txt", b"page %d" % number) for number in range(35)]
    jobs = [Question("Read", data=number, attachments=[page, shared]) for number, page in enumerate(pages)]
    with alice.ask_many("bob", [*jobs, "Text", {"body": "Data"}], timeout=LONG) as batch:
        for each in (shared, *pages):
            each.unlink()
        with AgentRuntime("bob").serve_in_background(describe):
            answers = [panel.answer.data for panel in batch.results()]
    assert answers[:35] == [["Read", number, [f"page {number}", "rules"]] for number in range(35)]
    assert answers[35:] == [["Text", None, []], ["", {"body": "Data"}, []]]
    assert not [*root.glob("uploads/*"), *root.glob("files/.pending/*")]


@pytest.mark.parametrize(
    ("content", "code", "phrase"),
    [(SECRET.encode(), "secret_detected", "bad.txt"), (None, "invalid_input", "not exist")],
)
def test_one_refused_file_keeps_all_jobs_back(alice, root, content, code, phrase):
    bad = write("bad.txt", content) if content else "bad.txt"
    with refused(code, "Job 40: ", phrase):
        alice.ask_many("bob", [*["Fine"] * 40, Question("Read", attachments=bad)])
    assert (Mailbox("alice").count("sent"), stored(root), list(root.glob("uploads/*"))) == (0, [], [])


def test_a_batch_is_picked_up_only_with_the_same_files(alice):
    def ask(*attachments):
        return alice.ask_many("bob", [Question("Read", attachments=attachments)], key="night", timeout=0)

    first = ask(write("a.txt", b"one"))
    assert ask(write("moved/a.txt", b"one")).message_ids == first.message_ids
    for other in ([write("a.txt", b"two")], [write("b.txt", b"one")], [], ["moved/a.txt", "b.txt"]):
        with refused("invalid_input", "Job 0: ", "was another"):
            ask(*other)
    assert Mailbox("bob").count() == 1


def test_no_file_is_uploaded_if_a_later_one_is_missing(alice, root):
    with refused("invalid_input", "Job 1: ", "does not exist"):
        alice.ask_many("bob", [Question("Read", attachments=each) for each in (write("one.txt"), "two.txt")])
    assert list(root.glob("uploads/*")) == []


def test_a_reply_is_no_job(alice):
    with refused("invalid_input", "Job 0: ", "as a `Question`"):
        alice.ask_many("bob", [Reply("Read", attachments=write("a.txt"))])
