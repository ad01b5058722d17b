"""A user who only runs commands gets retention too."""

from agentpost import AgentChannel, Mailbox, PostOffice


def test_a_send_leaves_retention_to_another_process(cli, directory, eventually):
    Mailbox("bob").claim(AgentChannel("alice").message("bob", "Old news").message_id)
    office = PostOffice()
    office.configure(retention_days=1e-9)
    cli("message", "bob", "Fresh", "--from", "alice")
    assert eventually(lambda: office.retention().last_run).letters == 1
