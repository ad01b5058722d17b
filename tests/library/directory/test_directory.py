"""Profiles, groups, and finding an agent by what it does."""

import json
import os
import tomllib
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpost import AgentChannel, AgentRuntime, Directory, Mailbox
from tests.library.support import bodies, crashes, may_fork, race, refused


def names(found):
    return [each.name for each in found]


def test_the_first_register_makes_the_office(root):
    directory = Directory()
    assert directory.profiles() == ()
    assert not root.exists()
    directory.register("writer")
    assert "format = 2" in (root / "config.toml").read_text()
    assert names(directory.profiles()) == ["writer"]


def test_the_root_is_the_argument_then_the_variable_then_the_home(root, tmp_path, monkeypatch):
    assert Directory("relative").root == tmp_path / "cwd/relative"
    assert Directory().root == root
    monkeypatch.delenv("AGENTPOST_ROOT")
    assert Directory().root == tmp_path / "home/.agentpost"


def test_registering_again_changes_only_the_fields_given(directory, tmp_path):
    directory.register("bob", summary="Reviews.", roles="a, b", project_roots=["src"])
    profile = directory.register("bob", roles=["c"], kind="Role")
    assert (profile.summary, profile.roles, profile.kind) == ("Reviews.", ("c",), "role")
    assert profile.project_roots == (str(tmp_path / "cwd/src"),)
    assert directory.get("bob") == profile


def test_registering_again_keeps_comments(directory, root):
    path = root / "agents/bob/profile.toml"
    path.write_text("# Ask me first.\n" + path.read_text())
    directory.register("bob", summary="Reviews.")
    assert path.read_text().startswith("# Ask me first.\n")


@settings(max_examples=40)
@given(st.text() | st.text("\"'\\\x1b\x7f\0\r\n\t🙂e"))
def test_any_summary_reads_back(directory, summary):
    directory.register("bob", summary=summary)
    assert directory.get("bob").summary == summary.strip()


@pytest.mark.parametrize(
    "name", ["", "Bob", "a b", "-a", "../a", "a.b", "a\n", "é/", "a" * 65, "everyone", None]
)
def test_a_bad_name_is_refused_before_the_office_is_made(root, name):
    with refused("invalid_input"):
        Directory().register(name)
    assert not root.exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"rolse": ["a"]},
        {"kind": "boss"},
        {"roles": [1]},
        {"display_name": "a\nb"},
        {"interrupts_per_hour": -1},
    ],
)
def test_a_bad_field_changes_nothing(directory, fields):
    before = directory.get("bob")
    with refused("invalid_input"):
        directory.register("bob", summary="New.", **fields)
    assert directory.get("bob") == before


@pytest.mark.parametrize("opener", [Mailbox, AgentChannel, AgentRuntime])
def test_a_mailbox_is_never_made_as_a_side_effect(directory, root, opener):
    with refused("unknown_agent", "'carol'", "profile-register"):
        opener("carl")
    assert not (root / "agents/carl").exists()


def test_removing_a_profile_keeps_its_mail_and_takes_it_out_of_its_groups(directory):
    directory.set_group("team", "bob, carol")
    mailbox, alice = Mailbox("bob"), AgentChannel("alice")
    alice.message("bob", "Keep me")
    assert directory.remove("bob") == 1
    assert directory.groups() == {"team": ("carol",)}
    with refused("unknown_recipient"):
        alice.message("bob", "Hello")
    with refused("unknown_agent"):
        mailbox.claim_next()
    directory.register("bob")
    assert bodies("bob") == ["Keep me"]


def test_deleting_mail_takes_only_that_agents_copies(directory):
    AgentChannel("alice").message("bob, carol", "Shared")
    directory.remove("bob", delete_mail=True)
    directory.register("bob")
    assert (bodies("bob"), bodies("carol"), bodies("alice", "sent")) == ([], ["Shared"], ["Shared"])


def test_groups_are_set_joined_and_left(directory):
    assert directory.set_group("team", "Alice, bob, alice") == ("alice", "bob")
    assert directory.join_group("@team", "carol") == directory.join_group("team", "carol")
    assert directory.leave_group("team", "alice") == ("bob", "carol")
    assert directory.groups() == {"team": ("bob", "carol")}
    directory.set_group("team", [])
    assert directory.groups() == {}


def test_a_bad_group_edit_changes_nothing(directory):
    directory.set_group("the-team", ["bob"])
    with refused("unknown_agent"):
        directory.set_group("the-team", ["alice", "dave"])
    with refused("not_found", "'the-team'"):
        directory.leave_group("the-taem", "bob")
    for taken in ("alice", "everyone"):
        with refused("invalid_input"):
            directory.set_group(taken, ["bob"])
    with refused("invalid_input", "group"):
        directory.register("the_team")
    assert directory.groups() == {"the-team": ("bob",)}


@may_fork
def test_of_eight_registrations_joins_and_group_edits_at_once_none_is_lost():
    def arrive(name):
        directory = Directory()
        directory.register(name)
        directory.join_group("team", name)
        directory.join_folder(name)

    team = [f"agent-{number}" for number in range(8)]
    race(*(partial(arrive, name) for name in team))
    directory = Directory()
    assert names(directory.profiles()) == team
    assert sorted(directory.groups()["team"]) == team
    assert sorted(names(directory.folder_owners())) == team


class TestFind:
    @pytest.fixture
    def find(self, directory):
        directory.register("alice", summary="Writes about the database.", roles=["docs"], projects=["shop"])
        directory.register("bob", handles=["migrations"], specialties=["databases", "C++"], projects=["shop"])
        directory.register("carol", specialties=["C#", "数据库设计"], does_not_handle=["database migrations"])
        return partial(directory.find, include_offline=True)

    def test_words_are_stemmed_and_the_best_fit_is_first_and_says_why(self, find):
        best, second = find("database migration")
        assert (best.name, second.name) == ("bob", "alice")
        assert set(best.reasons) == {"handles: migrations", "specialties: databases"}

    def test_does_not_handle_counts_against(self, find, directory):
        directory.register("alice", summary="Looks after backups.", does_not_handle=["tape backups"])
        directory.register("bob", summary="Looks after backups.")
        assert find("tape backups")[0].name == "bob"

    def test_offline_agents_are_hidden_unless_asked_for(self, find, directory):
        assert directory.find("database") == ()
        with AgentRuntime("alice"):
            assert names(directory.find("database")) == names(directory.find()) == ["alice"]

    def test_filters_narrow(self, find):
        assert names(find(project="Shop")) == ["alice", "bob"]
        assert names(find("database", role="docs")) == ["alice"]
        assert names(find(project="shop", specialty="c#")) == []

    @pytest.mark.parametrize(("query", "expected"), [("C++", "bob"), ("c#", "carol"), ("数据库", "carol")])
    def test_symbols_and_other_scripts_are_found(self, find, query, expected):
        assert names(find(query)) == [expected]

    @pytest.mark.parametrize("query", ['"', "NEAR(x y)", "x* OR", "text: -x", "\0", "cooking"])
    def test_a_query_is_only_text(self, find, query):
        assert find(query) == ()


def test_a_repeat_of_a_killed_registration_in_another_script_makes_one_agent(directory, root):
    before = set(names(directory.profiles()))
    for office in crashes(root, lambda office: Directory(office).register("张伟")):
        Directory(office).register("张伟")
        assert set(names(Directory(office).profiles())) - before == {"zhangwei"}


def test_an_endless_number_in_a_file_is_called_malformed(directory, root):
    (root / "groups.toml").write_text(f"team = {'9' * 5000}")
    with refused("invalid_input", "not valid TOML"):
        directory.groups()


def test_a_profile_from_windows_keeps_its_roles_and_the_roots_that_exist_here(root, tmp_path):
    Directory().register("ann")
    roots = [r"C:\src\shop", str(tmp_path)]
    (root / "agents/ann/profile.toml").write_text(f'roles = ["review"]\nproject_roots = {json.dumps(roots)}')
    [profile] = Directory().profiles()
    assert profile.roles == ("review",)
    assert profile.project_roots == tuple(filter(os.path.isabs, roots))
    Directory().register("ann", summary="Reviews.")
    assert tomllib.loads((root / "agents/ann/profile.toml").read_text())["project_roots"] == roots
