from .. import programs
from ..model import Call, Run, Say
from .driver import Driver


class Copilot(Driver):
    id = name = "copilot"
    ready = "commands"
    fresh_starts = ("/clear", "/new")
    compact = "/compact"

    def prepare(self):
        self.link("copilot", programs.find("copilot", ".bin/copilot"))
        approvals = [{"kind": "commands", "commandIdentifiers": ["await-gate"]}, {"kind": "write"}]
        project = str(self.stage.project)
        self.put(".copilot/config.json", {"trustedFolders": [project]})
        self.put(".copilot/permissions-config.json", {"locations": {project: {"tool_approvals": approvals}}})

    def variables(self, model):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_MODEL": "scripted-model",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_PROVIDER_BASE_URL": self.serve_chat(model, "bash"),
            "XDG_CACHE_HOME": str(programs.CACHE / "copilot" / "unpacked"),  # It unpacks 235 MB there, once.
        }

    def write(self, path):
        return Call("create", {"path": str(self.stage.project / path), "file_text": "x = 1\n"})

    def dialog(self):
        return Run("touch made")

    def interrupt(self, terminal):
        terminal.press("Escape")
        terminal.shows("again to")
        terminal.press("Escape")

    def subagent(self):
        return Call(
            "task",
            {"agent_type": "general-purpose", "name": "helper", "description": "Help", "prompt": "Help."},
        )

    def subagents_end(self):
        return [Say("Helped.")]
