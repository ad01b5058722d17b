"""The link and the spools, as rows under the columns of `status`."""

import agentpost
from agentpost.relay import Link
from agentpost_cli.output import Row
from agentpost_cli.showing import Output


def link_rows(output: Output, link: Link) -> list[Row]:
    now = agentpost.now()
    here = (
        f"@{link.office}",
        _state(link.is_connected),
        "relay",
        None,
        None,
        f"this office; {link.describe()}",
    )
    others = [
        (f"@{s.office}", _state(s.is_online), "relay", output.time(s.last_heard), s.letters, s.describe(now))
        for s in link.spools
    ]
    return [here, *others]


def _state(is_online: bool) -> str:
    return "online" if is_online else "offline"
