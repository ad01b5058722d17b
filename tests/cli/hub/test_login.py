"""The password and authenticator, the commands around them, and the rules for leaving loopback."""

import json
import re
import socket
import subprocess
import sys

import pyotp
import pytest

from agentpost import InvalidInput, InvalidToken, StorageFailed
from agentpost_cli.hub.access.login import Login, new_seed
from agentpost_cli.hub.access.sessions import LINK_SECONDS, links_of, sessions_of
from agentpost_cli.hub.access.tokens import Tokens
from agentpost_cli.hub.errors import SignInFailed, Throttled
from agentpost_cli.hub.site import Site
from tests.cli.hub.rig import PASSWORD, RunningHub, next_code


@pytest.fixture
def authenticator(root, directory, clock):
    authenticator = pyotp.TOTP(new_seed()[0])
    Login(root).enrol(PASSWORD, authenticator.secret, authenticator.at(clock.now()))
    return authenticator


def test_both_factors_are_needed_and_a_code_works_once(root, authenticator):
    code = next_code(authenticator)
    for wrong in [(PASSWORD + "!", code), (PASSWORD, "٣" * 6)]:
        with pytest.raises(SignInFailed):
            Login(root).verify(*wrong)
    Login(root).verify(PASSWORD, f"{code[:3]} {code[3:]}")
    with pytest.raises(SignInFailed):
        Login(root).verify(PASSWORD, code)
    assert json.loads((root / "hub/login.json").read_text())["password"].startswith("$argon2id$")


def test_attempts_are_throttled_for_longer_each_time(root, authenticator, clock):
    for attempts, pause in [(5, 30), (1, 60)]:
        for _ in range(attempts):
            with pytest.raises(SignInFailed):
                Login(root).verify("a guess", "")
        with pytest.raises(Throttled) as refusal:
            Login(root).verify(PASSWORD, next_code(authenticator))
        assert pause / 2 < int(re.search(r"in (\d+) seconds", str(refusal.value))[1]) <= pause
        clock.advance(pause + 1)
    Login(root).verify(PASSWORD, next_code(authenticator))


def test_a_link_lapses(root, directory, clock):
    link = links_of(root).issue()
    clock.advance(LINK_SECONDS + 1)
    assert not links_of(root).spend(link)


def test_enrolling_and_resetting_from_the_command_line(root, directory, cli):
    assert "12 to" in cli("hub-login", stdin="short\n", status=1).stderr
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "agentpost_cli", "hub-login"], text=True, **pipes
    ) as command:
        print(PASSWORD, file=command.stdin, flush=True)
        address = next(line for line in command.stderr if "otpauth:" in line)
        authenticator = pyotp.parse_uri(address.strip())
        command.communicate(authenticator.now() + "\n")
    Login(root).verify(PASSWORD, next_code(authenticator))
    assert "unencrypted" in cli("serve", "--host", "0.0.0.0", status=1).stderr

    session = sessions_of(root).issue()
    (root / "hub/login.json").write_text("damaged")
    cli("hub-login", "--reset")
    assert not Login(root).is_enrolled
    assert not sessions_of(root).is_valid(session)


@pytest.mark.parametrize("options", [("--host", "0.0.0.0"), ("--url", "https://post.example")])
def test_leaving_loopback_needs_a_login(directory, cli, options):
    assert "agentpost hub-login" in cli("serve", *options, status=1).stderr


def test_serve_says_why_it_cannot_start(directory, cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve = ("serve", "--port", taken.getsockname()[1])
        assert "--port" in cli(*serve, status=1).stderr
        assert "--folder" in cli(*serve, "--folder", tmp_path / "none", status=1).stderr


@pytest.mark.parametrize(("name", "cause"), [("The Boss", "such as 'the-boss'"), ("team", "a group's name")])
def test_an_operators_name_that_no_mailbox_can_have_is_refused_at_start_up(directory, cli, name, cause):
    directory.set_group("team", "alice")
    refusal = cli("serve", "--port", 0, "--operator", name, status=1).stderr
    assert "--operator" in refusal
    assert cause in refusal


def test_the_operator_may_use_a_mailbox_that_exists_and_its_profile_is_kept(tmp_path):
    hub = RunningHub(tmp_path, "--operator", "dana")
    profile = hub.directory.register("dana", summary="Signs releases.")
    with hub:
        assert hub.directory.profiles() == (profile,)
        assert "<code>dana</code>" in hub.console().get("/console/inbox").text


def test_token_commands(root, directory, cli):
    token = cli("hub-token", "Alice, bob", "--label", "CI").stdout.strip()
    grant = Tokens(root).check(token)
    assert cli("hub-tokens").stdout.startswith(f"{grant.id}\tagent\talice, bob\tCI\t")
    assert "Did you mean 'alice'" in cli("hub-token", "alise", status=1).stderr
    cli("hub-token", "alice", "--observer", status=2)
    cli("hub-revoke", grant.id)
    with pytest.raises(InvalidToken):
        Tokens(root).check(token)
    assert links_of(root).spend(re.search("link=(.*)", cli("hub-link").stdout)[1])


def test_a_damaged_token_file_lets_nobody_in_and_is_kept(root, directory):
    links_of(root).issue()
    (root / "hub/tokens.json").write_text("{")
    with pytest.raises(StorageFailed, match=r"tokens\.json"):
        Tokens(root).revoke("k-0")
    assert (root / "hub/tokens.json").read_text() == "{"


def test_the_names_that_a_site_answers_to():
    local, on_lan = Site(), Site("0.0.0.0", url="HTTPS://Post.Example:443/", other_names=("Hub",))
    assert all(map(local.answers_to, ["localhost:1", "127.0.0.1", "[::1]:8765"]))
    assert not any(map(local.answers_to, ["192.0.2.1", "", "[", "localhost/x"]))
    assert all(map(on_lan.answers_to, ["192.0.2.1:8765", "post.example", "hub:8765"]))
    assert not on_lan.answers_to("other.example")
    assert on_lan.origin_of("post.example") == "https://post.example"
    for url in ("post.example", "https://post.example/hub", "ftp://post.example", "http://post.example:x"):
        with pytest.raises(InvalidInput):
            Site(url=url)
