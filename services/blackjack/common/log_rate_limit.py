"""Keeping a flood out of the log, and its size in it."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

PERIOD_SECONDS = 10
KINDS_MAX = 256  # In one period. Beyond it tables are lumped together, so memory is bounded.

Line = dict[str, Any]


@dataclass(slots=True)
class _Tally:
    written: int = 0
    left_out: int = 0
    last_cause: str | None = None


class RateLimit:
    """Counts lines by kind. A period begins with its first line, and ends with its summaries."""

    def __init__(self, write: Callable[[list[Line]], None], seconds: float = PERIOD_SECONDS):
        self._write = write
        self._seconds = seconds
        self._tallies: dict[tuple[str, str | None, str | None], _Tally] = {}
        self._lock = threading.RLock()  # A finalizer may log while this thread holds it.

    def admits(
        self,
        lines_max: int,
        event: str,
        reason: str | None,
        table: str | None = None,
        cause: str | None = None,
    ) -> bool:
        """Whether to write this line. `reason` is our text; `table` may be anybody's."""
        with self._lock:
            kind = (event, reason, table)
            if kind not in self._tallies and len(self._tallies) >= KINDS_MAX:
                kind = (event, reason, None)
            tally = self._tallies.get(kind) or self._begin(kind)
            if tally.written < lines_max:
                tally.written += 1
                return True
            tally.left_out += 1
            tally.last_cause = cause
            return False

    def summarise(self) -> None:
        """End the period."""
        with self._lock:
            tallies, self._tallies = self._tallies, {}
        lines = []
        for (event, reason, table), tally in tallies.items():
            if tally.left_out:
                line = {"event": "flood_summarised", "level": "warning", "of": event}
                known = {"reason": reason, "table": table, "last_cause": tally.last_cause}
                lines.append(line | {"count": tally.left_out} | without_none(known))
        self._write(lines)

    def _begin(self, kind: tuple[str, str | None, str | None]) -> _Tally:
        is_first = not self._tallies
        tally = self._tallies[kind] = _Tally()
        if is_first and not sys.is_finalizing():  # Then starting a thread would wait for ever.
            # A thread, so that the summary comes though the flood stops, or the loop is stuck.
            timer = threading.Timer(self._seconds, self.summarise)
            timer.daemon = True
            with suppress(RuntimeError):  # Python is about to shut down.
                timer.start()
        return tally


def without_none(fields: Line) -> Line:
    return {name: value for name, value in fields.items() if value is not None}
