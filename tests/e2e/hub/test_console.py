"""The console in Chromium. Pictures of every page are left in pytest's temporary folder."""

import pytest
from playwright.sync_api import expect

from agentpost import AgentChannel, Mailbox, OfficeBoard, PostOffice, TaskBoard, token_of
from agentpost_cli.hub.access.tokens import Role
from tests.cli.hub.rig import PASSWORD, next_code
from tests.e2e.hub.browsing import confirmed, press

SECTIONS = ("inbox", "compose", "questions", "agents", "tasks", "graph", "search", "tokens", "onboarding")
PAGES = ["/", *(f"/console/{each}" for each in SECTIONS)]
MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>\"'>{{7+7}}"


def test_signing_in_with_a_password_and_out_again(hub, visitor):
    authenticator = hub.enrol()
    visitor.goto("/console/tasks")
    for password in ("not the right password", PASSWORD):
        visitor.get_by_label("Password").fill(password)
        visitor.get_by_label("Authenticator code").fill(next_code(authenticator))
        press(visitor, "Sign in")
        if password != PASSWORD:
            expect(visitor.get_by_role("alert")).to_contain_text("is wrong")
    expect(visitor.get_by_text("Nobody works here yet")).to_be_visible()
    for path in PAGES:
        assert visitor.goto(path).status == 200
    press(visitor, "Sign out")
    expect(visitor.get_by_label("Password")).to_be_visible()
    visitor.goto("/")
    expect(visitor).to_have_url(f"{hub.url}/login")


def test_the_operator_writes_reads_and_replies(hub, page):
    hub.directory.register("ann")
    hub.directory.register("bob")
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator("#mail")).to_contain_text("No mail yet")
    page.get_by_role("link", name="Compose").click()
    for label, text in {
        "To": "anne",
        "Cc": "bob",
        "Subject": "Status?",
        "Message": "Is it **done**?\nSay.",
    }.items():
        page.get_by_label(label, exact=label == "To").fill(text)
    page.get_by_label("Kind").first.select_option("question")
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'ann'")
    page.get_by_label("To", exact=True).fill("ann")
    press(page, "Send")
    expect(page.locator(".prose strong")).to_have_text("done")
    asked = Mailbox("ann", root=hub.root).claim_next()
    assert (asked.kind, asked.body, asked.cc) == ("question", "Is it **done**?\nSay.", ("bob",))

    AgentChannel("ann", root=hub.root).reply(asked.message_id, "Nearly.", to_all=True)
    expect(page.locator(".letter")).to_have_count(2)
    press(page, "Mark as read")
    confirmed(page, "Marked the letter from ann as read.")
    assert Mailbox("operator", root=hub.root).count() == 0
    page.get_by_text("Reply to ann").click()
    page.get_by_label("Reply to ann").fill("Thanks.")
    page.get_by_role("checkbox", name="Copy bob").check()
    press(page, "Send reply")
    confirmed(page, "Sent")
    assert Mailbox("ann", root=hub.root).claim_next().cc == ("bob",)


def test_deciding_on_tasks_and_locks(hub, question, page):
    board = OfficeBoard(hub.root)
    page.locator("#needs").get_by_text("Add an index").click()
    press(page, "Approve")
    confirmed(page, "Approved “Add an index")
    page.goto("/console/tasks")
    assert [task.approved_by for task in board.tasks("done")] == ["(operator)"]
    press(page.locator("#claimed"), "Reopen")
    confirmed(page, "back on the board")
    press(page.locator(".task", has_text="Retire the v1"), "Cancel")
    confirmed(page, "Cancelled “Retire the v1")
    press(page, "Unlock")
    confirmed(page, "Freed docs's lock")
    assert (len(board.tasks("open")), board.locks()) == (2, ())
    page.get_by_role("link", name="Show finished").click()
    expect(page.locator("#cancelled .task")).to_contain_text("Retire the v1")


def test_finding_searching_and_groups_consume_no_mail(hub, question, page):
    before = [each.unread for each in PostOffice(hub.root).overview().agents]
    page.goto("/console/agents")
    page.get_by_label("Group").fill("builders")
    page.get_by_label("Members").fill("backend, frontend")
    press(page, "Save group")
    confirmed(page, "Saved @builders")
    assert hub.directory.groups()["builders"] == ("backend", "frontend")
    page.get_by_label("Find agents").fill("database")
    press(page, "Find")
    expect(page.locator(".tile")).to_have_count(1)
    page.locator(".tile").click()
    page.locator(".tabs").get_by_text("Unread").click()
    expect(page.locator("#mail .row")).to_have_count(3)
    page.goto("/console/search")
    page.get_by_label("Search mail").fill("stalling")
    press(page, "Search")
    page.locator(".row").click()
    expect(page.locator(".prose td").first).to_have_text("Plain build")
    page.goto("/console/graph")
    expect(page.locator(".node")).to_have_count(7)
    assert [each.unread for each in PostOffice(hub.root).overview().agents] == before


def test_issuing_and_revoking_a_token(hub, question, page):
    page.goto("/console/tokens")
    page.get_by_label("Good for").select_option("agent")
    page.get_by_label("Agents", exact=True).fill("docs")
    page.get_by_label("Label").fill("Laptop")
    press(page, "Issue token")
    holder = hub.client(page.get_by_label("New token").input_value())
    assert holder.ok("GET", "/me")["agents"] == ["docs"]
    page.reload()
    assert holder.token not in page.content()
    press(page, "Revoke")
    confirmed(page, "Revoked the token “Laptop”")
    assert holder.refusal("GET", "/me") == (401, "invalid_token")


def test_the_overview_follows_the_office_across_a_restart(hub, question, page):
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    hub.kill()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    PostOffice(hub.root).configure(hop_limit=0)
    hub.start()
    expect(page.locator("#needs")).to_contain_text("backend was not told")
    AgentChannel("docs", root=hub.root).question("backend", "Well?", subject="A fresh question")
    expect(page.locator("#waiting")).to_contain_text("A fresh question")


def test_users_text_stays_text(hub, page):
    for name in ("ann", "operator"):
        hub.directory.register(name, summary=MARKUP, display_name=MARKUP, roles=[MARKUP])
    hub.directory.set_status("ann", MARKUP)
    body = f"{MARKUP}\n\n[link](javascript:alert(1)) ![picture](/health)\n\n```{MARKUP}\ncode\n```"
    sent = AgentChannel("ann", root=hub.root).question("operator", body, subject=MARKUP).token
    board = TaskBoard("ann", root=hub.root)
    task = board.claim(board.open(MARKUP, body, kind=MARKUP[:60], areas=f"/{MARKUP}").id).id
    board.finish(task, "awaiting_approval", body)
    hub.tokens.issue(Role.OBSERVER, label=MARKUP)
    shown = [
        "agents",
        "agents/ann",
        "inbox",
        f"letters/{sent}",
        "search?q=alert",
        "tasks",
        f"tasks/{task}",
        "tokens",
    ]
    for path in ["/", *(f"/console/{each}" for each in shown)]:
        page.goto(path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("title").get_attribute("data-plain") in page.title()
        expect(page.locator("main :is(img, script, [onerror], [href^=javascript])")).to_have_count(0)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("light", 375)])
def test_every_page_fits_its_window(question, page, scheme, width, tmp_path):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for path in [*PAGES, "/console/agents/backend", f"/console/letters/{token_of(question)}"]:
        assert page.goto(path).status == 200
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        page.screenshot(path=tmp_path / f"{scheme}-{width}{path.replace('/', '-')}.png")
