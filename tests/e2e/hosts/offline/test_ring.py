"""All six real hosts, in one office, pass a letter round. Each adds its name to the route."""

import re

from agentpost import Mailbox
from tests.e2e.hosts.rig.drivers import DRIVERS
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import Gate, first_id
from tests.e2e.hosts.rig.waiting import until

RING = ("claude", "codex", "opencode2", "pi", "copilot", "gemini")


def pass_it_on(name, successor):
    def forward(request):
        route = re.search(r"Route: ([\w ]+)\.", request.news)[1]
        return Run(f"agentpost message {successor} 'Route: {route} {name}.'")

    return lambda request: Run(f"agentpost next --message-id {first_id(request)}"), forward, Say("Passed on.")


def test_a_letter_goes_round_all_six_hosts(stage):
    drivers = {name: DRIVERS[name](stage) for name in RING}
    for name, driver in drivers.items():
        driver.prepare()
        stage.set_up(driver.name, name)
    terminals = {name: driver.start(agent=name) for name, driver in drivers.items()}
    for name in RING[:-1]:
        stage.becomes(name, "idle")

    # Gemini CLI cannot be woken, so it is at work when the letter comes, and takes it as that turn ends.
    gate = Gate(stage)
    terminals["gemini"].model.will(gate.step, Say("Work is over."))
    terminals["gemini"].enter("Work.")
    gate.reached()
    for name, successor in zip(RING, (*RING[1:], "sender"), strict=True):
        terminals[name].model.will(*pass_it_on(name, successor))

    stage.channel().message(RING[0], "Route: sender.")

    for name in RING[:-1]:
        terminals[name].shows("Passed on.")
    gate.open()
    letter = until(Mailbox("sender", root=stage.office).claim_next, terminals["gemini"].screen)
    assert (letter.sender, letter.body) == ("gemini", f"Route: sender {' '.join(RING)}.")
