"""Pi's extension and skill. Pi loads both from its folder, with no setting and no consent."""

import os
from pathlib import Path

from ..bridge.plugin import client
from ..edits import Changes
from ..integration import Check, Integration, skill
from ..processes import dotted, version_of

_OLDEST_VERSION = (1, 1, 0)
"""Before it, Pi did not say whether Esc had ended a turn."""


class PiIntegration(Integration):
    def files(self) -> Changes:
        home = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()
        extension = home / "extensions" / "agentpost"
        return {
            extension / "bridge.mjs": client(),
            extension / "index.js": Path(__file__).with_name("extension.js").read_text(encoding="utf-8"),
            home / "skills" / "agentpost" / "SKILL.md": skill(),
        }

    def program_checks(self) -> list[Check]:
        found = version_of("pi")
        oldest, version = dotted(_OLDEST_VERSION), dotted(found)
        if not found:
            return [Check("version", f"`pi --version` gave no version. The extension needs {oldest}.")]
        if found < _OLDEST_VERSION:
            problem = f"Pi is {version}, and the extension needs {oldest} or newer."
            return [Check("version", problem, "Run `npm install -g @earendil-works/pi-coding-agent`.")]
        return [Check("version", f"Pi {version} can run the extension.")]
