"""Each operation is declared once, and what comes from the declaration stays in step with it."""

import inspect
from datetime import UTC, datetime, timedelta

import pytest

import agentpost
from agentpost import (
    AgentChannel,
    AgentClient,
    AgentRuntime,
    Directory,
    InvalidInput,
    Mailbox,
    OfficeBoard,
    PostOffice,
    TaskBoard,
    UnsupportedFormat,
)
from agentpost.operations import Access, operations_of, signature_of

OWNERS = (AgentChannel, Directory, Mailbox, OfficeBoard, PostOffice, TaskBoard)
OPERATIONS = [(owner, name) for owner in OWNERS for name in operations_of(owner)]


def keywords_of(method):
    return [each.name for each in signature_of(method).parameters.values() if each.kind is each.KEYWORD_ONLY]


@pytest.mark.parametrize("owner", OWNERS)
def test_every_public_method_is_an_operation_or_its_twin(owner):
    methods = {name for name, each in vars(owner).items() if inspect.isfunction(each) and name[0] != "_"}
    declared = operations_of(owner).keys()
    assert methods >= declared | {f"{name}_async" for name in declared}
    assert {name.removesuffix("_async") for name in methods} - {"events"} == declared


@pytest.mark.parametrize(("owner", "name"), OPERATIONS)
def test_a_twin_is_a_coroutine_with_the_same_signature(owner, name):
    twin = getattr(owner, f"{name}_async")
    assert inspect.iscoroutinefunction(twin)
    assert signature_of(twin) == signature_of(getattr(owner, name))


@pytest.mark.parametrize(("owner", "name"), OPERATIONS)
def test_only_what_others_may_call_has_a_route(owner, name):
    declared = operations_of(owner)[name]
    assert not (declared.route and declared.access is Access.LOCAL)
    assert declared.body.__doc__, "The route's description comes from the docstring."
    assert not (declared.changes and " GET " in declared.route)


def test_the_sends_take_the_same_options_in_the_same_order():
    reply, message, question = (
        list(getattr(agentpost, f"{kind}Options").__annotations__)
        for kind in ("Reply", "Message", "Question")
    )
    assert keywords_of(AgentChannel.reply)[: len(reply)] == reply
    assert keywords_of(AgentChannel.message) == message
    assert keywords_of(AgentChannel.question) == question
    assert keywords_of(AgentChannel.ask) == ["timeout", "on_sent", *question]


def test_a_mistyped_keyword_gets_a_suggestion(directory):
    with pytest.raises(InvalidInput, match="Did you mean 'subject'"):
        AgentChannel("alice").message("bob", "Hello", subjet="Hi")


def test_an_object_refuses_an_office_that_a_newer_release_has_taken_over(directory, root):
    sent = AgentChannel("alice").message("bob", "Hello")
    mailbox = Mailbox("bob")
    (root / "config.toml").write_text("format = 99\n")
    with pytest.raises(UnsupportedFormat):
        mailbox.claim(sent.message_id)
    assert (root / "agents/bob/unread" / f"{sent.token}.md").exists()


@pytest.mark.parametrize(
    "timeout", [0, "0.01s", timedelta(milliseconds=10), datetime(2020, 1, 1, tzinfo=UTC)]
)
def test_a_timeout_takes_what_a_lifetime_takes(directory, timeout):
    assert AgentChannel("alice").ask("bob", "Ready?", timeout=timeout).pending == ("bob",)
    with AgentRuntime("carol") as runtime, pytest.raises(TimeoutError):
        runtime.get(timeout)


@pytest.mark.parametrize("timeout", [-1, "soon", True, float("nan"), []])
def test_a_bad_timeout_sends_nothing(directory, timeout):
    with pytest.raises(InvalidInput, match="timeout"):
        AgentChannel("alice").ask("bob", "Ready?", timeout=timeout)
    assert Mailbox("bob").count() == 0


def test_a_client_holds_one_agents_objects(directory):
    alice = AgentClient("alice")
    alice.channel.message("alice", "A note")
    assert alice.mailbox.count() == 1
    assert alice.board.open("Tidy up").opener == alice.directory.get("alice").name


def test_a_client_keeps_its_relative_root_when_the_folder_changes(directory, root, monkeypatch):
    monkeypatch.chdir(root.parent)
    alice = AgentClient("alice", root=root.name)
    alice.channel.message("alice", "A note")
    monkeypatch.chdir(root.parent / "cwd")
    assert alice.mailbox.count() == 1
