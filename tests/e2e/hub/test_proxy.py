"""The console in a browser, over TLS, behind a proxy on loopback."""

import asyncio
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

from playwright.sync_api import expect

from agentpost import AgentChannel
from tests.cli.hub.rig import PASSWORD, RunningHub, next_code
from tests.e2e.hub.browsing import confirmed, press

# Chromium takes every name under `localhost` for loopback, and the hub takes this one for a public name.
NAME = "post.localhost"


@contextmanager
def tls_proxy(listener, folder, port):
    """End TLS on `listener`, and pass the bytes on to a port of loopback."""
    certificate, key = str(folder / "proxy.pem"), str(folder / "proxy.key")
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={NAME}"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    stop = threading.Event()

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()
        writer.close()

    async def forward(from_browser, to_browser):
        from_hub, to_hub = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(from_browser, to_hub), copy(from_hub, to_browser))

    async def serve():
        server = await asyncio.start_server(forward, sock=listener, ssl=context)
        await asyncio.to_thread(stop.wait)
        server.close()

    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_signing_in_following_and_replying_through_a_tls_proxy(browser, tmp_path):
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"https://{NAME}:{listener.getsockname()[1]}"
    hub = RunningHub(tmp_path, "--url", url)
    authenticator = hub.enrol()
    ann = AgentChannel(hub.directory.register("ann").name, root=hub.root)
    with (
        hub,
        tls_proxy(listener, tmp_path, hub.port),
        browser.new_context(base_url=url, ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        page.goto("/")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_label("Authenticator code").fill(next_code(authenticator))
        press(page, "Sign in")
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
        assert [(each["secure"], each["httpOnly"]) for each in context.cookies()] == [(True, True)]

        asked = ann.question("operator", "Can you hear me?")
        page.locator("#latest").get_by_text("Can you hear me?").click()
        page.get_by_text("Reply to ann").click()
        page.get_by_label("Reply to ann").fill("Clearly.")
        press(page, "Send reply")
        confirmed(page, "Sent to ann.")
        assert page.url.startswith(url)
        assert ann.panel(asked.message_id).answers["operator"].body == "Clearly."
