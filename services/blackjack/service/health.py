"""How this process is doing, read from its workers on demand, so that play pays nothing for it."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prometheus_client.core import Metric

from blackjack import logs
from blackjack.engine.state import Table
from blackjack.floods import Line, without_none
from blackjack.host.clock import wall_time
from blackjack.service.logbook import HALT_ADVICE
from blackjack.service.metrics import Labels, gauge
from blackjack.service.owner import Owner

STUCK_SECONDS = 60  # Every call in a worker's turn has a deadline, and they add up to less.
OVERDUE_SECONDS = 5  # An expiry's round trip takes milliseconds.
REMINDER_SECONDS = 60  # A log that is read from its end must still show what is wrong.
REMINDED_TABLES_MAX = 20  # Of each kind, in one reminder.
WATCH_SECONDS = 0.5


class Overdue(NamedTuple):
    seconds: float
    partition: int
    table: Table


class Health:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._around = owner.surroundings

    def why_not_live(self) -> str | None:
        """An outage is not being stuck: a restart would not cure it."""
        if (steady_since := self._around.pulse.steady_since) is None:
            return None
        for number, worker in self._owner.workers.items():
            silence = time.monotonic() - max(worker.last_turn, steady_since)
            if worker.partition and silence > STUCK_SECONDS:
                return f"partition {number} is stuck: no turn for {silence:.0f} seconds"
        return None

    def why_not_ready(self) -> str | None:
        if self._owner.is_ready:
            return None
        if self._around.pulse.steady_since is None:
            return "no broker answers"
        if restoring := [n for n, worker in self._owner.workers.items() if not worker.partition]:
            return f"restoring partitions {sorted(restoring)}"
        return "waiting for the group to deal out the partitions"

    def collect(self) -> Iterator[Metric]:
        workers, layout = self._owner.workers.values(), self._around.layout
        tables = [table for _, table in self._tables()]
        serving = sum(worker.partition is not None for worker in workers)
        statuses = Counter({(status,): 0 for status in ("open", "closing", "closed", "halted")})
        statuses.update(("halted" if table.halted else table.status,) for table in tables)
        keys = Counter((table.round.key_id,) for table in tables if table.round)
        states = {("serving",): serving, ("restoring",): len(workers) - serving}
        overdue = max([window.seconds for window in self._overdue()], default=0)
        for name, about, value in (
            ("live", "1 unless a partition is stuck.", self.why_not_live() is None),
            ("ready", "1 with a broker, and all restored.", self._owner.is_ready),
            ("broker_up", "1 while Kafka answers.", self._around.pulse.steady_since is not None),
            ("topic_partitions", "Partitions of each topic.", layout.partitions),
            ("halted_tables", "Tables that wait for an operator.", statuses["halted",]),
            ("oldest_overdue_window_seconds", "How late the latest window is.", overdue),
        ):
            yield gauge(name, about, (), {(): value})
        yield gauge("partitions", "Partitions of this process.", ("state",), dict(states.items()))
        yield gauge("tables", "Tables of this process.", ("status",), dict(statuses.items()))
        yield gauge("open_rounds", "Open rounds, by their key.", ("key_id",), dict(keys.items()))
        yield gauge("lag_records", "Records not yet taken.", ("topic", "partition"), self._lags())

    async def watch(self) -> None:
        """Log what no commit tells: outages, and the tables that need somebody."""
        lost_at: float | None = None
        had_broker, reminded_at = False, time.monotonic()
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            now, has_broker = time.monotonic(), self._around.pulse.steady_since is not None
            if had_broker and not has_broker:
                lost_at, bootstrap = now, self._around.connection.bootstrap
                logs.write([{"event": "broker_lost", "level": "error", "bootstrap": bootstrap}])
            elif has_broker and lost_at is not None:
                seconds, lost_at = round(now - lost_at, 1), None
                logs.write([{"event": "broker_back", "level": "info", "seconds": seconds}])
            had_broker = has_broker
            if now - reminded_at >= REMINDER_SECONDS:
                reminded_at = now
                logs.write(self.reminders())

    def reminders(self) -> list[Line]:
        halted = [(number, table) for number, table in self._tables() if table.halted]
        overdue = [window for window in self._overdue() if window.seconds > OVERDUE_SECONDS]
        overdue.sort(key=lambda window: -window.seconds)
        lines = [
            _about("table_still_halted", number, table) | {"advice": HALT_ADVICE}
            for number, table in halted[:REMINDED_TABLES_MAX]
        ]
        lines += [
            _about("window_overdue", number, table) | {"seconds": round(seconds, 1)}
            for seconds, number, table in overdue[:REMINDED_TABLES_MAX]
        ]
        if stuck := self.why_not_live():
            lines.append({"event": "service_stuck", "level": "error", "detail": stuck})
        return lines

    def _tables(self) -> Iterator[tuple[int, Table]]:
        for number, worker in self._owner.workers.items():
            if worker.partition:
                for table in worker.partition.tables.by_id.values():
                    yield number, table

    def _overdue(self) -> Iterator[Overdue]:
        """After an outage or a restore a window gets its full length again, and is not late."""
        if (steady_since := self._around.pulse.steady_since) is None:
            return
        now, now_ms, restarted = (
            time.monotonic(),
            wall_time(),
            self._around.logbook.timers_restarted,
        )
        for number, table in self._tables():
            if table.round and (window := table.round.window) and not table.halted:
                running = now - max(steady_since, restarted.get(number, 0))
                late_ms = min(
                    now_ms - window.deadline, running * 1000 - table.terms.window_ms(window.kind)
                )
                if late_ms > 0:
                    yield Overdue(late_ms / 1000, number, table)

    def _lags(self) -> dict[Labels, float]:
        ends = self._around.pulse.ends
        return {
            (place.topic, str(place.partition)): max(0, ends[place] - offset)
            for worker in self._owner.workers.values()
            for place, offset in worker.offsets.items()
            if place in ends
        }


def _about(event: str, partition: int, table: Table) -> Line:
    round_ = table.round
    line = {"event": event, "level": "error", "table": table.id, "partition": partition}
    return without_none(
        line | {"round": round_ and round_.number, "round_id": round_ and round_.id}
    )
