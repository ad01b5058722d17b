from ..model import Call
from .driver import Driver


class Codex(Driver):
    id = name = "codex"

    def start(self, *arguments, agent=None, **options):
        return self.stage.codex(*arguments, launcher=self.launcher(agent), **options)

    def write(self, path):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+x = 1\n*** End Patch\n")

    def dialog(self):
        escalated = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        return Call("exec_command", {"cmd": "touch made", **escalated})

    def queued(self, token):
        self.stage.watcher_has_spoken(token)
