"""How this process is doing, read from its workers on demand, so that play pays nothing for it."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aiokafka import TopicPartition
from prometheus_client.core import Metric

from blackjack.common import logs
from blackjack.common.clock import wall_time
from blackjack.common.log_rate_limit import Line, without_none
from blackjack.engine.state import TableState
from blackjack.server.manager import PartitionManager
from blackjack.server.metrics import Labels, gauge
from blackjack.server.monitor import Frozen
from blackjack.server.telemetry import HALT_ADVICE

STUCK_SECONDS = 60  # Of a partition that Kafka serves. A commit's deadline is half of it.
FROZEN_SECONDS = 4  # A sender's healthy transaction is over long before.
OVERDUE_SECONDS = 5  # An expiry's round trip takes milliseconds.
REMINDER_SECONDS = 60  # A log that is read from its end must still show what is wrong.
REMINDED_TABLES_MAX = 20  # Of each kind, in one reminder.
WATCH_SECONDS = 0.5
PARTITIONS_NAMED_MAX = 12
FROZEN_ADVICE = "See 'A frozen partition' in docs/runbook.md."


class Overdue(NamedTuple):
    seconds: float
    partition: int
    table: TableState


class Health:
    def __init__(self, manager: PartitionManager) -> None:
        self._manager = manager
        self._context = manager.context
        self._monitor = manager.context.monitor
        self._lost_at: float | None = None
        self._told_troubles: set[str] = set()
        self._told_frozen: set[TopicPartition] = set()

    def why_not_live(self) -> str | None:
        """An outage is not being stuck: a restart would not cure it."""
        for number, worker in self._manager.workers.items():
            if worker.partition and (since := self._monitor.steady_since(number)) is not None:
                silence = time.monotonic() - max(worker.last_turn, since)
                if silence > STUCK_SECONDS:
                    return f"partition {number} is stuck: no turn for {silence:.0f} seconds"
        return None

    def why_not_ready(self) -> str | None:
        if not self._monitor.has_broker:
            return "no broker answers"
        manager = self._manager
        # With no partitions yet, the first shows what may be keeping the group from its work.
        if troubles := self._troubles([0] if manager.assigned is None else manager.assigned):
            return "; ".join(f"{_named(numbers)}: {cause}" for cause, numbers in troubles.items())
        if manager.assigned is None:
            return "waiting for the group to deal out the partitions"
        return f"restoring {_named(manager.restoring)}" if manager.restoring else None

    def frozen(self) -> dict[TopicPartition, Frozen]:
        """This process's partitions in which an open transaction holds readers back.

        Any transaction stays open through an outage, so the time counts from its end.
        """
        found, now = {}, time.monotonic()
        for place, frozen in self._monitor.frozen.items():
            if place.partition in self._manager.workers:
                steady = now - (self._monitor.steady_since(place.partition) or now)
                if min(frozen.seconds, steady) >= FROZEN_SECONDS:
                    found[place] = frozen
        return found

    def collect(self) -> Iterator[Metric]:
        workers, config, monitor = self._manager.workers, self._context.config, self._monitor
        tables = [table for _, table in self._tables()]
        statuses = Counter({(status,): 0 for status in ("open", "closing", "closed", "halted")})
        statuses.update(("halted" if table.halted else table.status,) for table in tables)
        keys = Counter((table.round.key_id,) for table in tables if table.round)
        states = Counter({(state,): 0 for state in ("serving", "restoring", "unavailable")})
        states.update((self._state_of(number),) for number in workers)
        overdue = max([window.seconds for window in self._overdue()], default=0)
        frozen = max([each.seconds for each in self.frozen().values()], default=0)
        for name, about, value in (
            ("live", "1 unless a partition is stuck.", self.why_not_live() is None),
            ("ready", "1 while all its partitions play.", self.why_not_ready() is None),
            ("broker_up", "1 while Kafka answers.", monitor.has_broker),
            ("topic_partitions", "Partitions of each topic.", config.partitions),
            ("halted_tables", "Tables that wait for an operator.", statuses["halted",]),
            ("oldest_overdue_window_seconds", "How late the latest window is.", overdue),
            ("oldest_open_transaction_seconds", "How long a partition is frozen.", frozen),
        ):
            yield gauge(name, about, (), {(): value})
        yield gauge("partitions", "Partitions of this process.", ("state",), dict(states.items()))
        yield gauge("tables", "Tables of this process.", ("status",), dict(statuses.items()))
        yield gauge("open_rounds", "Open rounds, by their key.", ("key_id",), dict(keys.items()))
        yield gauge("lag_records", "Records not yet taken.", ("topic", "partition"), self._lags())

    async def watch(self) -> None:
        """Log what no commit tells: outages, and the tables that need somebody."""
        reminded_at = time.monotonic()
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            logs.write(self.changes())
            if time.monotonic() - reminded_at >= REMINDER_SECONDS:
                reminded_at = time.monotonic()
                logs.write(self.reminders())

    def changes(self) -> list[Line]:
        lines: list[Line] = []
        if not self._monitor.has_broker:
            if self._lost_at is None:
                self._lost_at = time.monotonic()
                bootstrap = self._context.cluster.connection.bootstrap
                lines.append({"event": "broker_lost", "level": "error", "bootstrap": bootstrap})
            return lines
        if self._lost_at is not None:
            seconds, self._lost_at = round(time.monotonic() - self._lost_at, 1), None
            lines.append({"event": "broker_back", "level": "info", "seconds": seconds})
        troubles, frozen = self._troubles(self._manager.workers), self.frozen()
        for cause, numbers in troubles.items():
            if cause not in self._told_troubles:
                line = {"event": "partitions_unavailable", "level": "error", "partitions": numbers}
                lines.append(line | {"detail": cause})
        if self._told_troubles and not troubles:
            lines.append({"event": "partitions_available", "level": "info"})
        lines += [_frozen(place, frozen[place]) for place in frozen.keys() - self._told_frozen]
        self._told_troubles, self._told_frozen = set(troubles), set(frozen)
        return lines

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
        lines += [_frozen(place, frozen) for place, frozen in self.frozen().items()]
        if stuck := self.why_not_live():
            lines.append({"event": "service_stuck", "level": "error", "detail": stuck})
        return lines

    def _troubles(self, numbers: Iterable[int]) -> dict[str, list[int]]:
        """The partitions that Kafka can't serve, by the cause."""
        troubles = defaultdict(list)
        for number in sorted(numbers):
            if cause := self._monitor.trouble(number):
                troubles[cause].append(number)
        return troubles

    def _state_of(self, number: int) -> str:
        if self._monitor.trouble(number):
            return "unavailable"
        return "serving" if self._manager.workers[number].partition else "restoring"

    def _tables(self) -> Iterator[tuple[int, TableState]]:
        for number, worker in self._manager.workers.items():
            if worker.partition:
                for table in worker.partition.tables.by_id.values():
                    yield number, table

    def _overdue(self) -> Iterator[Overdue]:
        """After an outage or a restore a window gets its full length again, and is not late."""
        now, now_ms = time.monotonic(), wall_time()
        restarted = self._context.telemetry.timers_restarted
        steady = {number: self._monitor.steady_since(number) for number in self._manager.workers}
        for number, table in self._tables():
            if (since := steady[number]) is None or table.halted:
                continue
            if table.round and (window := table.round.window):
                running = now - max(since, restarted.get(number, 0))
                late_ms = min(
                    now_ms - window.deadline, running * 1000 - table.config.window_ms(window.kind)
                )
                if late_ms > 0:
                    yield Overdue(late_ms / 1000, number, table)

    def _lags(self) -> dict[Labels, float]:
        ends = self._monitor.ends
        return {
            (place.topic, str(place.partition)): max(0, ends[place] - offset)
            for worker in self._manager.workers.values()
            for place, offset in worker.offsets.items()
            if place in ends
        }


def _named(numbers: list[int]) -> str:
    more = len(numbers) - PARTITIONS_NAMED_MAX
    return f"partitions {numbers[:PARTITIONS_NAMED_MAX]}" + (f" and {more} more" * (more > 0))


def _frozen(place: TopicPartition, frozen: Frozen) -> Line:
    line = {"event": "partition_frozen", "level": "error", **place._asdict()}
    return line | {
        "offset": frozen.offset,
        "seconds": round(frozen.seconds),
        "advice": FROZEN_ADVICE,
    }


def _about(event: str, partition: int, table: TableState) -> Line:
    round_ = table.round
    line = {"event": event, "level": "error", "table": table.id, "partition": partition}
    return without_none(
        line | {"round": round_ and round_.number, "round_id": round_ and round_.id}
    )
