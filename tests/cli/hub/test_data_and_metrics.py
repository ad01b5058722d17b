"""Data and progress over HTTP, and the metrics."""

from prometheus_client.parser import text_string_to_metric_families

from agentpost_cli.hub.access.tokens import Role


def test_data_and_progress_cross_http(hub, ann, bob):
    data = {"city": "<b>Oslo</b>", "days": [1, None]}
    asked = ann.ok("POST", "/outbox", {"to": bob.name, "kind": "question", "data": data})["message_id"]
    token = asked[1:].partition("@")[0]
    assert bob.ok("GET", f"/letters/{token}")["data"] == data
    bob.ok("POST", "/outbox", {"in_reply_to": asked, "body": "Fetched.", "progress": True})
    panel = ann.ok("GET", f"/letters/{token}/panel")
    assert (panel["pending"], panel["progress"][bob.name]["body"]) == ([bob.name], "Fetched.")
    assert "&lt;b&gt;Oslo" in hub.console().get(f"/console/letters/{token}").text


def test_metrics_need_an_observer_and_show_the_backlog(hub, ann, bob):
    ann.write(bob)
    assert hub.client().get("/metrics").status_code == 401
    assert hub.client(ann.token).get("/metrics").status_code == 403
    families = text_string_to_metric_families(hub.holder_of(Role.OBSERVER).get("/metrics").text)
    (unread,) = (each for each in families if each.name == "agentpost_unread_letters")
    assert {each.labels["agent"]: each.value for each in unread.samples}[bob.name] == 1
