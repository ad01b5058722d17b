"""The console as a mail client: replies, drafts, long threads, paging and other offices."""

import pytest
from playwright.sync_api import expect

from agentpost import AgentChannel, Mailbox
from tests.e2e.hub.browsing import button, confirmed, every_page, open_stale, press, refused, updates_bar
from tests.library.offices import Office


def letter(page, sent):
    return page.locator(f'[id="{sent.token}"]')


def draft(page, sent, text):
    page.wait_for_load_state()
    letter(page, sent).locator("summary").click()
    letter(page, sent).locator("textarea").fill(text)
    page.mouse.move(0, 0)
    return letter(page, sent)


def bodies(client):
    return [client.mailbox.read(each.message_id).body for each in client.mailbox.list()]


def test_each_answer_to_a_group_question_has_its_own_reply(hub, crew, page):
    asked = AgentChannel("operator", root=hub.root).question("ann,bob,cy", "Ready?")
    answers = [each.channel.reply(asked.message_id, "Yes.") for each in crew]
    page.goto(f"/console/letters/{answers[0].token}")
    replies = ["Follow up to ann, bob, cy", "Reply to ann", "Reply to bob", "Reply to cy"]
    expect(page.locator("summary")).to_have_text(replies)
    other = draft(page, answers[2], "Not yet sent.")
    button(draft(page, answers[0], "You first."), "Send reply").dblclick()
    confirmed(page, "Sent to ann.")
    assert list(map(bodies, crew)) == [["You first."], [], []]
    expect(other.locator("textarea")).to_have_value("Not yet sent.")
    page.reload()
    expect(other.locator("textarea")).to_have_value("Not yet sent.")
    expect(letter(page, answers[0]).locator("textarea")).to_have_value("")


def test_a_question_can_be_answered_after_a_postscript_and_a_colleagues_reply(crew, page):
    ann, bob, _ = crew
    asked = ann.channel.question("operator", "Ship?", cc="bob")
    ann.channel.reply(asked.message_id, "PS: today.")
    bob.channel.reply(asked.message_id, "I would.", to_all=True)
    page.goto(f"/console/letters/{asked.token}")
    press(draft(page, asked, "Yes."), "Send reply")
    confirmed(page, "Sent to ann.")
    assert ann.channel.panel(asked.message_id).answers["operator"].body == "Yes."


@pytest.mark.parametrize("was_read", [False, True])
def test_an_answer_to_a_replaced_question_is_refused_and_kept(hub, crew, page, was_read):
    ann = crew[0]
    asked = ann.channel.question("operator", "Delete the test database?")
    if was_read:
        Mailbox("operator", root=hub.root).claim(asked.message_id)
    open_stale(page, f"/console/letters/{asked.token}")
    old = draft(page, asked, "Yes")
    new = ann.channel.question("operator", "Delete the live database?", replaces=asked.message_id)
    press(old, "Send reply")
    refused(page, "your reply was not sent")
    expect(old.locator("textarea")).to_have_value("Yes")
    expect(letter(page, new)).to_contain_text("Delete the live database?")
    assert bodies(ann) == []


def test_a_reply_whose_response_was_lost_goes_once_even_after_a_reload(crew, page):
    sent = crew[0].channel.message("operator", "Hello.")
    page.goto(f"/console/letters/{sent.token}")
    page.route("**/reply", lambda route: (route.fetch(), route.abort()), times=1)
    press(draft(page, sent, "Hello too."), "Send reply")
    refused(page, "safe to try again")
    page.reload()
    press(letter(page, sent), "Send reply")
    confirmed(page, "Sent to ann.")
    assert bodies(crew[0]) == ["Hello too."]


def test_updates_go_on_around_a_selection_a_draft_and_a_scrolled_block(crew, page):
    ann = crew[0]
    sent = ann.channel.message("operator", f"Choose me.\n\n```\n{'wide ' * 200}\n```")
    page.goto(f"/console/letters/{sent.token}")
    field = draft(page, sent, "Half a tho").locator("textarea")
    page.locator("pre").evaluate("block => block.scrollLeft = 300")
    ann.channel.reply(sent.message_id, "Second.")
    expect(page.locator(".letter")).to_have_count(2)
    expect(field).to_be_focused()
    page.locator(".prose p").first.select_text()
    ann.channel.reply(sent.message_id, "Third.")
    expect(page.locator(".letter")).to_have_count(3)
    assert page.evaluate("getSelection().toString()") == "Choose me."
    assert page.locator("pre").evaluate("block => block.scrollLeft") == 300
    expect(field).to_have_value("Half a tho")


def test_a_row_under_the_pointer_stays_and_one_with_the_focus_keeps_it(crew, page):
    send = crew[0].channel.message
    send("operator", "First.")
    page.goto("/console/inbox")
    rows = page.locator("#mail .row")
    rows.hover()
    send("operator", "Second.")
    expect(updates_bar(page)).to_be_visible()
    expect(rows).to_contain_text(["First."])
    updates_bar(page).press("Enter")
    expect(rows).to_contain_text(["Second.", "First."])
    page.mouse.move(0, 0)
    rows.last.focus()
    send("operator", "Third.")
    expect(rows).to_have_count(3)
    expect(rows.last).to_be_focused()


def test_a_long_thread_opens_at_the_first_unread_and_reads_through(hub, crew, page):
    channel, mailbox = crew[0].channel, Mailbox("operator", root=hub.root)
    sent = [channel.message("operator", "Turn 0")]
    sent += [channel.reply(sent[0].message_id, f"Turn {number}") for number in range(1, 150)]
    for each in sent[:120]:
        mailbox.claim(each.message_id)
    page.goto("/console/inbox")
    page.locator("#mail .row").click()
    expect(letter(page, sent[120])).to_be_in_viewport()
    press(draft(page, sent[130], "Here."), "Send reply")
    confirmed(page, "Sent to ann.")
    expect(letter(page, sent[130])).to_be_in_viewport()
    press(page, "Mark these 29 letters as read")
    confirmed(page, "Marked 29 letters")
    assert mailbox.count() == 0

    page.get_by_role("link", name="Earlier").first.click()
    expect(page.locator(".prose")).to_have_text([f"Turn {number}" for number in range(100)])
    page.get_by_role("link", name="Later").click()
    expect(page.locator(".prose")).to_have_text([*(f"Turn {number}" for number in range(100, 150)), "Here."])


def test_a_new_subject_is_shown_and_a_first_line_stands_for_none(crew, page):
    first = crew[0].channel.message("operator", "\nThe build is red.\nSince noon.")
    crew[0].channel.message("operator", "Fixed.", subject="Green again", replaces=first.message_id)
    page.goto("/console/inbox")
    expect(page.locator("#mail .title")).to_have_text("The build is red.")
    page.locator("#mail .row").click()
    expect(page.get_by_role("heading", name="Green again")).to_be_visible()


def test_all_threads_hits_and_questions_are_reached_by_paging(crew, page):
    ann = crew[0].channel
    asked = [f"Stalls {number}?" for number in range(55)]
    for text in asked:
        ann.question("bob", text)
    ann.question("operator", "Stalls for you?")
    everything = sorted([*asked, "Stalls for you?"])
    page.goto("/console/questions")
    assert every_page(page, ".row .title") == ["Stalls for you?", *asked]
    page.goto("/console/agents/ann")
    assert sorted(every_page(page, ".row .title")) == everything
    page.goto("/console/agents/bob?view=unread")
    assert every_page(page, ".row .title") == asked
    page.goto("/console/search?q=stalling")
    expect(page.locator(".snippet mark")).to_have_text(["Stalls"] * 50)
    assert sorted(every_page(page, ".row .title")) == everything


def test_a_removed_agents_name_leads_to_no_error(hub, crew, page):
    sent = crew[0].channel.message("operator", "Goodbye.")
    hub.directory.remove("ann")
    page.goto(f"/console/letters/{sent.token}")
    expect(page.locator(".letter header")).to_contain_text("ann")
    expect(page.locator(".letter header a")).to_have_count(0)
    page.goto("/console/graph")
    page.locator(".node", has_text="ann").locator("circle").click()
    expect(page.get_by_text("No longer in the directory")).to_be_visible()


class Line:
    """Two offices whose parcels the test carries, on the real clock that the hub reads too."""

    time = 1000.0

    def __init__(self, east_root, west_root):
        self.east, self.west = Office(self, "east", east_root, []), Office(self, "west", west_root, ["bob"])

    def carry(self):
        for source, target in [(self.east, self.west), (self.west, self.east)] * 3:
            self.time += 1
            for topic, data in source.relay.bulletins().items():
                target.relay.hear(source.name, topic, data, is_fresh=True)
            target.relay.beat()
            for _, data in source.relay.outgoing():
                target.relay.receive(source.name, data)


@pytest.fixture
def line(hub, tmp_path):
    line = Line(hub.root, tmp_path / "west")
    line.carry()
    yield line
    line.east.stop()
    line.west.stop()


def test_agents_and_mail_from_a_relayed_office(line, page):
    page.goto("/console/agents")
    page.locator(".tile", has_text="bob@west").click()
    expect(page.get_by_text("In another office")).to_be_visible()
    page.get_by_role("link", name="Write").click()
    page.get_by_label("Message").fill("How is the west?")
    press(page, "Send")
    confirmed(page, "Sent to bob@west.")
    line.carry()
    (arrived,) = line.west.unread("bob")
    assert (arrived.sender, arrived.body) == ("operator@east", "How is the west?")

    answer = line.west.channel("bob").reply(arrived.message_id, "Sunny.")
    line.carry()
    expect(letter(page, answer).locator("summary")).to_have_text("Reply to bob@west")
    press(draft(page, answer, "Good."), "Send reply")
    expect(page.locator(".letter")).to_have_count(3)
    line.carry()
    assert [each.body for each in line.west.unread("bob")] == ["Good."]
