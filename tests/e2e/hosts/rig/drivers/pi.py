from .. import programs
from ..model import Call, Run
from .driver import Driver

# Pi has no dialogs of its own, so this stands for the extension with which a user adds them.
ASKING_EXTENSION = """export default (pi) => pi.on("tool_call", async ({ input }, ctx) => {
  if (input.command === "touch made") await ctx.ui.confirm("Allow it?", input.command);
});
"""


class Pi(Driver):
    id = name = "pi"
    ready = "scripted-model"
    summary = ()

    def prepare(self):
        self.link("node", programs.find("pi", "node-linux-*/bin/node"))
        self.link("pi", programs.find("pi", ".bin/pi"))
        self.stage.environment["PI_OFFLINE"] = "1"
        default = {"defaultProvider": "test", "defaultModel": "scripted-model"}
        self.put(".pi/agent/settings.json", default | {"compaction": {"keepRecentTokens": 1}})
        self.put(".pi/agent/extensions/asking.js", ASKING_EXTENSION)

    def variables(self, model):
        api = {"baseUrl": self.serve_chat(model, "bash"), "api": "openai-completions", "apiKey": "dummy"}
        self.put(
            ".pi/agent/models.json", {"providers": {"test": api | {"models": [{"id": "scripted-model"}]}}}
        )
        return {}

    def write(self, path):
        return Call("write", {"path": path, "content": "x = 1\n"})

    def dialog(self):
        return Run("touch made")

    def grant(self, terminal):
        terminal.shows("Allow it?")
        terminal.press("Enter")
