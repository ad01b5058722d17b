"""All of the console's routes."""

from agentpost_cli.hub.console import directory, events, mail, overview, signing_in, tasks, tokens
from agentpost_cli.hub.console.rendering import console_routes

_PARTS = (overview, mail, directory, tasks, tokens, events)

ROUTES = [*signing_in.ROUTES, console_routes([handler for part in _PARTS for handler in part.HANDLERS])]
