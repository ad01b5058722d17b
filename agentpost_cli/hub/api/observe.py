"""An observer's routes to any one agent's mail. They run the operations that the agent itself would."""

from agentpost import Mailbox
from agentpost.operations import Access, operations_of
from agentpost_cli.hub.api.operations import route_for

_PATHS = {
    "list": "observe_mail: GET /agents/{name}/mail",
    "threads": "observe_threads: GET /agents/{name}/threads",
}

ROUTES = [
    route_for(Mailbox, method, operations_of(Mailbox)[method]._replace(access=Access.OBSERVER, route=path))
    for method, path in _PATHS.items()
]
