"""A client that goes away in the middle of its request is no failure of the hub's."""

import socket

import pytest

from tests.cli.hub.rig import RunningHub


@pytest.mark.parametrize("path", ["/call", "/uploads", "/agents/{}/ask", "/login"])
def test_half_a_request_leaves_nothing_in_the_log(tmp_path, path):
    with RunningHub(tmp_path) as hub:
        agent = hub.agent("ann")
        head = (
            f"POST {path.format(agent.name)} HTTP/1.1\r\nHost: 127.0.0.1:{hub.port}\r\n"
            f"Authorization: Bearer {agent.token}\r\nContent-Type: application/json\r\n"
            "Content-Length: 100\r\nExpect: 100-continue\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", hub.port)) as connection:
            connection.sendall(head.encode())
            assert b"100 Continue" in connection.recv(100)  # The hub has begun to read the body.
            connection.sendall(b"{")
        agent.ok("GET", "/inbox")
    assert "failed" not in hub.log
