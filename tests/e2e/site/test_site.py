"""The built site: its search, what it loads, and whether its API reference is whole."""

import html
import inspect
import re
from importlib import import_module

import pytest
from playwright.sync_api import expect

import agentpost
from tests.docs.pages import PROJECT

MODULES = [
    agentpost,
    *(import_module(f"agentpost.{each.stem}") for each in PROJECT.glob("agentpost/[!_]*.py")),
]


def public_names():
    """Yield each exported name and each public member of an exported class, as Python itself sees them."""
    for module in MODULES:
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path, value
            for ancestor in value.__mro__ if inspect.isclass(value) else ():
                if ancestor.__module__.startswith("agentpost."):
                    members = vars(ancestor).items()
                    yield from ((f"{path}.{key}", each) for key, each in members if not key.startswith("_"))


@pytest.fixture(scope="module")
def entries(site):
    """The HTML of each entry of the API reference, by its anchor."""
    pages = "".join(each.read_text(encoding="utf-8") for each in site.glob("reference/api/*/index.html"))
    parts = re.split(r'<h\d id="(agentpost\.[\w.]+)"', pages)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def signature_in(entry):
    found = re.search(r'<div class="doc-signature.*?</div>', entry, re.DOTALL)
    return html.unescape(re.sub(r"<[^>]+>|\s", "", found[0])) if found else ""


def test_every_public_name_has_an_entry(entries):
    assert [path for path, _ in public_names() if path not in entries] == []


def test_every_call_shows_its_parameters_and_its_result(entries):
    calls = {path: value for path, value in public_names() if inspect.isfunction(value)}
    assert "agentpost.AgentChannel.ask_async" in calls
    for path, call in calls.items():
        shown = signature_in(entries[path])
        assert shown.startswith(f"{path.rpartition('.')[2]}(") and "->" in shown, path
        assert not re.search(r"Pending\[|LastStep\[", shown), path
        for parameter in inspect.signature(call).parameters.keys() - {"self"}:
            assert re.search(rf"[(,*]{parameter}:", shown), (path, parameter)


def test_every_class_and_call_is_explained(entries):
    kinds = (inspect.isclass, inspect.isfunction, lambda value: isinstance(value, property))
    explained = [path for path, value in public_names() if any(is_kind(value) for is_kind in kinds)]
    assert [path for path in explained if "<p>" not in entries[path].partition("</article>")[0]] == []


def test_every_file_that_a_page_loads_is_in_the_site(site):
    for each in site.rglob("index.html"):
        loaded = re.findall(r'<(?:\w+ [^>]*?src|link [^>]*?href)="([^"]+)"', each.read_text(encoding="utf-8"))
        assert loaded and [path for path in loaded if not (each.parent / path).exists()] == [], each


@pytest.mark.parametrize("path", ["", "concepts/", "guides/console/", "reference/api/mailbox/"])
def test_scripts_and_styles_load_nothing_from_another_host(page, path):
    page.goto(path)
    expect(page.locator("h1").first).to_be_visible()


@pytest.mark.parametrize(("query", "found"), [("worktrees", "guides/crew/"), ("claim_next", "api/mailbox/")])
def test_search_finds_guides_and_methods(page, query, found):
    page.goto("")
    page.get_by_role("textbox", name="Search").press_sequentially(query)
    expect(page.locator(f'.md-search-result a[href*="{found}"]').first).to_be_visible(timeout=30_000)
