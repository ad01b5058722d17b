from ..model import Call, Run
from .driver import Driver


class Claude(Driver):
    id = name = "claude"

    def start(self, *arguments, agent=None, **options):
        return self.stage.claude(*arguments, launcher=self.launcher(agent), **options)

    def write(self, path):
        return Call("Write", {"file_path": str(self.stage.project / path), "content": "x = 1\n"})

    def dialog(self):
        return Run("touch made")
