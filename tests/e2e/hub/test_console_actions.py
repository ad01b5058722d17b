"""Each action reaches only what was on the screen, and is safe to repeat."""

import json

import pytest
from playwright.sync_api import expect

from agentpost import OfficeBoard
from tests.cli.hub.rig import PASSWORD, next_code
from tests.e2e.hub.browsing import button, confirmed, every_page, open_stale, press, refused, updates_bar
from tests.repositories import git


@pytest.fixture
def board(hub):
    return OfficeBoard(hub.root)


def handed_in(crew, title):
    ann, bob, _ = crew
    task = ann.board.claim(bob.board.open(title).id)
    return ann.board.finish(task.id, "awaiting_approval", "First try.")


def test_a_double_click_approves_only_the_chosen_task(crew, board, page):
    first, second = handed_in(crew, "First"), handed_in(crew, "Second")
    page.goto("/console/tasks")
    button(page.locator(f"#{first.id}"), "Approve").click()
    confirmed(page, "Approved “First”.")
    # The second task now lies under the pointer, where a slow double click ends.
    expect(page.locator(f"#{second.id} .primary:hover")).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    assert page.asked == ["Approve “First”, as ann handed it in?"]
    assert [task.title for task in board.tasks("done")] == ["First"]


def test_an_update_just_before_the_click_moves_no_other_task_under_it(crew, board, page):
    first, second, _ = (handed_in(crew, title) for title in ("First", "Second", "Third"))
    page.goto("/console/tasks")
    button(page.locator(f"#{second.id}"), "Approve").hover()
    board.approve(first.id)
    expect(updates_bar(page)).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    confirmed(page, "Approved “Second”.")
    assert [task.title for task in board.tasks("awaiting_approval")] == ["Third"]


def test_a_result_that_was_not_on_the_screen_is_not_approved(crew, board, page):
    task = handed_in(crew, "Work")
    page.goto(f"/console/tasks/{task.id}")
    board.request_changes(task.id, "Again.")
    crew[0].board.finish(task.id, "awaiting_approval", "Second try.")
    expect(updates_bar(page)).to_be_visible()
    expect(page.get_by_text("First try.")).to_be_visible()
    press(page, "Approve")
    refused(page, "it has changed")
    expect(page.get_by_text("Second try.")).to_be_visible()
    assert board.get(task.id).status == "awaiting_approval"
    press(page, "Approve")
    confirmed(page, "Approved “Work”.")


def test_a_task_shows_its_owner_prerequisites_and_commit_and_is_assigned_and_sent_back(
    hub, crew, board, page, tmp_path, monkeypatch
):
    ann, bob, _ = crew
    (checkout := tmp_path / "shop").mkdir()
    monkeypatch.chdir(checkout)
    git(checkout, "init", "-b", "basket")
    git(checkout, "commit", "--allow-empty", "-m", "Begin")
    earlier = handed_in(crew, "Lay the ground")
    task = bob.board.open("Build on it", after=earlier.id)
    page.goto(f"/console/tasks/{task.id}")
    facts = page.locator(".facts")
    expect(facts).to_contain_text("Lay the ground awaiting approval")
    page.get_by_label("Assign to").select_option("ann")
    press(page, "Assign")
    confirmed(page, "Assigned “Build on it” to ann.")

    board.approve(earlier.id)
    hub.directory.set_status("ann", "out of quota")
    done = ann.board.finish(ann.board.claim(task.id).id, "awaiting_approval", "Built.")
    page.reload()
    for text in (done.commit, "basket", "out of quota"):
        expect(facts).to_contain_text(text)
    page.get_by_label("What must ann change?").fill("Add a test.")
    button(page, "Send back").dblclick()
    confirmed(page, "Sent “Build on it” back to ann.")
    after = board.get(task.id)
    assert (after.status, after.reason, after.version) == ("claimed", "Add a test.", done.version + 1)


def test_unlock_frees_one_lock_and_claims_no_false_success(crew, board, page):
    ann, bob, _ = crew
    ann.board.lock("/srv/shop/db")
    ann.board.lock("/srv/shop")
    bob.board.lock("/srv/docs")
    before = {lock.path for lock in board.locks()}
    page.goto("/console/tasks")
    press(page.locator('[data-key="ann /srv/shop"]'), "Unlock")
    confirmed(page, "Freed ann's lock on /srv/shop.")
    assert {lock.path for lock in board.locks()} == before - {"/srv/shop"}

    open_stale(page, "/console/tasks")
    bob.board.unlock("/srv/docs")
    ann.board.lock("/srv/docs/api")
    press(page.locator('[data-key="bob /srv/docs"]'), "Unlock")
    refused(page, "/srv/docs")
    assert "/srv/docs/api" in {lock.path for lock in board.locks()}


def test_all_open_tasks_are_reached_by_paging(crew, page):
    titles = [crew[0].board.open(f"Task {number}").title for number in range(53)]
    page.goto("/console/tasks")
    assert every_page(page, "#open .title") == titles


def test_a_groups_name_opens_it_and_deleting_is_its_own_step(hub, page):
    names = [hub.directory.register(f"agent-{number}").name for number in range(14)]
    hub.directory.set_group("night-shift", names)
    page.goto("/console/agents")
    page.get_by_label("Group").fill("Night Shift")
    page.get_by_label("Group").press("Enter")
    expect(page.locator("#group .title")).to_have_text(names)
    expect(page.get_by_label("Members")).to_have_value(", ".join(names))

    page.get_by_label("Members").fill("agent-1")
    hub.directory.leave_group("night-shift", "agent-13")
    press(page, "Save group")
    refused(page, "which this form did not show")
    press(page, "Save group")
    confirmed(page, "Saved @night-shift: agent-1.")

    page.get_by_label("Members").fill("nobody")
    press(page, "Save group")
    refused(page, "nobody")
    expect(page.locator(".notice")).to_have_count(1)
    press(page, "Delete group")
    confirmed(page, "Deleted the group @night-shift.")
    assert hub.directory.groups() == {}
    page.reload()
    expect(page.locator(".notice")).to_be_hidden()


def test_a_form_that_is_sent_twice_signs_in_once(hub, visitor):
    authenticator = hub.enrol()
    visitor.goto("/login")
    visitor.get_by_label("Password").fill(PASSWORD)
    visitor.get_by_label("Authenticator code").fill(next_code(authenticator))
    # A second click makes the browser drop the response to the first, which has spent the code.
    fields = visitor.locator("form").evaluate("form => Object.fromEntries(new FormData(form))")
    assert hub.client().post("/login", data=fields).status_code == 303
    button(visitor, "Sign in").dblclick()
    expect(visitor.get_by_role("heading", name="Overview")).to_be_visible()
    assert len(json.loads((hub.root / "hub/sessions.json").read_text())) == 1
    assert hub.client().post("/login", data=fields | {"key": "another"}).status_code == 401


def test_a_double_click_issues_one_token_whose_label_may_hold_emoji(hub, page):
    label = "Team 👩\u200d💻"
    page.goto("/console/tokens")
    page.get_by_label("Label").fill(label)
    with page.expect_request(lambda request: request.method == "POST") as sent:
        button(page, "Issue token").dblclick()
    token = page.get_by_label("New token").input_value()
    assert token in page.request.fetch(sent.value).text()
    assert [grant.label for grant in hub.tokens.grants()] == [label]


def test_the_start_of_a_name_finds_the_agent(hub, page):
    hub.directory.register("alice")
    page.goto("/console/agents?q=ali")
    expect(page.locator(".tile .title")).to_have_text(["alice"])


def test_a_session_outlives_a_restart_on_another_port(hub, page):
    page.goto("about:blank")
    hub.stop()
    hub.port = 0
    hub.start()
    page.goto(hub.url)
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
