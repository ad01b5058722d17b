"""A letter from the web console wakes a real host, and the answer shows in the console."""

from tests.cli.hub.rig import RunningHub
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import NOTICE, first_id


def test_a_question_from_the_console_wakes_the_agent(stage, host, tmp_path):
    terminal = stage.arm(host)
    terminal.model.will(lambda request: Run(f"agentpost reply {first_id(request)} Indeed"), Say("Answered."))
    with RunningHub(tmp_path, root=stage.office) as hub:
        console = hub.console()
        form = {"csrf": console.csrf, "to": "worker", "kind": "question", "body": "Are you there?"}
        thread = console.post("/console/compose", data=form).headers["location"]
        terminal.shows("Answered.")
        assert "operator" in terminal.model.hears(NOTICE).news
        assert "<p>Indeed</p>" in console.get(thread).text
