"""Who a session is, in the real hosts."""

from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import Gate


def test_codexs_sandbox_does_not_let_a_stray_session_become_another_agent(stage):
    stage.set_up("codex", "worker")
    stage.allow_git()
    stage.run("git", "commit", "--allow-empty", "-m", "Start")
    token = stage.send()
    stray = stage.codex(cwd=stage.add_worktree("stray"))

    first, refused, _, named = stray.turn(
        Run("agentpost join worker"), Run("agentpost join --new"), Run("agentpost whoami")
    )

    assert token not in first.news
    assert "worker lives in" in refused.news
    assert "stray\thost session" in named.news
    assert stray.model.told("You are stray")


def test_a_second_claude_stands_by_until_the_first_ends(stage):
    first = stage.arm("claude")
    second = stage.start("claude")
    token = stage.send(notify="silent")

    told, refused = second.turn(Run("agentpost next"))
    assert "so this one stands by" in told.news
    assert "identity_mismatch" in refused.news

    first.quit()
    assert "You are worker" in second.model.hears(token).news


def test_a_second_codex_stands_by_for_one_that_is_at_work(stage):
    first, gate = stage.arm("codex"), Gate(stage)
    first.model.will(gate.step, Say("Turn over."))
    first.enter("Work for long.")
    gate.reached()

    second = stage.start("codex")
    told, refused = second.turn(Run("agentpost next"))
    assert "so this one stands by" in told.news
    assert "identity_mismatch" in refused.news

    gate.open()
    first.shows("Turn over.")
    first.model.hears(token := stage.send())
    assert not second.model.told(token)


def test_an_idle_codex_keeps_its_mailbox_while_its_terminal_is_open(stage):
    first = stage.arm("codex")
    second = stage.start("codex")
    told, refused = second.turn(Run("agentpost next"))
    assert "so this one stands by" in told.news
    assert "identity_mismatch" in refused.news
    first.model.hears(token := stage.send())
    assert not second.model.told(token)
