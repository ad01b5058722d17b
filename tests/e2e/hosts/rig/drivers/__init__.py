"""One driver for each real host. A driver in `DRIVERS` is a row of the conformance suite."""

from .claude import Claude
from .codex import Codex

DRIVERS = {driver.id: driver for driver in (Claude, Codex)}
