"""The operator can give up on a failed job, or have it tried again, from each interface."""

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice
from agentpost._store.mail_folder import MailFolder
from tests.cli.hub.rig import RunningHub
from tests.library.support import refused


@pytest.fixture
def failures(directory, eventually):
    with AgentRuntime("bob").serve_in_background(lambda letter: 1 / 0):
        tokens = [AgentChannel("alice").message("bob", "Divide").token for _ in range(3)]
        eventually(lambda: len(Mailbox("bob").failed()) == 3)
    return tokens


def test_a_dismissed_job_needs_nobody(failures):
    office, mailbox = PostOffice(), Mailbox("bob")
    assert len(office.needs_you()) == 3
    for token in failures * 2:
        mailbox.dismiss(token)
    assert (mailbox.failed(), office.needs_you(), mailbox.count("read")) == ((), (), 3)
    assert all(finding.ok for finding in office.check())
    with refused("not_found"):
        Mailbox("carol").dismiss(failures[0])


def test_the_commands_dismiss_one_or_all(failures, cli):
    assert "DISMISSED" in cli("dismiss", "bob", failures[0]).stdout
    assert len(Mailbox("bob").failed()) == 2
    cli("failed", "bob", "--dismiss", "--retry", status=2)
    assert "dismissed 2" in cli("failed", "bob", "--dismiss").stderr
    assert (Mailbox("bob").failed(), Mailbox("bob").count()) == ((), 0)


def test_a_job_that_will_be_served_again_is_not_reported_as_dismissed(failures, cli):
    cli("release", "bob", failures[0])
    assert "does not count as failed" in cli("dismiss", "bob", failures[0], status=1).stderr


def test_a_job_that_fails_again_during_its_release_stays_listed(failures, eventually, monkeypatch):
    mailbox, ring_again = Mailbox("bob"), MailFolder.ring_again

    def let_a_worker_fail_on_it(*arguments):
        ring_again(*arguments)
        with AgentRuntime("bob").serve_in_background(lambda letter: {}["key"]):
            eventually(lambda: any("KeyError" in each.reason for each in mailbox.failed()))

    monkeypatch.setattr(MailFolder, "ring_again", let_a_worker_fail_on_it)
    mailbox.release(failures[0])
    assert len(mailbox.failed()) == 3


def test_the_console_dismisses_and_retries_once(failures, root, tmp_path):
    dismissed, retried, posted = failures
    with RunningHub(tmp_path, root=root) as hub:
        console, mailbox = hub.console(), Mailbox("bob")

        def press(step, token, status=303):
            form = {"csrf": console.csrf, "agent": "bob", "letter": token}
            assert console.post(f"/console/{step}", data=form).status_code == status

        assert console.get("/").text.count('action="/console/dismiss"') == 3
        press("dismiss", dismissed)
        press("retry", retried)
        assert mailbox.claim_next().token == retried
        press("retry", retried, 404)
        press("dismiss", retried, 404)
        hub.client_of("bob").ok("POST", f"/letters/{posted}/dismiss")
        assert (mailbox.failed(), mailbox.count()) == ((), 0)
