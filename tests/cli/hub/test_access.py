"""Who gets in. The routes are taken from the application itself, so a new one is tried too."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentpost._store.system.privacy import access_of_others
from agentpost_cli.hub.access.gate import MAX_REQUEST_BYTES
from agentpost_cli.hub.access.tokens import Role
from agentpost_cli.hub.app import build_routes
from tests.cli.hub.rig import unserved_hub

OPEN_TO_ALL = {"/health", "/prompts/agent", "/schema/openapi.json", "/login", "/static/{file}"}


@pytest.fixture(scope="module")
def routes(hub):
    app = build_routes(unserved_hub(hub.root))
    found = [
        (method, route.path_format)
        for route in app.routes
        for method in sorted(set(route.methods) - {"OPTIONS"})
        if route.path_format not in OPEN_TO_ALL and not route.path.startswith("/schema")
    ]
    assert ("POST", "/agents/{name}/mcp") in found
    assert len(found) > 60
    return found


def is_console(path):
    return path in ("/", "/logout") or path.startswith("/console/")


def acts_as_an_agent(path):
    return "/agents/{name}/" in path and not path.startswith("/observe")


def statuses(client, routes, name="nobody", **options):
    def address(path):
        return re.sub(r"{\w+}", "1", path.replace("{name}", name))

    return {client.request(method, address(path), **options).status_code for method, path in routes}


def test_every_route_refuses_no_token_a_wrong_one_and_a_revoked_one(hub, routes, ann):
    revoked_observer, observer_token = hub.tokens.issue(Role.OBSERVER)
    for grant in (ann.grant, revoked_observer):
        hub.tokens.revoke(grant.id)
    for token in (None, "apt_guess", ann.token, observer_token):
        assert statuses(hub.client(token), routes, ann.name) == {401}


def test_another_agents_token_opens_nothing_but_the_shared_lists(hub, routes, ann, bob):
    sent, intruder = ann.write(bob), hub.client(ann.token)
    private = [
        each for each in routes if acts_as_an_agent(each[1]) or each[1].startswith(("/observe", "/metrics"))
    ]
    console = [each for each in routes if is_console(each[1])]
    assert statuses(intruder, private, bob.name) == statuses(intruder, private, bob.name.upper()) == {403}
    assert statuses(intruder, console, bob.name) == {401}
    assert {path for _, path in set(routes) - {*private, *console}} == {
        *("/call", "/me", "/agents", "/agents/{name}", "/groups", "/tasks", "/tasks/{task_id}", "/locks"),
        *("/activitystreams/agents/{name}", "/activitystreams/letters/{message_id}"),
        *("/files/{message_id}/{number}", "/uploads"),
    }
    assert intruder.refusal("POST", "/agents", {"name": bob.name, "summary": "Mine."}) == (403, "forbidden")
    assert bob.ok("POST", "/inbox/claim")["message_id"] == sent


def test_neither_an_observer_nor_the_console_acts_as_an_agent(hub, routes, bob):
    own = [each for each in routes if acts_as_an_agent(each[1])]
    observer = hub.holder_of(Role.OBSERVER)
    assert statuses(observer, own, bob.name) == {403}
    assert observer.refusal("POST", "/agents", {}) == (403, "forbidden")
    assert statuses(hub.console(), own, bob.name) == {401}


def test_an_unused_invitation_can_only_join(hub, routes):
    others = [each for each in routes if each not in [("POST", "/agents"), ("GET", "/me")]]
    assert statuses(hub.holder_of(Role.INVITATION), others) == {401, 403}


def test_an_invitation_makes_one_agent_however_often_it_is_used(hub):
    guest, before = hub.holder_of(Role.INVITATION), len(hub.directory.profiles())
    with ThreadPoolExecutor(6) as pool:
        names = set(pool.map(lambda _: guest.ok("POST", "/agents", {})["name"], range(6)))
    assert guest.ok("GET", "/me")["agents"] == list(names)
    assert len(hub.directory.profiles()) == before + 1
    assert guest.refusal("POST", "/agents", {"name": "a-second-one"}) == (403, "forbidden")


def test_an_invitation_cannot_take_a_name_that_is_or_was_somebodys(hub, ann, bob):
    ann.write(bob)
    for each in (ann, bob):
        hub.tokens.revoke(each.grant.id)
    hub.directory.remove(bob.name)
    guest = hub.holder_of(Role.INVITATION)
    for name in (ann.name, bob.name, "operator", "Not A Name"):
        assert guest.refusal("POST", "/agents", {"name": name}) == (400, "invalid_input")
    assert guest.ok("POST", "/agents", {"name": "chosen", "roles": ["tester"]})["roles"] == ["tester"]
    assert guest.ok("GET", "/agents/chosen/inbox/count") == {"unread": 0}


def test_no_label_or_group_catches_the_operators_mail(ann, bob):
    labels = dict.fromkeys(("roles", "projects", "handles"), ("operator",))
    bob.ok("PATCH", "/profile", {"display_name": "Operator", **labels})
    assert bob.refusal("PUT", "/groups/operator") == (400, "invalid_input")
    for address in ("operator", "Operator"):
        receipt = ann.ok("POST", "/outbox", {"to": address, "body": "For the human."})
        assert [each["recipient"] for each in receipt["deliveries"]] == ["operator"]


def test_open_pages_show_no_agent_and_every_response_has_the_policy(hub, ann):
    for path in ("/health", "/prompts/agent", "/schema/openapi.json", "/login", "/no-such-page"):
        response = hub.client().get(path)
        assert response.status_code == (404 if path == "/no-such-page" else 200)
        assert ann.name not in response.text
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "unsafe" not in response.headers["content-security-policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example"},
        {"Host": "x@localhost"},
        {"Host": "localhost:80$(x)"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_a_token(hub, ann, headers):
    assert ann.get("/inbox", headers=headers).status_code == 403
    assert ann.get("/inbox", headers={"Origin": hub.url}).status_code == 200


@pytest.mark.parametrize("path", ["/outbox", "/mcp"])
def test_an_oversized_request_is_refused_with_or_without_a_length(hub, ann, path):
    body = b" " * (MAX_REQUEST_BYTES + 1)
    for content in (body, iter([body])):
        assert (
            ann.post(path, content=content, headers={"Content-Type": "application/json"}).status_code == 413
        )


def test_every_form_needs_its_sessions_key(hub, routes):
    forms = [each for each in routes if is_console(each[1]) and each[0] == "POST"]
    console, other = hub.console(), hub.console()
    for data in ({}, {"csrf": other.csrf}, {"csrf": "é"}):
        assert statuses(console, forms, data=data) == {403}
    assert console.post("/console/tokens", data={"csrf": console.csrf, "role": "observer"}).status_code == 200


def test_a_link_works_once_and_a_session_ends_at_sign_out(hub):
    link, browser = hub.link.partition("=")[2], hub.client()
    assert browser.get(hub.link).status_code == 200
    cookie = browser.post("/login", data={"link": link}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert hub.client().post("/login", data={"link": link}).status_code == 401

    console, copy = hub.console(), hub.client()
    copy.cookies.update(console.cookies)
    assert copy.get("/observe/overview").status_code == 200
    console.post("/logout", data={"csrf": console.csrf})
    assert copy.get("/observe/overview").status_code == 401


def test_secrets_are_stored_hashed_and_owner_only(hub, ann):
    secrets = [ann.token, hub.new_link(), *hub.console().cookies.values()]
    folder = hub.root / "hub"
    assert not access_of_others(str(folder))
    for file in folder.iterdir():
        assert not access_of_others(str(file))
        assert not any(secret in file.read_text() for secret in secrets)


def test_a_token_cannot_bring_back_an_agent_that_was_removed(hub, ann):
    hub.directory.remove(ann.name)
    assert hub.client(ann.token).refusal("POST", "/agents", {}) == (401, "invalid_token")
    assert ann.refusal("PATCH", "/profile", {}) == (401, "invalid_token")
    call = {"name": "update_profile", "arguments": {"name": ann.name, "summary": "Back."}}
    response = ann.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert "invalid_token" in response.text
    assert ann.name not in [each.name for each in hub.directory.profiles()]


@pytest.mark.parametrize(
    ("content", "cause"), [("", "has no body"), ("[" * 100_000, "nested too deeply")], ids=["empty", "deep"]
)
def test_a_request_that_cannot_be_read_is_told_why(ann, content, cause):
    response = ann.post("/outbox", content=content)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]
    assert ann.post("/mcp", content=content, headers={"Content-Type": "application/json"}).status_code == 400
