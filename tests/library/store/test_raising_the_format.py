"""The first use of an older office raises its format, and changes nothing else."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentpost import AgentRuntime, Mailbox, Outdated, PostOffice
from tests.cli.running import obey_permissions

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def config(root):
    shutil.copytree(FORMATS / "1", root)
    return root / "config.toml"


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("[!.]*") if path.is_file()}


def test_only_the_number_changes(config, root):
    config.write_bytes(b"# Ours\n" + config.read_bytes())
    expected = contents(root) | {Path(config.name): config.read_bytes().replace(b"format = 1", b"format = 2")}
    assert PostOffice().settings.hop_limit == 40
    assert contents(root) == expected


def test_many_first_uses_at_once(config, cli):
    with ThreadPoolExecutor(4) as pool:
        listings = {done.stdout for done in pool.map(lambda _: cli("groups"), range(4))}
    assert len(listings) == 1 and "format = 2" in config.read_text()
    assert PostOffice().settings.hop_limit == 40


def test_an_office_that_is_read_only_is_read_as_it_is(config, root, cli):
    root.chmod(0o500)
    try:
        assert "team" in cli("groups", preexec_fn=obey_permissions).stdout
    finally:
        root.chmod(0o700)
    assert "format = 1" in config.read_text()


def test_a_runtime_gives_its_mailbox_up_to_a_later_format(directory, root):
    runtime = AgentRuntime("bob").start()
    sound = (config := root / "config.toml").read_text()
    config.write_text("format = 99")
    with pytest.raises(Outdated, match="Upgrade AgentPost"), runtime:
        runtime.get(30)
    config.write_text(sound)
    assert not directory.presence("bob").is_live and Mailbox("bob").count() == 0


def test_the_frozen_offices_check_out_on_windows_and_macos():
    paths = [path.relative_to(FORMATS).as_posix() for path in FORMATS.glob("[0-9]*/**/*")]
    unportable = r"[^\w .@~+/-]|[ .](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)(\.|/|$)|.{150}"
    assert [path for path in paths if re.search(unportable, path, re.ASCII | re.IGNORECASE)] == []
    assert len({path.lower() for path in paths}) == len(paths) > 200
