"""The commands for nameplates, groups and presence."""

from pathlib import Path

from agentpost import AgentChannel, AgentRuntime, Directory, PostOffice, to_data
from tests.cli.running import data, rows
from tests.library.support import bodies


def test_a_nameplate_is_registered_and_updated(cli):
    summary = 'The "storage" one 🙂'
    cli("profile-register", "bob", "--summary", summary, "--roles", "code review, testing", "--kind", "role")
    shown = data(cli("profile-register", "bob", "--project-roots", "a,b", "--json"))
    assert shown == to_data(Directory().get("bob"))
    assert (shown["summary"], shown["roles"], shown["kind"]) == (summary, ["code review", "testing"], "role")
    assert shown["project_roots"] == [str(Path.cwd() / name) for name in "ab"]


def test_offline_agents_are_hidden_but_counted(cli, directory):
    with AgentRuntime("bob"):
        live = cli("profiles")
        assert [row[:2] for row in rows(live)] == [["bob", "idle"]]
        assert "2 offline" in live.stderr
        assert [row[0] for row in rows(cli("profiles", "--offline"))] == ["alice", "carol"]
    assert len(rows(cli("profiles", "--all"))) == len(data(cli("identities", "--json"))) == 3


def test_find_says_why_and_resolve_says_who(cli, directory):
    directory.register("bob", handles=["migrations"])
    assert "--all" in cli("agents-find", "database migration").stderr
    assert rows(cli("agents-find", "database migration", "--all")) == [
        ["bob", "offline", "handles: migrations"]
    ]
    assert rows(cli("resolve", "Migrations")) == [["bob", "offline"]]
    assert data(cli("resolve", "everyone", "--from", "bob", "--json")) == ["alice", "carol"]


def test_joining_as_a_python_agent_makes_the_folder_act_as_it(cli, directory):
    assert "unknown_sender" in cli("whoami", status=1).stderr
    cli("join", "bob", "--cli", "python")
    assert rows(cli("whoami")) == [["bob", f"marker {Path.cwd()}"]]


def test_groups_are_set_joined_and_left(cli, directory):
    cli("group-set", "team", "alice,bob")
    cli("group-join", "team", "carol")
    cli("group-leave", "team", "--from", "alice")
    assert rows(cli("groups")) == [["team", "bob, carol"]]


def test_joining_a_group_that_is_new_says_so(cli, directory):
    directory.set_group("council", "alice")
    assert cli("group-join", "Council", "bob").stderr == ""
    assert "is new. Did you mean 'council'?" in cli("group-join", "councl", "bob").stderr


def test_a_mistyped_member_is_warned_of_on_a_send_and_fails_doctor(cli, directory, root):
    directory.set_group("team", "bob")
    (root / "groups.toml").write_text('team = ["bob", "carl"]\nAlice = ["bob"]')
    assert "lists 'carl'" in cli("message", "team", "Hello", "--from", "alice").stderr
    assert bodies("bob") == ["Hello"]
    member, name = (each["detail"] for each in data(cli("doctor", "--json", status=1)) if not each["ok"])
    assert "'carol'?" in member
    assert "'alice' has a name" in name


def test_an_unknown_interrupter_gets_a_warning(cli, directory):
    directory.set_group("team", "bob")
    done = cli("profile-register", "bob", "--interrupted-by", "Alice,@team,everyone,*@north,aa")
    assert ["'aa'" in line for line in done.stderr.splitlines()] == [True]


def test_status_shows_presence_backlog_notes_and_held_wakes(cli, directory):
    PostOffice().configure(hop_limit=0)
    AgentChannel("bob").reply(AgentChannel("alice").question("bob, carol", "Why?").message_id, "Because.")
    cli("status-set", "carol", "out of quota")
    with AgentRuntime("bob") as runtime, runtime.turn():
        alice, bob, carol = rows(cli("status"))
    assert "wake held" in alice[5]
    assert bob[:3] == ["bob", "working", "python"]
    assert carol[4:6] == ["1", "out of quota"]


def test_armed_exits_with_1_unless_mail_would_wake(cli, directory):
    assert rows(cli("armed", "bob", status=1))[0][0] == "QUEUED"
    with AgentRuntime("bob"):
        assert rows(cli("armed", "bob"))[0][0] == "ARMED"


def test_removing_a_profile_deletes_mail_only_when_that_is_confirmed(cli, directory):
    AgentChannel("alice").message("bob", "Keep me")
    assert "kept" in cli("profile-remove", "bob").stderr
    directory.register("bob")
    assert "--yes" in cli("profile-remove", "bob", "--delete-mail", status=None).stderr
    assert bodies("bob") == ["Keep me"]
    cli("profile-remove", "bob", "--delete-mail", "--yes")
    directory.register("bob")
    assert bodies("bob") == []


def test_a_zeroed_profile_gives_a_visible_warning(cli, directory, root):
    (root / "agents/bob/profile.toml").write_bytes(bytes(100))
    done = cli("identities")
    assert len(rows(done)) == 3
    assert "warning" in done.stderr
    assert str(Path("bob/profile.toml")) in done.stderr


def test_a_repeated_list_option_adds_up_and_an_empty_one_clears(cli):
    register = ("profile-register", "alice", "--json")
    assert data(cli(*register, "--roles", "a,b", "--roles", "c"))["roles"] == ["a", "b", "c"]
    assert data(cli(*register, "--roles", ""))["roles"] == []


def test_groups_are_cut_like_any_listing(cli, directory):
    for name in ("one", "two"):
        directory.set_group(name, ["alice"])
    done = cli("groups", "--limit", "1")
    assert rows(done) == [["one", "alice"]]
    assert "1 of 2" in done.stderr
