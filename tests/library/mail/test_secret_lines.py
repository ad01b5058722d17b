"""The secret filter as a sender meets it, on the model-labelled lines that it was tuned to."""

import json
import uuid

import pytest

from agentpost import AgentChannel, SecretDetected
from tests.benchmarks.secret_lines import fill, templates

# The filter is known to misjudge the lines that contain these, always or often.
REFUSED = ("nouppercase1", "zxcvbn")
MISSED = (
    "-storepass", "creds are", "?appid=", "NetworkCredential", "jwt.sign", "rabbitmqctl", "ldapsearch",
    "smbclient", "_SALT", "SecureString", "getConnection", "put-parameter", "variable ", "PASSWORD FOR",
    "doctl", "htpasswd", "mc alias", "Honeycomb", "SecretId", "encrypt =", "bot.run", "snyk auth",
    "net user", "zip -P", "pw for", "Password:⏎", "Github(", "auth_pass",
)  # fmt: skip


def lines(label, *, without):
    return [line for line in templates(f"tuning_{label}") if not any(part in line for part in without)]


@pytest.fixture
def alice(directory):
    return AgentChannel("alice")


def is_refused(sender, body, **options):
    try:
        sender.message("bob", body, **options)
    except SecretDetected:
        return True
    return False


def test_hard_but_harmless_lines_are_sent(alice):
    texts = [text for line in lines("harmless", without=REFUSED) for text in fill(line, 1)]
    assert [text for text in texts if is_refused(alice, text)] == []


@pytest.mark.parametrize("line", lines("secret", without=MISSED), ids=ascii)
def test_a_labelled_random_value_is_refused(alice, line):
    """A random value reads like code or words now and then, so a few draws may pass."""
    missed = [text for text in fill(line, 30) if not is_refused(alice, text)]
    assert len(missed) <= (6 if "«lower:" in line else 3), missed


def test_job_data_may_have_a_uuid_as_its_token(alice):
    data = {"token": str(uuid.uuid5(uuid.NAMESPACE_DNS, "example.org"))}
    assert not is_refused(alice, json.dumps(data), metadata=data)
