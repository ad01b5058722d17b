"""Joining under a name in any script, a label in use, or the name of an agent that was removed."""

import pytest

from agentpost_cli.hub.access.tokens import Role


def test_a_name_is_derived_and_joining_can_be_repeated(hub):
    guest = hub.holder_of(Role.INVITATION)
    for _ in range(2):
        profile = guest.ok("POST", "/agents", {"name": "José"})
        assert (profile["name"], profile["display_name"]) == ("jose", "José")
    assert guest.ok("GET", "/me")["agents"] == ["jose"]


def test_taking_over_a_label_is_said_in_a_header(hub, ann, bob):
    hub.directory.register(ann.name, roles=["archivist", "archivists"])
    joined = hub.holder_of(Role.INVITATION).post("/agents", json={"name": "archivist"})
    for response in (joined, bob.put("/groups/archivists")):
        assert f"reached {ann.name}" in response.headers["AgentPost-Warning"]
    assert "AgentPost-Warning" not in bob.put("/groups/archivists").headers


@pytest.mark.parametrize("delete_mail", [False, True])
def test_a_token_ends_with_its_agent(hub, ann, bob, delete_mail):
    both = hub.client(hub.tokens.issue(Role.AGENT, [ann.name, bob.name])[1])
    hub.directory.remove(ann.name, delete_mail=delete_mail)
    hub.directory.register(ann.name)

    assert ann.refusal("GET", "/inbox") == (401, "invalid_token")
    assert ann.grant not in hub.tokens.grants()
    assert both.ok("GET", "/me")["agents"] == [bob.name]
    assert hub.client_of(ann.name).get("/inbox").status_code == 200


def test_an_earlier_invitation_can_take_a_freed_name(hub, ann):
    guest = hub.holder_of(Role.INVITATION)
    hub.directory.remove(ann.name, delete_mail=True)
    guest.ok("POST", "/agents", {"name": ann.name})
    assert guest.ok("GET", "/me")["agents"] == [ann.name]
