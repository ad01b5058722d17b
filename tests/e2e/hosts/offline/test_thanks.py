"""Two real hosts whose models thank each other for every letter."""

from tests.e2e.hosts.offline.test_couplets import add_yourself
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import NOTICE, first_id
from tests.e2e.hosts.rig.waiting import until


def thank(request):
    if NOTICE in request.news:
        return Run(f"agentpost reply {first_id(request)} Thanks!")
    return Say("I was told that the wake is held." if "wake held" in request.news else "Thanked.")


def test_thanks_end_within_25_requests_and_the_sender_is_told(stage):
    one, two = add_yourself(stage, "claude", "Agent One"), add_yourself(stage, "codex", "Agent Two")
    models = one.model, two.model
    before = sum(len(model.requests) for model in models)
    one.model.improvise = two.model.improvise = thank

    one.model.will(Run("agentpost message 'Agent Two' Thanks!"))
    one.enter("Thank Agent Two.")

    until(lambda: one.model.told("wake held"))
    stage.becomes("agent-one", "idle")
    assert sum(len(model.requests) for model in models) - before <= 25
    assert stage.mailbox("agent-two").list()[-1].chatter == 12
