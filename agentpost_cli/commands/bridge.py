"""The command that a host's plugin talks to."""

import signal
import sys

from agentpost.system import STOP_SIGNALS
from agentpost_cli.frame import Call, argument, command
from agentpost_cli.hosts.bridge.process import Bridge


@command(
    argument("host", metavar="HOST", help="a name for the host, such as pi; any name will do"),
    examples="agentpost bridge pi",
)
def bridge(call: Call) -> None:
    """A host's plugin starts it, and exchanges JSON lines with it until standard input ends."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the host.
    Bridge(call.options.host, call.root).run()
