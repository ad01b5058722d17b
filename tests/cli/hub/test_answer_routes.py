"""The hub's views of a question count the latest response that stands."""


def test_a_retracted_answer_reopens_the_question_and_the_latest_one_counts(ann, bob):
    asked = ann.write(bob, "Ship it?", kind="question")

    def answer(body):
        return bob.ok("POST", "/outbox", {"inReplyTo": asked, "body": body})["message_id"]

    yes = answer("YES")
    assert ann.ok("GET", "/brief")["awaited"] == bob.ok("GET", "/brief")["owed"] == []
    bob.ok("POST", f"/letters/{yes}/retract")
    assert ann.ok("GET", f"/letters/{asked}/panel")["pending"] == [bob.name]
    assert ann.ok("GET", f"/letters/{asked}/trace")["recipients"][0]["state"] == "claimed"
    assert ann.ok("GET", "/brief")["awaited"][0]["message_id"] == asked
    assert bob.ok("GET", "/brief")["owed"][0]["message_id"] == asked
    answer("MAYBE")
    answer("NO")
    assert ann.ok("POST", f"/letters/{asked}/wait")["answers"][bob.name]["body"] == "NO"
