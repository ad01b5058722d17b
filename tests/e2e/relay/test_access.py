"""The manual's permissions, with passwords and with certificates."""

import json
import subprocess

import pytest

from agentpost.relay import link_status
from tests.e2e.relay.jwts import operator_setup
from tests.e2e.relay.rig import acquaint, from_the_manual, until

PASSWORDS = {"EAST_PASSWORD": "east-for-tests", "WEST_PASSWORD": "west-for-tests"}


@pytest.fixture
def guarded(rig):
    patient = from_the_manual("offices.conf").replace("authorization {", "authorization { timeout: 60")
    return rig.server(patient, PASSWORDS)


def login(user):
    return {"NATS_USER": user, "NATS_PASSWORD": f"{user}-for-tests"}


def exchange(east, west):
    acquaint(east, west)
    east.channel("alice").message("bob@west", "Hello.")
    until(lambda: not east.spooled())
    assert west.mailbox("bob").claim_next().sender == "alice@east"


def test_the_permissions_are_enough(rig, guarded):
    east = rig.office("east", "alice", [guarded], **login("east"))
    west = rig.office("west", "bob", [guarded.url.replace("//", "//west:west-for-tests@")])
    exchange(east, west)
    assert not guarded.has_said("Violation")
    assert "for-tests" not in west.log.read_text() + repr(link_status(west.root))


def test_the_permissions_cover_both_forms_of_acks_and_flow_control(guarded):
    """With `js_ack_fc_v2`, nats-server 2.14 puts a domain and an account's hash before the stream."""
    forms = "", "_.ACCHASH."
    own = [f"$JS.ACK.{form}AGENTPOST.east.1.2.3.4.5" for form in forms]
    own += [f"$JS.FC.{form}KV_agentpost.watcher.abcd" for form in forms]
    foreign = [f"$JS.ACK.{form}AGENTPOST.west.1.2.3.4.5" for form in forms]
    guarded.url = guarded.url.replace("//", "//east:east-for-tests@")
    guarded.publish(*own, *foreign)
    until(lambda: all(map(guarded.has_said, foreign)))
    assert list(filter(guarded.has_said, own)) == []


def test_an_office_cannot_use_another_name(rig, guarded):
    posing = rig.office("west", "bob", [guarded], **login("east"))
    until(lambda: posing.has_said("permissions violation"))
    assert not link_status(posing.root).is_connected


def test_the_server_refuses_mail_and_bulletins_under_another_name(guarded):
    subjects = [
        "agentpost.mail.north.west",
        "$KV.agentpost.west.pulse",
        "$JS.API.CONSUMER.MSG.NEXT.AGENTPOST.west",
    ]
    guarded.url = guarded.url.replace("//", "//east:east-for-tests@")
    guarded.publish(*subjects)
    for subject in subjects:
        until(
            lambda subject=subject: guarded.has_said(f'Publish Violation - User "east", Subject "{subject}"')
        )


def test_a_wrong_password_is_named_as_the_cause(rig, guarded):
    east = rig.office("east", "alice", [guarded], NATS_USER="east", NATS_PASSWORD="wrong")
    until(lambda: east.has_said("Authorization Violation"))
    until(lambda: "Authorization Violation" in link_status(east.root).problem)  # It shows the latest try's.


def test_a_stream_that_rewrites_subjects_is_not_used(rig):
    server = rig.server()
    config = {
        "name": "AGENTPOST",
        "subjects": ["agentpost.mail.*.*"],
        "republish": {"src": ">", "dest": "copy.>"},
    }
    until(lambda: "config" in server.ask("STREAM.CREATE.AGENTPOST", json.dumps(config).encode()))
    east = rig.office("east", "alice", [server])
    until(lambda: east.has_said("rewrites subjects"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_credentials_file(rig, tmp_path, line_end):
    config, credentials = operator_setup()
    server = rig.server(config)
    (tmp_path / "user.creds").write_text(credentials, newline=line_end)
    option = ["--creds", tmp_path / "user.creds"]
    exchange(rig.office("east", "alice", [server], *option), rig.office("west", "bob", [server], *option))


def test_tls_with_a_certificate_on_both_sides(rig, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    server = rig.server(
        f'tls {{ cert_file: "{certificate}", key_file: "{key}", ca_file: "{certificate}", verify: true }}'
    )
    url = server.url.replace("nats:", "tls:")
    files = ["--tls-ca", certificate, "--tls-cert", certificate, "--tls-key", key]
    exchange(rig.office("east", "alice", [url], *files), rig.office("west", "bob", [url], *files))

    distrustful = rig.office("north", "nina", [url])
    until(lambda: distrustful.has_said("certificate verify failed"))
