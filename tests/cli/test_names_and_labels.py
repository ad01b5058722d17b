"""Names in any script, and labels that change hands."""

import unicodedata

import pytest

from agentpost import AgentChannel, Mailbox
from agentpost.tools import Toolbox
from tests.cli.running import data
from tests.library.support import refused


@pytest.mark.parametrize(
    ("text", "name"),
    [("José", "jose"), ("张伟", "zhangwei"), ("Юлия Ж.", "yuliya-zh"), ("Søren O'Neil", "soren-oneil")],
)
def test_a_name_is_derived_and_the_text_is_the_display_name(directory, text, name):
    profile = directory.register(text)
    assert (profile.name, profile.display_name) == (name, text)
    assert directory.register(unicodedata.normalize("NFD", text), summary="Again.").name == name

    AgentChannel("alice").message(unicodedata.normalize("NFD", text), "Hello.")
    assert Mailbox(text).list()[0].recipients == (name,)
    with refused("invalid_input", "taken"):
        directory.register_new(text)


def test_texts_that_are_spelt_alike_never_share_a_mailbox(directory):
    directory.register("jose")
    directory.set_group("zoe", ["alice"])
    texts = ["张伟", "章伟", "José", "Zoë", "évèryone", "李" * 100]
    names = [directory.register(text).name for text in texts]
    assert len({*names, "jose", "zoe", "everyone"}) == len(texts) + 3
    directory.remove("张伟")
    assert [directory.register(text).name for text in texts[1:]] == names[1:]
    assert directory.get("jose").display_name == ""


@pytest.mark.parametrize("text", ["../é", "é,b", "é@west", "é\nb", "\u200b", "\udcff"])
def test_what_is_no_name_in_any_script_is_refused(directory, text):
    with refused("invalid_input"):
        directory.register(text)


def test_a_refusal_suggests_the_whole_word(directory):
    with refused("invalid_input", "'equipe'"):
        directory.set_group("Équipe", ["alice"])


def test_the_commands_derive_names(cli):
    assert cli("profile-register", "José").stdout == "REGISTERED\tjose\n"
    cli("join", "张伟", "--new", "--cli", "python")
    cli("message", "José", "你好")
    assert data(cli("next", "José", "--json"))["sender"] == "zhangwei"


@pytest.mark.parametrize(
    "command",
    [
        "profile-register code-review",
        "group-set code-review alice,carol",
        "group-join code-review alice",
        "join code-review --new --cli python",
    ],
)
def test_a_command_says_that_it_takes_over_a_label(cli, directory, command):
    directory.register("bob", roles=["Code Review"])
    assert "'code-review' reached bob" in cli(*command.split()).stderr
    assert "reached" not in cli(*command.split()).stderr


def test_a_label_that_reached_nobody_is_taken_without_a_word(directory):
    directory.register("bob", roles=["review"], display_name="Robert")
    directory.register("carol", roles=["review"])
    assert [directory.takeover_warning(name) for name in ("review", "dave", "bob")] == [""] * 3
    assert "reached bob" in directory.takeover_warning("robert")


def test_a_model_joins_under_a_derived_name(directory):
    directory.register("bob", display_name="Jose")
    tools = Toolbox()
    joined = tools.update_profile(name="José")
    assert joined["name"] == "jose"
    assert "reached bob" in joined["warning"]
    assert "warning" not in tools.update_profile(name="José", summary="Again.")
    assert directory.get("jose").summary == "Again."
    assert "taken" in Toolbox().update_profile(name="José")["error"]["message"]
