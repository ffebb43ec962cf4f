"""When each open window may be expired.

A window gets its full length on this process's own monotonic clock, counted from when its
opening was durable, from a restore, or from the end of an outage, whichever is latest.
"""

import heapq
from typing import NamedTuple

from blackjack.engine.state import TableState
from blackjack_contracts.commands import Expire
from blackjack_contracts.topics import Lane

RESEND_SECONDS = 5.0  # An expiry is only ever late behind a backlog, which copies would lengthen.


class Expiry(NamedTuple):
    table: str
    lane: Lane  # The topic whose commands it cuts off.
    command: bytes


class _Timer(NamedTuple):
    due: float
    table: str
    round_id: str
    window: int
    seconds: float
    lane: Lane


class Timers:
    def __init__(self) -> None:
        self._running: dict[str, _Timer] = {}
        self._queue: list[_Timer] = []  # A heap, which also holds timers since replaced.

    def watch(self, table: TableState, now: float) -> None:
        """Start, keep or stop the table's timer, to match its open window."""
        round_ = table.round
        if round_ is None or (window := round_.window) is None or table.halted:
            self._running.pop(table.id, None)
            return
        timer = self._running.get(table.id)
        if timer is None or timer.window != window.number or timer.round_id != round_.id:
            seconds = table.config.window_ms(window.kind) / 1000
            lane: Lane = "bets" if window.kind == "bets" else "actions"
            self._start(_Timer(now + seconds, table.id, round_.id, window.number, seconds, lane))

    def next_due(self) -> float | None:
        queue = self._queue
        while queue and self._running.get(queue[0].table) is not queue[0]:
            heapq.heappop(queue)
        return queue[0].due if queue else None

    def take_due(self, now: float, steady_since: float = float("-inf")) -> list[Expiry]:
        """Return the expiries to send now. Each is due again until its window closes."""
        expiries = []
        while (due := self.next_due()) is not None and due <= now:
            timer = heapq.heappop(self._queue)
            if steady_since + timer.seconds > now:
                self._start(timer._replace(due=steady_since + timer.seconds))
                continue
            self._start(timer._replace(due=now + RESEND_SECONDS))
            command = Expire(
                id=f"expire-{timer.round_id}-{timer.window}",
                table=timer.table,
                round_id=timer.round_id,
                window=timer.window,
            )
            expiries.append(Expiry(timer.table, timer.lane, command.to_json()))
        return expiries

    def _start(self, timer: _Timer) -> None:
        self._running[timer.table] = timer
        heapq.heappush(self._queue, timer)
        if len(self._queue) > 2 * len(self._running) + 64:
            self._queue = sorted(self._running.values())
