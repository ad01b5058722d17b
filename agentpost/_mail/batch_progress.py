"""A batch's progress bar, on standard error."""

import sys

from rich import progress
from rich.console import Console


class ProgressBar:
    def __init__(self, title: str, total: int) -> None:
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[note]}", style="red"),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            redirect_stdout=sys.stdout.isatty(),  # Output that goes to a pipe must stay there.
        )
        self._task = self._bar.add_task(title, total=total, note="")
        self._bar.start()

    def show(self, ended: int, unanswered: int) -> None:
        self._bar.update(self._task, completed=ended, note=f"{unanswered:,} unanswered" if unanswered else "")

    def close(self) -> None:
        self._bar.stop()
