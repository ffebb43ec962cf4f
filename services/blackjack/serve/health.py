"""The process's health. It is read from the workers on demand, so it does not slow play."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

import structlog
from aiokafka import TopicPartition
from prometheus_client import generate_latest

from blackjack.common.clock import wall_time
from blackjack.engine.state import TableState
from blackjack.serve.manager import PartitionManager
from blackjack.serve.metrics import Labels, set_all
from blackjack.serve.monitor import Frozen
from blackjack.serve.telemetry import HALT_ADVICE
from blackjack_contracts.fields import TableStatus

log = structlog.get_logger()

STUCK_SECONDS = 60  # Of a partition that Kafka serves. A commit's deadline is half of it.
FROZEN_SECONDS = 4  # A sender's healthy transaction is over long before.
OVERDUE_SECONDS = 5  # An expiry's round trip takes milliseconds.
REMINDER_SECONDS = 60  # A log that is read from its end must still show what is wrong.
REMINDED_TABLES_MAX = 20  # Of each kind, in one reminder.
WATCH_SECONDS = 0.5
PARTITIONS_NAMED_MAX = 12
FROZEN_ADVICE = "See 'A frozen partition' in docs/repairs.md."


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
        self._logged_troubles: set[str] = set()
        self._logged_frozen: set[TopicPartition] = set()

    def why_not_live(self) -> str | None:
        """An outage of Kafka does not count, since a restart would not cure it."""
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
        for tp, frozen in self._monitor.frozen.items():
            if tp.partition in self._manager.workers:
                steady = now - (self._monitor.steady_since(tp.partition) or now)
                if min(frozen.seconds, steady) >= FROZEN_SECONDS:
                    found[tp] = frozen
        return found

    def exposition(self) -> bytes:
        """Return the metrics in Prometheus's text format."""
        workers, metrics = self._manager.workers, self._context.telemetry.metrics
        tables = [table for _, table in self._tables()]
        statuses = Counter[Labels]({(each,): 0 for each in get_args(TableStatus)})
        statuses.update(("halted" if table.halted else table.status,) for table in tables)
        states = Counter[Labels]({(each,): 0 for each in ("serving", "restoring", "unavailable")})
        states.update((self._state_of(number),) for number in workers)
        keys = Counter[Labels]((table.round.key_id,) for table in tables if table.round)
        for partition in filter(None, [worker.partition for worker in workers.values()]):
            for kind, count in partition.tables.by_id.packed_counts.items():
                statuses[kind.status,] += count
                keys.update({(kind.key_id,): count} if kind.key_id and count else {})
        set_all(metrics.tables, statuses)
        set_all(metrics.partitions, states)
        set_all(metrics.open_rounds, keys)
        set_all(metrics.lag, self._lags())
        metrics.live.set(self.why_not_live() is None)
        metrics.ready.set(self.why_not_ready() is None)
        metrics.broker_up.set(self._monitor.has_broker)
        metrics.topic_partitions.set(self._context.config.partitions)
        metrics.halted.set(statuses["halted",])
        metrics.overdue.set(max([window.seconds for window in self._overdue()], default=0))
        metrics.frozen.set(max([each.seconds for each in self.frozen().values()], default=0))
        return generate_latest(metrics.registry)

    async def watch(self) -> None:
        """Log the troubles that no commit shows: outages, and tables that need an operator."""
        reminded_at = time.monotonic()
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            self._log_changes()
            if time.monotonic() - reminded_at >= REMINDER_SECONDS:
                reminded_at = time.monotonic()
                self.remind()

    def remind(self) -> None:
        halted = [(number, table) for number, table in self._tables() if table.halted]
        for number, table in halted[:REMINDED_TABLES_MAX]:
            log.error("table_still_halted", **_about(number, table), advice=HALT_ADVICE)
        overdue = [window for window in self._overdue() if window.seconds > OVERDUE_SECONDS]
        overdue.sort(key=lambda window: -window.seconds)
        for seconds, number, table in overdue[:REMINDED_TABLES_MAX]:
            log.error("window_overdue", **_about(number, table), seconds=round(seconds, 1))
        for tp, frozen in self.frozen().items():
            _log_frozen(tp, frozen)
        if stuck := self.why_not_live():
            log.error("service_stuck", detail=stuck)

    def _log_changes(self) -> None:
        if not self._monitor.has_broker:
            if self._lost_at is None:
                self._lost_at = time.monotonic()
                log.error("broker_lost", bootstrap=self._context.cluster.connection.bootstrap)
            return
        if self._lost_at is not None:
            log.info("broker_back", seconds=round(time.monotonic() - self._lost_at, 1))
            self._lost_at = None
        troubles, frozen = self._troubles(self._manager.workers), self.frozen()
        for cause in troubles.keys() - self._logged_troubles:
            log.error("partitions_unavailable", partitions=troubles[cause], detail=cause)
        if self._logged_troubles and not troubles:
            log.info("partitions_available")
        for tp in frozen.keys() - self._logged_frozen:
            _log_frozen(tp, frozen[tp])
        self._logged_troubles, self._logged_frozen = set(troubles), set(frozen)

    def _troubles(self, numbers: Iterable[int]) -> dict[str, list[int]]:
        """Group the partitions that Kafka can't serve by the cause."""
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
        """The packed tables are left out, since they are idle."""
        for number, worker in self._manager.workers.items():
            if worker.partition:
                for table in worker.partition.tables.by_id.unpacked.values():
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
            (tp.topic, str(tp.partition)): max(0, ends[tp] - offset)
            for worker in self._manager.workers.values()
            for tp, offset in worker.offsets.items()
            if tp in ends
        }


def _named(numbers: list[int]) -> str:
    more = len(numbers) - PARTITIONS_NAMED_MAX
    return f"partitions {numbers[:PARTITIONS_NAMED_MAX]}" + (f" and {more} more" * (more > 0))


def _log_frozen(tp: TopicPartition, frozen: Frozen) -> None:
    held = {"offset": frozen.offset, "seconds": round(frozen.seconds)}
    log.error("partition_frozen", **tp._asdict(), **held, advice=FROZEN_ADVICE)


def _about(partition: int, table: TableState) -> dict[str, object]:
    round_ = {"round": table.round.number, "round_id": table.round.id} if table.round else {}
    return {"table": table.id, "partition": partition, **round_}
