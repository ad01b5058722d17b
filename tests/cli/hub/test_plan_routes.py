"""A plan and its review over HTTP."""


def test_a_task_is_edited_declined_assigned_sent_back_and_approved(hub, ann, bob):
    task = ann.ok("POST", "/tasks", {"title": "Tune it", "reviewer": ann.name, "assignee": bob.name})["id"]
    path = f"/tasks/{task}"
    assert ann.ok("POST", f"{path}/edit", {"body": "Gently.", "after": []})["body"] == "Gently."
    assert bob.ok("POST", f"{path}/decline", {"reason": "Busy."})["assignee"] is None
    ann.ok("POST", f"{path}/assign", {"agent": bob.name})
    listed = hub.client(ann.token).ok("GET", "/tasks", ready=True, agent=bob.name)
    assert [each["id"] for each in listed] == [task]
    bob.ok("POST", f"{path}/claim")
    seen = bob.ok("POST", f"{path}/finish", {})["version"]
    assert ann.ok("POST", f"{path}/changes", {"reason": "More."}, version=seen)["status"] == "claimed"
    newest = bob.ok("POST", f"{path}/finish", {})["version"]
    assert ann.refusal("POST", f"{path}/approve", version=seen) == (409, "task_not_finishable")
    assert ann.ok("POST", f"{path}/approve", version=newest)["status"] == "done"
