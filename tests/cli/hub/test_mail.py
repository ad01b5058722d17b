"""Mail, the directory and the board, as a remote agent uses them."""

import json

import pytest

from agentpost import MAX_BODY_BYTES, AgentChannel, Mailbox, token_of
from agentpost.operations import operations_of
from agentpost_cli.hub.access.tokens import Role
from agentpost_cli.hub.api.operations import OWNERS
from tests.cli.hub.rig import ids_in


def test_a_letter_reaches_a_local_agent_unchanged_and_verified(hub, ann, bob):
    body = "# Hé\r\n\n  <b>\0 \U0001f4ee "
    sent = ann.write(bob, body, subject="Plan", metadata={"run": "7"})
    letter = Mailbox(bob.name, root=hub.root).read(sent)
    assert (letter.body, letter.sender, letter.verified) == (body, ann.name, "token")
    assert letter.metadata == {"run": "7"}


def test_reading_comes_in_tiers_and_only_a_claim_consumes(ann, bob):
    first, second = ann.write(bob, "One."), ann.write(bob, "Two.")
    page = bob.ok("GET", "/inbox", limit=1)
    assert (ids_in(page), page["total"]) == ([first], 2)
    assert "body" not in page["envelopes"][0]
    assert ids_in(bob.ok("GET", "/inbox", since=page["cursor"])) == [second]
    assert bob.ok("GET", f"/letters/{first}")["body"] == "One."
    assert bob.ok("GET", "/inbox/count") == {"unread": 2}

    assert bob.ok("POST", f"/letters/{token_of(first)}/claim")["state"] == "read"
    assert bob.refusal("POST", f"/letters/{first}/claim") == (409, "already_claimed")
    assert bob.ok("POST", "/inbox/claim")["message_id"] == second
    assert bob.ok("POST", "/inbox/claim") is None
    bob.ok("POST", f"/letters/{first}/release")
    assert ids_in(bob.ok("GET", "/inbox")) == [first]
    assert ids_in(ann.ok("GET", "/inbox", state="sent")) == [first, second]


def test_a_question_is_answered_copied_traced_and_found(ann, bob, cat):
    asked = ann.write(bob, "Is the zeppelin safe?", kind="question")
    assert ann.ok("POST", f"/letters/{asked}/wait", timeout="0.01s")["pending"] == [bob.name]
    assert ann.ok("GET", "/brief")["awaited"][0]["message_id"] == asked
    answer = bob.ok("POST", "/outbox", {"inReplyTo": asked, "to": ann.name, "cc": [cat.name], "body": "Yes."})

    assert ann.ok("GET", f"/letters/{asked}/panel")["complete"]
    assert ann.ok("GET", "/inbox/count") == {"unread": 1}
    assert ann.ok("POST", f"/letters/{asked}/wait")["answers"][bob.name]["body"] == "Yes."
    assert ann.ok("GET", "/inbox/count") == bob.ok("GET", "/inbox/count") == {"unread": 0}
    assert ann.ok("GET", f"/letters/{asked}/trace")["recipients"][0]["state"] == "answered"
    assert [each["kind"] for each in ann.ok("GET", f"/letters/{asked}/thread")] == ["question", "answer"]
    assert [each["letters"] for each in ann.ok("GET", "/threads")] == [2]
    assert ann.ok("GET", "/search", q="zeppelins")["hits"][0]["message_id"] == asked

    copied = cat.ok("GET", f"/letters/{answer['message_id']}/thread")
    assert [(each["body"], each["cc"]) for each in copied] == [("Yes.", [cat.name])]
    assert cat.ok("GET", "/search", q="zeppelin")["total"] == 0
    assert cat.refusal("GET", f"/letters/{asked}") == (404, "not_found")


def test_the_schema_lists_exactly_the_fields_that_a_letter_has(hub, ann, bob):
    described = hub.client().ok("GET", "/schema/openapi.json")["components"]["schemas"]["Letter"]
    assert bob.ok("GET", f"/letters/{ann.write(bob)}").keys() == described["properties"].keys()


def test_a_repeated_key_sends_once_and_a_letter_can_be_retracted(ann, bob):
    sent = ann.write(bob, key="once")
    assert ann.write(bob, key="once") == sent
    assert ann.ok("POST", f"/letters/{sent}/retract")["recipients"][0]["state"] == "retracted"
    assert bob.ok("GET", "/inbox/count") == {"unread": 0}


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"to": "nobody-at-all"}, (422, "unknown_recipient")),
        ({"to": None}, (400, "invalid_input")),
        ({"body": " "}, (400, "invalid_input")),
        ({"body": 7}, (400, "invalid_input")),
        ({"body": "x" * (MAX_BODY_BYTES + 1)}, (413, "too_large")),
        ({"body": "apt_" + "aB3x" * 10 + "Zq9"}, (422, "secret_detected")),
        ({"quorum": 1}, (400, "invalid_input")),
        ({"kind": "error"}, (400, "invalid_input")),
        ({"inReplyTo": "MISSING"}, (404, "not_found")),
        ({"in_reply_to": "MISSING"}, (404, "not_found")),
        ({"in_reply_to": "ONE", "inReplyTo": "OTHER"}, (400, "invalid_input")),
        ({"attachments": ["."]}, (400, "invalid_input")),
        ({"sender": "somebody-else"}, (400, "invalid_input")),
    ],
)
def test_a_refused_send_keeps_the_librarys_code_and_stores_nothing(ann, bob, fields, refusal):
    assert ann.refusal("POST", "/outbox", {"to": bob.name, "body": "Hello.", **fields}) == refusal
    assert bob.ok("GET", "/inbox/count") == {"unread": 0}


def test_the_largest_body_fits_however_json_spells_it(ann, bob):
    body = "\x01" * MAX_BODY_BYTES
    assert bob.ok("GET", f"/letters/{ann.write(bob, body)}")["body"] == body


@pytest.mark.parametrize("path", ["/outbox", "/mcp"])
def test_a_bom_before_the_json_is_ignored_and_utf_16_is_named(ann, bob, path):
    letter = {"to": bob.name, "body": "One\ufeffinside."}
    call = {"name": "send_message", "arguments": letter}
    request = (
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call} if path == "/mcp" else letter
    )
    text, headers = json.dumps(request, ensure_ascii=False), {"Content-Type": "application/json"}
    assert ann.post(path, content=text.encode("utf-8-sig"), headers=headers).is_success
    assert bob.ok("POST", "/inbox/claim")["body"] == letter["body"]
    refusal = ann.post(path, content=text.encode("utf-16"), headers=headers)
    assert refusal.status_code == 400
    assert "UTF-16" in refusal.json()["error"]["message"]


def test_groups_profiles_and_status(hub, ann, bob):
    group, office = f"team-{ann.name}", hub.client(ann.token)
    ann.ok("PUT", f"/groups/{group}")
    assert ann.refusal("POST", "/outbox", {"to": group, "body": "Anyone?"}) == (422, "delivers_to_nobody")
    assert bob.ok("PUT", f"/groups/{group}") in office.ok("GET", "/groups")
    assert ann.ok("GET", "/resolve", address=f"@{group}") == [bob.name]
    assert bob.ok("DELETE", f"/groups/{group}")["members"] == [ann.name]

    bob.ok("PATCH", "/profile", {"specialties": ["harpsichords"]})
    bob.ok("PUT", "/status", {"note": "out of quota"})
    assert [each["name"] for each in office.ok("GET", "/agents", q="harpsichord")] == [bob.name]
    assert office.ok("GET", f"/agents/{bob.name}")["presence"]["note"] == "out of quota"
    assert bob.refusal("PATCH", "/profile", {"project_roots": ["/"]}) == (400, "invalid_input")


def test_tasks_and_locks(hub, ann, bob):
    office = hub.client(ann.token)
    task = ann.ok("POST", "/tasks", {"title": "Tune it", "areas": ["engine"]})["id"]
    assert bob.ok("POST", f"/tasks/{task}/claim")["owner"] == bob.name
    assert [each["path"] for each in office.ok("GET", "/locks", owner=bob.name)] == [
        str(hub.folder / "engine")
    ]
    assert ann.refusal("POST", "/lock", {"paths": ["engine/valve.py"]}) == (409, "area_locked")
    bob.ok("POST", f"/tasks/{task}/finish", {"status": "awaiting_approval", "result": "Tuned."})
    assert task in [each["id"] for each in office.ok("GET", "/tasks")]
    assert bob.refusal("POST", f"/tasks/{task}/approve") == (409, "task_not_finishable")
    assert bob.refusal("POST", f"/tasks/{task}/get") == (404, "not_found")
    ann.ok("POST", f"/tasks/{task}/approve")
    assert office.ok("GET", f"/tasks/{task}")["status"] == "done"
    assert ann.ok("POST", "/lock", {"paths": ["engine"]}) == ann.ok("POST", "/unlock", {})


def test_an_observer_sees_everything_and_consumes_nothing(hub, ann, bob):
    asked, observer = ann.write(bob, "Any quinces?", kind="question"), hub.holder_of(Role.OBSERVER)
    assert asked in [each["message_id"] for each in observer.ok("GET", "/observe/overview")["recent"]]
    assert ids_in(observer.ok("GET", f"/observe/agents/{bob.name}/mail")) == [asked]
    assert observer.ok("GET", f"/observe/agents/{bob.name}/threads")[0]["unread"] == 1
    letter = observer.ok("GET", f"/observe/letters/{asked}")
    assert [each["body"] for each in observer.ok("GET", f"/observe/letters/{asked}/thread")] == [
        letter["body"]
    ]
    assert observer.ok("GET", f"/observe/letters/{asked}/trace")["recipients"][0]["state"] == "queued"
    assert observer.ok("GET", "/observe/search", q="quince")["total"] == 1
    assert observer.ok("GET", "/observe/retention")["days"] == 0
    assert ids_in(bob.ok("GET", "/inbox")) == [asked]


def test_activitystreams_ids_lead_to_their_objects(hub, ann, bob, cat):
    first = ann.write(bob, "*One*")
    for body in ("Two", "Three"):
        bob.ok("POST", "/outbox", {"inReplyTo": first, "body": body})
    reader = hub.client(ann.token)
    response = reader.get(f"/activitystreams/agents/{ann.name}")
    assert response.headers["content-type"] == "application/activity+json"
    actor = response.json()
    assert (actor["@context"], actor["id"]) == ("https://www.w3.org/ns/activitystreams", str(response.url))

    page = reader.ok("GET", actor["inbox"], limit=1)
    assert len(reader.get(page["next"]).json()["orderedItems"]) == 1
    reply = reader.ok("GET", page["orderedItems"][0]["id"])
    assert (reply["type"], reply["content"], reply["to"]) == ("Note", "Two", [actor["id"]])
    assert reader.ok("GET", reply["inReplyTo"])["attributedTo"] == actor["id"]
    assert [each["id"] for each in reader.ok("GET", actor["outbox"])["orderedItems"]] == [reply["context"]]
    assert cat.refusal("GET", reply["id"]) == (404, "not_found")


def test_a_file_is_never_served_by_its_path(hub, ann, bob, tmp_path):
    (attached := tmp_path / "private.txt").write_text("for local eyes")
    sent = AgentChannel(ann.name, root=hub.root).message(bob.name, "See this.", attachments=attached)
    console = hub.console()
    for page in (bob.get(f"/letters/{sent.token}"), console.get(f"/console/letters/{sent.token}")):
        assert str(attached) in page.text.replace("\\\\", "\\")  # JSON doubles a backslash.
        assert "for local eyes" not in page.text
    for path in (
        str(attached),
        f"/static{attached}",
        "/static/..%2Ftemplates%2Fframe.html",
        "/static/%2E%2E",
    ):
        assert console.get(path).status_code == 404


def test_every_declared_route_is_served(hub):
    paths = hub.client().ok("GET", "/schema/openapi.json")["paths"]
    served = {each["operationId"] for path in paths.values() for each in path.values()}
    declared = {each.route.partition(":")[0] for owner in OWNERS for each in operations_of(owner).values()}
    assert declared - {""} <= served


def test_a_letter_is_rung_again_and_a_question_asked(ann, bob):
    sent = ann.write(bob)
    rung = ann.ok("POST", f"/letters/{sent}/notify", {"address": bob.name})
    assert rung["message_id"] == sent
    panel = ann.ok("POST", "/ask", {"address": bob.name, "body": "Ready?", "timeout": "0.01s"})
    assert panel["pending"] == [bob.name]
