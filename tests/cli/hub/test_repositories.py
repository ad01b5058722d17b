"""Locks, finishes and reviews over HTTP refer to the agent's own worktree."""

from tests.repositories import commit, repository, worktree


def test_an_agent_locks_finishes_and_asks_for_a_review(hub, ann, bob, tmp_path):
    main = repository(tmp_path / "shop")
    hub.directory.join_folder(ann.name, anns := worktree(main, "parser"))
    tip = commit(anns, "src/parser.py")

    [lock] = ann.post("/lock", json={"paths": [f"{anns}/src"], "this_checkout": True}).json()
    assert (lock["relative_path"], lock["checkout"]["worktree"]) == ("src", "parser")
    assert bob.post("/lock", json={"paths": [f"{main}/src"]}).status_code == 409
    ann.post("/unlock", json={})

    task = ann.post("/tasks", json={"title": "Parse"}).json()["id"]
    ann.post(f"/tasks/{task}/claim")
    done = ann.post(f"/tasks/{task}/finish", json={}).json()
    assert (done["branch"], done["commit"], done["uncommitted"]) == ("parser", tip, False)

    asked = ann.post("/review", json={"address": bob.name}).json()
    assert "A src/parser.py" in bob.get(f"/letters/{asked['message_id']}").json()["body"]
    assert ann.post("/review", json={"address": bob.name, "commit": "--all"}).status_code == 400
