from .. import programs
from ..model import Call, Run
from ..wire import gemini_events
from .driver import Driver

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-pro"},  # With no model named, each prompt costs a routing request.
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}
POLICY = """[[rule]]
toolName = "run_shell_command"
commandPrefix = "await-gate"
decision = "allow"
priority = 100

[[rule]]
toolName = "write_file"
decision = "allow"
priority = 100
"""


class Gemini(Driver):
    id = name = "gemini"
    ready = "Type your message"
    fresh_starts = ("/clear",)
    compact = "/compress"

    def prepare(self):
        self.link("gemini", programs.find("gemini", ".bin/gemini"))
        self.put(".gemini/settings.json", SETTINGS)
        self.put(".gemini/trustedFolders.json", {str(self.stage.folder): "TRUST_FOLDER"})
        self.put(".gemini/policies/theirs.toml", POLICY)

    def variables(self, model):
        url = self.stage.serve(lambda _, body: gemini_events(model, body))
        return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}

    def write(self, path):
        return Call("write_file", {"file_path": path, "content": "x = 1\n"})

    def dialog(self):
        return Run("touch made")

    def grant(self, terminal):
        terminal.shows("Allow once")
        terminal.press("Enter")

    def interrupt(self, terminal):
        terminal.press("Escape")
        terminal.shows("Request cancelled")

    def subagent(self):
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": "Help."})

    def subagents_end(self):
        return [Call("complete_task", {"result": {"response": "Helped."}})]
