"""Locks, finishes and reviews over HTTP refer to the agent's own worktree."""

from litestar.testing import TestClient

from agentpost import OfficeBoard
from agentpost_cli.hub.app import build_routes
from tests.cli.hub.rig import unserved_hub
from tests.repositories import board, commit, repository, worktree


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


def test_the_console_shows_an_approver_the_diff_earlier_reasons_and_relative_paths(root, directory, tmp_path):
    work = worktree(repository(tmp_path / "shop"), "parser")
    bob = board("bob", work)
    task = bob.claim(bob.open("Parse", areas=["src/api"], reviewer="operator").id)
    bob.finish(task.id)
    OfficeBoard().request_changes(task.id, "Commit it.")
    commit(work, "src/api/parser.py")
    finished = bob.finish(task.id)

    hub = unserved_hub(root)
    with TestClient(build_routes(hub), cookies={hub.cookie_name: hub.sessions.issue()}) as console:
        page, listing = console.get(f"/console/tasks/{task.id}").text, console.get("/console/tasks").text
    assert f"git diff {finished.base} {finished.commit}" in page
    assert "Commit it." in page
    assert ">src/api<" in page and ">src/api<" in listing
