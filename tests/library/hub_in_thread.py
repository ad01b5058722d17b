"""A real hub on loopback in a thread of the test process, so that it shares the tests' clock."""

import threading
from contextlib import contextmanager

import attrs
import uvicorn

from agentpost import PostOffice
from agentpost_cli.hub.access.gate import gated
from agentpost_cli.hub.access.tokens import Role, Tokens
from agentpost_cli.hub.app import build_routes
from agentpost_cli.hub.office import Hub
from agentpost_cli.hub.server import listen
from agentpost_cli.hub.site import Site


class TokensForEveryone(Tokens):
    """A test may register agents at any time, so its token covers whoever is there."""

    def check(self, token):
        return attrs.evolve(super().check(token), agents=tuple(self._directory._registry.folder_names()))


class HubInThread:
    """Building the routes takes longer than most tests, so one server is pointed at each test's office."""

    def __init__(self, first_root):
        self._app = build_routes(self._hub_of(first_root))
        self._listener = listen("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        config = uvicorn.Config(gated(self._app, Site()), interface="asgi3", ws="none", log_config=None)
        config.access_log, config.timeout_graceful_shutdown = False, 1
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[self._listener]], daemon=True)
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    @contextmanager
    def serving(self, root):
        """Yield a token for all of the office's agents."""
        hub = self._app.state.hub = self._hub_of(root)
        hub.tokens = TokensForEveryone(hub.root)
        yield hub.tokens.issue(Role.AGENT, ["alice"])[1]
        hub.is_stopping = True

    def _hub_of(self, root):
        PostOffice(root).configure()
        return Hub(PostOffice(root), Site(), folder=str(root), operator="operator")
