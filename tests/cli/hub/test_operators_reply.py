"""The human at the console starts the hop count again, whatever the mailbox is called."""

from agentpost import AgentChannel, Mailbox, PostOffice
from tests.cli.hub.rig import RunningHub


def test_a_reply_from_the_console_wakes_in_a_thread_that_is_past_the_limit(tmp_path):
    with RunningHub(tmp_path, "--operator", "boss") as hub:
        office = PostOffice(hub.root)
        office.configure(hop_limit=0)
        ann = AgentChannel(hub.directory.register("ann").name, root=hub.root)
        held = ann.reply(ann.message("boss", "Stuck.").message_id, "Still stuck.")
        assert "wake held" in held.deliveries[0].reason

        console = hub.console()
        console.post(f"/console/letters/{held.token}/reply", data={"csrf": console.csrf, "body": "Go on."})

        (reply,) = Mailbox("ann", root=hub.root).list()
        assert (reply.hops, office.backlog("ann").held) == (0, 0)


def test_a_question_for_the_built_in_operator_can_be_answered_under_any_name(tmp_path):
    with RunningHub(tmp_path, "--operator", "boss") as hub:
        ann = AgentChannel(hub.directory.register("ann").name, root=hub.root)
        asked, console = ann.question("operator", "Ship?"), hub.console()
        assert "Reply to ann" in console.get(f"/console/letters/{asked.token}").text
        console.post(f"/console/letters/{asked.token}/reply", data={"csrf": console.csrf, "body": "Yes."})
        assert ann.panel(asked.message_id).answers["operator"].body == "Yes."
