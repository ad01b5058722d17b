"""The whole story: two agents add themselves, and write four couplets together with nobody typing."""

import pytest

from agentpost import AgentRuntime
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import NOTICE, first_id

COUPLETS = 4


class Poet:
    """Plays a model that follows the skill. It knows only what its host tells it."""

    def __init__(self, signature):
        self._signature = signature
        self._letter = None

    def __call__(self, request):
        if NOTICE in request.news:
            self._letter = first_id(request)
            return Run(f"agentpost next --message-id {self._letter}")
        if not self._letter:
            return Say("Sent; I will be woken.")
        letter, self._letter = self._letter, None
        poem = [line for line in request.news.splitlines() if line.startswith("Couplet ")]
        poem = add_couplet(poem, self._signature)
        if len(poem) == COUPLETS and self._signature == "One":
            return Say(f"The poem: {' / '.join(poem)}")
        return Run(f"agentpost reply {letter} <<'EOF'\n" + "\n".join(poem) + "\nEOF")


def add_couplet(poem, signature):
    return [*poem, f"Couplet {len(poem) + 1} by {signature}"][:COUPLETS]


def add_yourself(stage, host, label):
    if host == "codex":
        stage.daemon = stage.start_codex_daemon()
    stage.agentpost("install", host, "--trust")
    terminal = stage.start(host)
    assert "- agentpost:" in str(terminal.turn()[0].body), "The skill is not offered."
    join = f"agentpost join '{label}' --new"
    # Claude Code asks before a join. Codex runs it in its sandbox.
    terminal.approve(join) if host == "claude" else terminal.turn(Run(join))
    assert "TO-DO" not in terminal.model.hears("JOINED").news
    assert ".agentpost.toml" not in stage.run("git", "status", "--porcelain").stdout
    stage.becomes(label.lower().replace(" ", "-"), "idle")
    terminal.model.improvise = Poet(label.split()[-1])
    return terminal


def write_the_poem(one):
    one.model.will(Run("agentpost question 'Agent Two' 'A couplet, please.'"))
    one.enter("Ask Agent Two for a couplet, add your own, and go on until there are four.")
    one.shows("The poem: Couplet 1 by Two / Couplet 2 by One / Couplet 3 by Two / Couplet 4 by One")
    assert len(one.model.told(NOTICE)) == 2


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_across_vendors(stage, first, second):
    one = add_yourself(stage, first, "Agent One")
    two = add_yourself(stage, second, "Agent Two")
    write_the_poem(one)
    assert len(two.model.told(NOTICE)) == 2


def test_with_a_python_runtime(stage, host):
    one = add_yourself(stage, host, "Agent One")
    stage.agentpost("join", "Agent Two", "--new", "--cli", "python")

    def answer(notice):
        for envelope in notice:
            body = two.mailbox.read(envelope.message_id).body
            poem = [line for line in body.splitlines() if line.startswith("Couplet ")]
            two.channel.reply(envelope.message_id, "\n".join(add_couplet(poem, "Two")))

    with AgentRuntime("agent-two", root=stage.office, on_mail=answer) as two:
        write_the_poem(one)
