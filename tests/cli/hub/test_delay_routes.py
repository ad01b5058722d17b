"""`delay` over HTTP."""


def test_a_delayed_letter_is_listed_apart_and_cannot_be_claimed(ann, bob):
    sent = ann.ok("POST", "/outbox", {"to": bob.name, "body": "Later.", "delay": "1h"})["message_id"]
    assert bob.ok("GET", "/inbox/count") == {"unread": 0}
    assert [each["message_id"] for each in bob.ok("GET", "/inbox", state="delayed")["envelopes"]] == [sent]
    refusal = bob.post(f"/letters/{sent[1:].partition('@')[0]}/claim")
    assert "delayed" in refusal.json()["error"]["message"]


def test_a_reminder_comes_on_the_event_stream(ann):
    with ann.events() as events:
        next(events)
        sent = ann.ok("POST", "/outbox", {"to": ann.name, "body": "Look.", "delay": 0.3})["message_id"]
        assert sent in str(next(events))
    assert ann.ok("GET", "/inbox/count") == {"unread": 1}


def test_a_delay_that_is_no_time_is_refused_and_nothing_is_sent(ann, bob):
    response = ann.post("/outbox", json={"to": bob.name, "body": "Later.", "delay": "soon"})
    assert response.status_code == 400
    assert "not a valid delay" in response.json()["error"]["message"]
    assert ann.ok("GET", "/inbox", state="sent")["total"] == 0
