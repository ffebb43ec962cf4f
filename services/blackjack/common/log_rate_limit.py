"""Keeping a flood out of the log, and its size in it."""

import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import structlog
from structlog.typing import EventDict

log = structlog.get_logger()

PERIOD_SECONDS = 10
KINDS_MAX = 256  # In one period. Beyond it tables are lumped together, so memory is bounded.


class Kind(NamedTuple):
    """Lines of one event that are counted together."""

    lines_max: int
    reason: str | None = None  # Our own text.
    table: str | None = None  # Anybody's.


@dataclass(slots=True)
class _Tally:
    written: int = 0
    left_out: int = 0
    last_cause: str | None = None


class RateLimit:
    """A structlog processor, for lines that have a `rate_limit=Kind(...)`.

    A period begins with its first line, and ends with its summaries.
    """

    def __init__(self, seconds: float = PERIOD_SECONDS) -> None:
        self._seconds = seconds
        self._tallies: dict[tuple[str, Kind], _Tally] = {}
        self._lock = threading.RLock()  # A finalizer may log while this thread holds it.

    def __call__(self, _: object, __: str, line: EventDict) -> EventDict:
        kind = line.pop("rate_limit", None)
        if kind and not self.admits(line["event"], kind, line.get("cause")):
            raise structlog.DropEvent
        return line

    def admits(self, event: str, kind: Kind, cause: str | None = None) -> bool:
        with self._lock:
            key = (event, kind)
            if key not in self._tallies and len(self._tallies) >= KINDS_MAX:
                key = (event, kind._replace(table=None))
            tally = self._tallies.get(key) or self._begin(key)
            if tally.written < kind.lines_max:
                tally.written += 1
                return True
            tally.left_out += 1
            tally.last_cause = cause
            return False

    def summarise(self) -> None:
        """End the period."""
        with self._lock:
            tallies, self._tallies = self._tallies, {}
        for (event, kind), tally in tallies.items():
            if tally.left_out:
                about = {"reason": kind.reason, "table": kind.table, "last_cause": tally.last_cause}
                known = {name: value for name, value in about.items() if value is not None}
                log.warning("flood_summarised", of=event, count=tally.left_out, **known)

    def _begin(self, key: tuple[str, Kind]) -> _Tally:
        is_first = not self._tallies
        tally = self._tallies[key] = _Tally()
        if is_first and not sys.is_finalizing():  # Then starting a thread would wait for ever.
            # A thread, so that the summary comes though the flood stops, or the loop is stuck.
            timer = threading.Timer(self._seconds, self.summarise)
            timer.daemon = True
            with suppress(RuntimeError):  # Python is about to shut down.
                timer.start()
        return tally
