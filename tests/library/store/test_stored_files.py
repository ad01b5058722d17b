"""Letters are read-only files, and a migrated office is as quiet as a new one."""

from agentpost import Mailbox, PostOffice
from tests.library import office_1x
from tests.library.permissions import is_private, is_read_only


def protections(paths):
    return {(is_private(path), is_read_only(path)) for path in paths}


def test_every_copy_of_a_letter_is_read_only(root, alice, bob):
    asked = alice.question("bob,carol", "Two spaces  ", deadline=600)
    bob.reply(asked.message_id, "Yes.")
    Mailbox("carol").release(Mailbox("carol").claim(asked.message_id).message_id)
    assert protections([*root.rglob("*.md"), *root.glob("threads/*/*"), *root.glob("*/*/deadlines/*")]) == {
        (True, True)
    }
    assert all(finding.ok for finding in PostOffice().check())


def test_migrated_letters_are_read_only(root):
    office_1x.build(root)
    PostOffice().migrate()
    assert protections(root.glob("agents/*/*/*.md")) == {(True, True)}


def test_keys_that_only_1x_knew_cause_no_warning(root, cli):
    office_1x.build(root)
    config, profile = root / "config.toml", root / "agents/bob/profile.toml"
    config.write_text(f"poll_seconds = 2\n{config.read_text()}")
    profile.write_text(f'{profile.read_text()}cli_hint = "codex"\ncli = "codex"\n')
    assert cli("migrate").stderr == cli("identities").stderr == ""
    assert "cli_hint" in (root / "backup-1x/agents/bob/profile.toml").read_text()


def test_a_hint_that_an_earlier_migration_left_causes_no_warning(root, cli, directory):
    profile = root / "agents/bob/profile.toml"
    profile.write_text(f'{profile.read_text()}cli_hint = "codex"\n')
    assert cli("identities").stderr == ""
