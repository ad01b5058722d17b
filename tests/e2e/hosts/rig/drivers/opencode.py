import re

from .. import programs
from ..model import Call, Model, Run, Say
from ..waiting import until
from ..wire import chat_events
from .driver import Driver


class OpenCode2(Driver):
    id, name = "opencode2", "opencode"
    ready = "scripted-model"
    summary = (Say("## Objective\n- A summary."),)
    """The replies that a compaction takes from the script, which are those to requests with tools."""
    package, shell, path_field = "@opencode/cli", "shell", "path"
    subagent_tool, agent_field, next_agent_key = "subagent", "agent", "BTab"

    def prepare(self):
        """Version 2's terminals share one service and its settings, so the newest model answers them all."""
        self.link("opencode", programs.find(self.id, f"{self.package}-linux-*/bin/opencode"))
        self.stage.environment |= {
            "npm_config_offline": "true",  # Or version 1 tries for 70 seconds to download its plugin kit.
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        }
        self.model = Model()
        url = self.stage.serve(lambda _, body: chat_events(self.model, body, self.shell))
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"scripted-model": {}},
        }
        settings = {"model": "test/scripted-model", "provider": {"test": provider}}
        asks = {"permission": {"bash": {"*": "allow", "touch made": "ask"}}}
        self.put(".config/opencode/opencode.json", settings | asks)

    def variables(self, model):
        self.model = model
        return {}

    def write(self, path):
        return Call("write", {self.path_field: path, "content": "x = 1\n"})

    def dialog(self):
        return Run("touch made")

    def subagent(self):
        return Call(
            self.subagent_tool, {"description": "Help", "prompt": "Help.", self.agent_field: "general"}
        )

    def choose_next_agent(self, terminal, name):
        terminal.press(self.next_agent_key)
        until(lambda: re.search(rf"┃ +{name} ", terminal.screen()), terminal.screen)

    def interrupt(self, terminal):
        terminal.press("Escape")
        terminal.shows("again to interrupt")
        terminal.press("Escape")

    def grant(self, terminal):
        terminal.shows("Allow once")
        terminal.press("Enter")


class OpenCode1(OpenCode2):
    id = "opencode1"
    summary = ()
    package, shell, path_field = "opencode", "bash", "filePath"
    subagent_tool, agent_field, next_agent_key = "task", "subagent_type", "Tab"
