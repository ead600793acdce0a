"""An evaluation's progress on standard error: a bar on a terminal, and otherwise a few lines."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from a3c.api.evaluate import Watcher
from a3c.cli.text import printable


def plain_console(stderr: bool = False) -> Console:
    """Names and labels are printed as text, never as markup."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console


class TerminalWatcher(Watcher):
    def __init__(self) -> None:
        self._console = plain_console(stderr=True)
        columns = "Replaying", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        self._bar = Progress(*columns, console=self._console, transient=True)
        self._tenths = 0

    def say(self, sentence: str) -> None:
        self._console.print(printable(sentence))

    def progress(self, done: int, total: int) -> None:
        # Each round of replays counts from the start.
        self._tenths = min(self._tenths, 10 * done // total)
        if self._console.is_terminal:
            if not self._bar.tasks:
                self._bar.start()
                self._bar.add_task("")
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        elif 10 * done // total > self._tenths:
            self._tenths = 10 * done // total
            self.say(f"Replaying: {done} of {total} tasks")

    def close(self) -> None:
        if self._bar.tasks:
            self._bar.stop()
