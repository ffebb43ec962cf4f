"""Showing the progress of a long read."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

IDLE_SECONDS = 0.2  # A reader that follows a record gives an empty batch after waiting this long.
QUIET_SECONDS = 0.7  # Quicker work shows no bar, and output that keeps coming is not broken up.
REDRAW_SECONDS = 0.1


class Progress:
    """What a reader reports its progress to. This base class shows nothing."""

    enabled = False

    def show(self, done: int, total: int | None) -> None:
        pass

    def hide(self) -> None:
        pass


class ProgressBar(Progress):
    """A bar on standard error, which appears only if the work turns out to be long."""

    def __init__(self, label: str = "Reading the record") -> None:
        self._label = label
        self.enabled = sys.stderr.isatty()
        self._due = time.monotonic() + QUIET_SECONDS
        self._bar: rich.progress.Progress | None = None

    def show(self, done: int, total: int | None) -> None:
        if not self.enabled or time.monotonic() < self._due:
            return
        if self._bar is None:
            self._bar = _started_bar(self._label)
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)
        self._due = time.monotonic() + REDRAW_SECONDS

    def hide(self) -> None:
        """Clear the line, before anything else is printed."""
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
        self._due = time.monotonic() + QUIET_SECONDS


def _started_bar(label: str) -> "rich.progress.Progress":
    import rich.progress
    from rich.console import Console  # Slow to import.

    bar = rich.progress.Progress(
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task(label)
    bar.start()
    return bar
