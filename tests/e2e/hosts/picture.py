"""Takes the README's picture: the real Claude Code and Codex on scripted models, and `agentpost top`.

python tests/e2e/hosts/rig/programs.py
sh tests/e2e/hosts/offline.sh python -m tests.e2e.hosts.picture

It needs Playwright, Chromium, and a font with the hosts' symbols, such as Debian's fonts-symbola.
"""

import shutil
import tempfile
import time
from contextlib import closing
from io import StringIO
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from agentpost import TaskBoard, token_of
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import Stage
from tests.e2e.hosts.rig.terminal import Terminal

PICTURE = Path(__file__).parents[3] / "docs/images/crew.png"
COLUMNS = 66
STYLE = """
main { display: inline-grid; grid-template-columns: auto auto; gap: 10px; padding: 10px; background: #e8eaf6 }
section { background: #0c0c0c; border-radius: 6px; overflow: hidden }
section:last-child { grid-column: span 2 }
h2 { margin: 0; padding: 6px 10px; background: #3f51b5; color: white; font: bold 14px sans-serif }
pre { margin: 8px 10px; color: #d9d9d9; font: 13px/15px "DejaVu Sans Mono", monospace }
"""


def play(stage):
    """Let the lead hand a task over and ann ask the human. Return each terminal by its caption."""
    stage.daemon = stage.start_codex_daemon()
    stage.run(
        "git", "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-mStart"
    )
    for host in ("claude", "codex"):
        stage.agentpost("install", host, "--trust")
    stage.agentpost("join", "lead", "--new")
    worktree = stage.add_worktree("ann")
    stage.agentpost("join", "--new", "--project", worktree)
    lead = stage.codex(launcher=("agentpost", "codex"), cwd=stage.project)
    ann = stage.claude(launcher=("agentpost", "claude"), cwd=worktree)
    top = Terminal(stage, ["agentpost", "top"], None)
    for name in ("lead", "ann"):
        stage.becomes(name, "idle")
    lead.resize(COLUMNS, 20), ann.resize(COLUMNS, 20), top.resize(2 * COLUMNS + 4, 20)

    def claim(_):
        return Run(f"agentpost task-claim {TaskBoard('ann', root=stage.office).tasks()[0].id}")

    def read(_):
        return Run(f"agentpost next --message-id {token_of(stage.mailbox('ann').list()[0].message_id)}")

    lead.model.will(
        Run('agentpost task-open --title "Add the searches table" --area schema --to ann'),
        Say("ann has the schema. I will be woken when it is done."),
    )
    ann.model.will(
        read,
        claim,
        Run('agentpost question operator "May I drop it?" --subject "The old searches table"'),
        Say("I have claimed the task, and asked you about the old table."),
    )
    lead.enter("Add saved searches. Split it among the crew.")
    lead.shows("I will be woken"), ann.shows("I have claimed"), top.shows("Needs you (1)")
    time.sleep(3)  # The hosts end their turns, and `top` draws that.
    return {
        "You prompt the lead, in Codex": lead,
        "Mail wakes ann, in Claude Code": ann,
        "You watch and answer in agentpost top": top,
    }


def as_html(screen):
    console = Console(record=True, file=StringIO(), width=200)
    console.print(Text.from_ansi(screen.rstrip()))
    return console.export_html(theme=MONOKAI, inline_styles=True, code_format="<pre>{code}</pre>")


def main():
    with tempfile.TemporaryDirectory(prefix="") as folder, closing(Stage(Path(folder))) as stage:
        panes = [
            f"<section><h2>{caption}</h2>{as_html(terminal.screen_in_colour())}</section>"
            for caption, terminal in play(stage).items()
        ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            device_scale_factor=1.5
        )
        page.set_content(f"<style>{STYLE}</style><main>{''.join(panes)}</main>")
        page.locator("main").screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
