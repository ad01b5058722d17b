"""Draw the diagrams of docs/concepts.md with Graphviz: `python -m tests.docs.diagrams`.

A task's steps come from the board's own table. A letter has no such table, so test_diagrams.py takes each of
its steps in a real office.
"""

import subprocess
from collections import defaultdict

from agentpost._tasks.transitions import TRANSITIONS
from tests.docs.pages import PROJECT

IMAGES = PROJECT / "docs/images"
LETTER_STEPS = [
    ("start", "send", "unread"),
    ("start", "send with a delay", "delayed"),
    ("delayed", "its time comes", "unread"),
    ("delayed", "retract", "retracted"),
    ("unread", "claim", "read"),
    ("unread", "reply", "read"),
    ("unread", "retract", "retracted"),
    ("unread", "its lifetime ends", "expired"),
    ("read", "release", "unread"),
    ("read", "release with a delay", "delayed"),
]
TASK_STEPS = [
    ("start", "open", "open"),
    *(
        (str(source), str(action), str(target))
        for action, (sources, target, _) in TRANSITIONS.items()
        for source in sources
        if source != target
    ),
]
# Each diagram has its steps, and the usual way through them, which is drawn in bold.
DIAGRAMS = {
    "letter": (LETTER_STEPS, ["start", "unread", "read"]),
    "task": (TASK_STEPS, ["start", "open", "claimed", "awaiting_approval", "done"]),
}


def arrows(steps):
    """Return the names of the steps for each pair of states."""
    names = defaultdict(list)
    for source, step, target in steps:
        names[source, target].append(step)
    return dict(names)


def draw(steps, usual_way):
    lines = [
        "digraph { bgcolor=white; pad=0.2; nodesep=0.35; ranksep=0.35",
        'node [shape=box, style="rounded,filled", fillcolor="#e8eaf6", color="#3f51b5", fontname=Helvetica]',
        'edge [fontname=Helvetica, fontsize=11, color="#9e9e9e", fontcolor="#555555"]',
        'start [shape=point, width=0.15, fillcolor="#3f51b5"]',
    ]
    for (source, target), names in arrows(steps).items():
        is_usual = source in usual_way and target in usual_way[usual_way.index(source) + 1 :][:1]
        style = ', penwidth=2, weight=20, color="#3f51b5", fontcolor="#283593"' if is_usual else ""
        label = "".join(rf"&nbsp;&nbsp;{name}\l" for name in names)
        lines.append(f'{source} -> {target} [label="{label}"{style}]')
    return subprocess.check_output(["dot", "-Tsvg"], input="\n".join([*lines, "}"]), text=True)


if __name__ == "__main__":
    for title, diagram in DIAGRAMS.items():
        (IMAGES / f"life-of-a-{title}.svg").write_text(draw(*diagram), encoding="utf-8")
