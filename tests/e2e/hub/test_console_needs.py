"""What needs the operator: the list, the tab's title, notifications, presence and the brake."""

from playwright.sync_api import expect

from agentpost import AgentChannel, PostOffice
from tests.e2e.hub.browsing import button, confirmed, every_page, press

# Headless Chromium shows no notification, so the tabs write down what they would show.
RECORD_NOTIFICATIONS = """
window.Notification = class {
  static permission = "granted";
  constructor(title, { body }) { localStorage.shown = `${localStorage.shown ?? ""}${title}: ${body}\\n`; }
};
"""


def stored(page, name, text):
    """Wait until the tabs' shared storage holds this text, and return all that is under the name."""
    while text not in (found := page.evaluate("name => localStorage[name] ?? ''", name)):
        page.wait_for_timeout(100)
    return found


def test_the_overview_leads_with_needs_you_and_the_title_counts_it(hub, crew, page):
    page.goto("/console/search")
    expect(page).to_have_title("Search · AgentPost")
    asked = crew[0].channel.question("operator", "Ship today?")
    expect(page).to_have_title("(1) Search · AgentPost")
    page.goto("/")
    expect(page.locator("main h2").first).to_have_text("Needs you 1")
    expect(page.locator("#needs .title")).to_have_text("Ship today?")
    AgentChannel("operator", root=hub.root).reply(asked.message_id, "Yes.")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    expect(page).to_have_title("Overview · AgentPost")


def test_an_overdue_question_is_listed_after_all_those_for_the_operator(crew, page):
    ann = crew[0].channel
    ann.question("bob", "Late?", deadline=0.001)
    expect(page.locator("#needs")).to_contain_text("overdue question")
    titles = [f"Question {number}?" for number in range(52)]
    for title in titles:
        ann.question("operator", title)
    page.reload()
    assert every_page(page, "#needs .title") == [*titles, "Late?"]
    page.goto("/console/questions")
    assert every_page(page, ".row .title") == [*titles, "Late?"]


def test_the_operator_is_present_while_the_console_is_open(hub, page):
    stored(page, "needs", "time")
    presence = hub.directory.presence("operator")
    assert (presence.is_live, presence.adapter) == (True, "console")


def test_a_double_click_pauses_and_does_not_resume(hub, crew, page):
    page.reload()
    button(page, "Pause everyone").dblclick()
    confirmed(page, "Paused everyone.")
    assert hub.directory.presence("bob").paused
    press(page, "Resume everyone")
    confirmed(page, "Resumed everyone.")
    page.goto("/console/agents/ann")
    press(page, "Pause ann")
    confirmed(page, "Paused ann.")
    assert [hub.directory.presence(name).paused for name in ("ann", "bob")] == [True, False]
    page.goto("/")
    press(page, "Resume ann")
    confirmed(page, "Resumed ann.")
    assert PostOffice(hub.root).needs_you() == ()


def test_a_new_item_that_stays_gives_one_notification_between_tabs(hub, crew, page):
    ann = crew[0].channel
    page.context.add_init_script(RECORD_NOTIFICATIONS)
    page.reload()
    other = page.context.new_page()
    other.goto("/console/inbox")
    stored(page, "needs", "time")
    first = ann.question("operator", "The private words.", subject="A private subject")
    stored(other, "shown", first.token)

    # The other tab takes over, with a clock that stands still while one item comes and goes.
    other.clock.set_fixed_time(now := other.evaluate("Date.now() / 1000"))
    page.close()
    brief = ann.question("operator", "Never mind.")
    stored(other, "needs", brief.token)
    ann.retract(brief.message_id)
    second = ann.question("operator", "More private words.")
    stored(other, "needs", second.token)
    other.clock.set_fixed_time(now + 10)
    assert stored(other, "shown", second.token).splitlines() == [
        f"AgentPost needs you: ann asks you question {each.token}" for each in (first, second)
    ]
