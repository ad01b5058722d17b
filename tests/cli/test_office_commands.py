"""The commands for the office as a whole: init, doctor, migrate, retention and demo."""

import os
import signal

import pytest

from agentpost import AgentChannel, Mailbox, PostOffice
from tests.cli.running import data, obey_permissions, rows, started
from tests.library import office_1x
from tests.library.support import bodies, let_pass, snapshot


def test_the_connection_mode_is_the_flag_then_the_variable_then_what_it_was(cli, monkeypatch):
    def mode(*options):
        return data(cli("init", *options, "--json"))["connection_mode"]

    assert mode() == "auto"
    monkeypatch.setenv("AGENTPOST_CONNECTION_MODE", "manual")
    assert [mode("--connection-mode", "auto"), mode()] == ["auto", "manual"]
    monkeypatch.delenv("AGENTPOST_CONNECTION_MODE")
    assert mode() == "manual"


def test_doctor_passes_a_healthy_office_and_names_each_fault_with_its_remedy(cli, directory, root):
    assert {row[0] for row in rows(cli("doctor"))} == {"ok"}
    junk = root / "agents/bob/unread/junk.md"
    junk.write_text("Not a letter")
    junk.chmod(0o644)
    failed = [each for each in data(cli("doctor", "bob", "--json", status=1)) if not each["ok"]]
    assert [each["check"] for each in failed] == ["permissions", "letters"]
    assert all(str(junk) in each["detail"] and each["remedy"] for each in failed)


@pytest.mark.parametrize("part", ["**", "agents/carol/unread"])
def test_a_read_only_office_fails_loudly_and_works_once_it_is_mended(cli, directory, root, part):
    folders = list(root.glob(part))
    for folder in folders:
        folder.chmod(0o500)
    said = cli("send", "alice", "bob,carol", "Lost", status=1, preexec_fn=obey_permissions).stderr
    assert all(each in said for each in ("storage_failed", str(root), "writable"))
    cli("doctor", status=1, preexec_fn=obey_permissions)
    for folder in folders:
        folder.chmod(0o700)
    cli("send", "alice", "bob,carol", "Hello", preexec_fn=obey_permissions)
    assert bodies("bob") == bodies("carol") == ["Hello"]


def test_a_read_only_mailbox_can_be_read_but_a_claim_fails_loudly(cli, directory, root):
    AgentChannel("alice").message("bob", "Hello")
    for folder in root.glob("**"):
        folder.chmod(0o500)
    assert len(rows(cli("list", "bob", preexec_fn=obey_permissions))) == 1
    assert "storage_failed" in cli("next", "bob", status=1, preexec_fn=obey_permissions).stderr


@pytest.mark.parametrize("mode", [0o000, 0o400])
def test_an_unreadable_mailbox_is_not_shown_as_empty(cli, directory, root, mode):
    AgentChannel("alice").message("bob", "Hello")
    (root / "agents/bob/unread").chmod(mode)
    for command in ("list", "next"):
        assert "storage_failed" in cli(command, "bob", status=1, preexec_fn=obey_permissions).stderr
    (root / "agents/bob/unread").chmod(0o700)


def test_an_old_office_is_refused_untouched_until_it_is_migrated(cli, root):
    office_1x.build(root)
    before = snapshot(root)
    for command in ("init", "list bob", "profile-register dave", "send alice bob Hello", "doctor"):
        done = cli(*command.split(), status=1)
        assert "agentpost migrate" in done.stdout + done.stderr
    assert snapshot(root) == before
    assert rows(cli("migrate")) == [["AGENTS", "3"], ["LETTERS", "4"], ["BACKUP", str(root / "backup-1x")]]
    assert rows(cli("next", "bob"))[0] == ["MESSAGE", office_1x.FIRST]


def test_retention_shows_the_next_run_and_then_the_last(cli, directory, root):
    Mailbox("bob").claim(AgentChannel("alice").message("bob", "Old").message_id)
    let_pass(root, days=40)
    assert rows(cli("retention")) == [["RETENTION", "off"]]
    assert data(cli("retention", "--days", "30", "--json"))["next_run"]["letters"] == 1
    assert [row[0] for row in rows(cli("retention", "--run"))] == ["RETENTION", "LAST-RUN", "NEXT-RUN"]
    assert PostOffice().retention().last_run.letters == 1


def test_the_demo_runs_real_agents_and_leaves_nothing_behind(cli, root, tmp_path):
    (tmp_path / "temporary").mkdir()
    shown = cli("demo", env={**os.environ, "TMPDIR": str(tmp_path / "temporary")}).stdout
    assert all(part in shown for part in ("3 of 3 answered", "Message-ID: <", " ms "))
    assert not root.exists()
    assert list((tmp_path / "temporary").iterdir()) == []


def test_ctrl_c_ends_the_demo_quietly_while_its_agents_start(tmp_path, monkeypatch, eventually):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    # This stands in for a slow start, so that the signal cannot come too late.
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "if 'docs' in sys.orig_argv:\n"
        f"    open({str(tmp_path / 'starting')!r}, 'w').close()\n"
        "    os.read(0, 1)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with started("demo") as demo:
        eventually((tmp_path / "starting").exists)
        demo.send_signal(signal.SIGINT)
        assert (demo.communicate()[1], demo.returncode) == ("", 130)
    assert list(temporary.iterdir()) == []


def test_a_config_without_a_format_says_what_to_write(cli, directory, root):
    (root / "config.toml").write_text("hop_limit = 3")
    assert "write `format = 2`" in cli("list", "bob", status=1).stderr
