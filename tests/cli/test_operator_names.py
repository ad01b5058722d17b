"""The names that the operator's commands take."""

from agentpost import AgentChannel


def test_the_log_takes_an_alias_of_the_operator(cli, directory):
    AgentChannel("alice").message("operator", "Hello.", subject="For the human")
    AgentChannel("alice").message("bob", "Hello.", subject="For Bob")
    listed = cli("log", "--agent", "human").stdout
    assert "For the human" in listed and "For Bob" not in listed
    assert "No agent is registered" in cli("log", "--agent", "nobody", status=1).stderr


def test_pausing_a_mistyped_name_suggests_the_right_one_and_no_new_agent(cli, directory):
    said = cli("pause", "alcie", status=1).stderr
    assert "alice" in said and "profile-register" not in said
