"""The moves that the browser tests share."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def button(within, name):
    found = within.get_by_role("button", name=name, exact=True)
    found.wait_for()
    found.page.wait_for_load_state()  # A form is shown before the script that submits it has run.
    return found


def press(within, name):
    """Click, and take the pointer away, because updates wait while it rests on something."""
    found = button(within, name)
    found.click()
    found.page.mouse.move(0, 0)


def confirmed(page, text):
    expect(page.locator("#notice.good")).to_contain_text(text)


def refused(page, text):
    expect(page.locator("#notice.bad")).to_contain_text(text)


def open_stale(page, path):
    """Open a page that hears of no change, until one of its forms is sent."""
    sent = []

    def pass_on(route):
        if route.request.method == "POST":
            sent.append(route.request)
        is_update = route.request.resource_type == "fetch" and not sent
        route.abort() if is_update else route.continue_()

    page.route("**/*", pass_on)
    page.goto(path)


def updates_bar(page):
    return page.get_by_role("button", name="Show updates")


def every_page(page, rows):
    """Follow Next to the end, and return the texts of all the rows."""
    texts = page.locator(rows).all_inner_texts()
    while (link := page.get_by_role("link", name="Next", exact=True)).count():
        with page.expect_navigation():
            link.click()
        texts += page.locator(rows).all_inner_texts()
    return texts
