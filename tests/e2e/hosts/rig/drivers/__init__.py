"""One driver for each real host. A driver in `DRIVERS` is a row of the conformance suite."""

from .claude import Claude
from .codex import Codex
from .copilot import Copilot
from .gemini import Gemini
from .opencode import OpenCode1, OpenCode2
from .pi import Pi

DRIVERS = {driver.id: driver for driver in (Claude, Codex, OpenCode2, OpenCode1, Pi, Copilot, Gemini)}
