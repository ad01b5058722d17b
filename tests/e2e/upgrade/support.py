"""What the tests of a live upgrade ask of processes and mailboxes."""

import re

from tests.polling import until

LIMIT = 30
ADVICE = r"Upgrade AgentPost|was replaced while this process ran"


def soon(condition):
    return until(condition, LIMIT)


def has_advised(process):
    return re.search(ADVICE, process.log.read_text())


def stops_clearly(process):
    soon(lambda: not process.is_running)
    return process.process.returncode == 1 and has_advised(process)


def is_live(release, agent):
    return release.run("armed", agent, status=None).returncode == 0


def send(release, *arguments, kind="message"):
    """Send from alice, and return the letter's token."""
    sent = release.run(kind, *arguments, "--from", "alice").stdout
    return re.search(r"MESSAGE\t<(\w+)@", sent)[1]


def bodies(release, agent, state="unread", root=None):
    code = (
        "import agentpost, sys\n"
        "mailbox = agentpost.Mailbox(sys.argv[1], root=sys.argv[3] or None)\n"
        "for each in mailbox.list(sys.argv[2]): print(mailbox.read(each.message_id).body)"
    )
    return release.python("-c", code, agent, state, root or "").splitlines()
