"""The Prometheus metrics. No label holds a table, a player or an id.

The manual's table is made from their descriptions.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    disable_created_metrics,
)

from blackjack.serve.runtime.partition import Batch
from blackjack_contracts.commands import COMMAND_MODELS

CURRENCIES_MAX = 32  # Whoever opens a table chooses its currency; later ones count as "other".
LATENCY_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
RECOVERY_BOUNDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

_REFUSALS = {
    "command_rejected": "rejected",
    "command_repeated": "repeated",
    "command_stale": "stale",
}

Labels = tuple[str, ...]
_Sums = defaultdict[Labels, int]


class BatchHistogram(Histogram):
    def observe_all(self, amounts: list[float]) -> None:
        """This takes each lock once, whereas `observe` takes two for every amount."""
        ordered, counted = sorted(amounts), 0
        self._sum.inc(sum(ordered))
        for bound, bucket in zip(self._upper_bounds, self._buckets, strict=True):
            within = bisect_right(ordered, bound)
            bucket.inc(within - counted)
            counted = within


class Tally:
    """What one batch's answers add up to. Updating a metric takes a lock, so it is done once."""

    def __init__(self) -> None:
        self.answers: _Sums = defaultdict(int)  # By the types of the command and its first event.
        self.rejections: _Sums = defaultdict(int)  # The rest are by their metrics' labels.
        self.rounds: _Sums = defaultdict(int)
        self.stakes: _Sums = defaultdict(int)
        self.payouts: _Sums = defaultdict(int)
        self.queued: list[int] = []  # When the broker took each command.


class Metrics:
    """Counters hold what has committed in this process. Gauges are set when they are scraped."""

    def __init__(self, **about: str) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "blackjack", "registry": self.registry}

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, **ours)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, **ours)

        self.commands = counter(
            "commands",
            "Commands that the server has read. The outcome is accepted, rejected, repeated or "
            "stale. For a dead_letter or a forwarded command, the type is unknown.",
            "type",
            "outcome",
        )
        self.rejections = counter("rejections", "Commands that a table has rejected.", "reason")
        self.dead_letters = counter("dead_letters", "Records that reached no table.", "reason")
        self.rounds = counter(
            "rounds", "Rounds that have ended. The outcome is settled or void.", "mode", "outcome"
        )
        money = ("currency", "outcome")
        self.stakes = counter(
            "stakes", "Money staked, in minor units. It is counted when its round ends.", *money
        )
        self.payouts = counter(
            "payouts",
            "Money paid out, in minor units. It includes the stakes that come back.",
            *money,
        )
        self.transactions = counter(
            "transactions",
            "Kafka transactions, committed or aborted. One of unknown outcome counts as aborted.",
            "outcome",
        )
        self.partition_failures = counter(
            "partition_failures", "How often an error has made the server drop a partition."
        )
        self.latency = BatchHistogram(
            "command_latency_seconds",
            "The time from a broker's receipt of a command to the commit of its answer. It "
            "compares two machines' clocks.",
            buckets=LATENCY_BOUNDS,
            **ours,
        )
        self.recovery = Histogram(
            "recovery_seconds",
            "The time from gaining a partition to playing its tables.",
            buckets=RECOVERY_BOUNDS,
            **ours,
        )
        self.lag = gauge(
            "lag_records",
            "Offsets in a topic of commands that the server has not read yet. It includes those "
            "behind an open transaction.",
            "topic",
            "partition",
        )
        self.overdue = gauge(
            "oldest_overdue_window_seconds",
            "How late the most overdue window is. The extra time that a window gets after an "
            "outage does not count.",
        )
        self.frozen = gauge(
            "oldest_open_transaction_seconds",
            "How long an open transaction has frozen a partition. It is 0 for the first 4 seconds.",
        )
        self.halted = gauge("halted_tables", "Tables that wait for an operator.")
        self.tables = gauge(
            "tables",
            "This process's tables. The status is open, closing, closed or halted.",
            "status",
        )
        self.open_rounds = gauge(
            "open_rounds", "The open rounds that still need each master key.", "key_id"
        )
        self.partitions = gauge(
            "partitions",
            "This process's partitions. The state is serving, restoring, or unavailable if Kafka "
            "can't take their writes.",
            "state",
        )
        self.topic_partitions = gauge("topic_partitions", "The number of partitions in each topic.")
        self.live = gauge("live", "1 unless a partition is stuck.")
        self.ready = gauge("ready", "1 while this process is playing all of its partitions.")
        self.broker_up = gauge("broker_up", "1 while Kafka answers.")
        self.digest_changed = gauge(
            "digest_changed",
            "1 if the daily digest differs from that at the start. NaN if a file was unreadable.",
        )
        self.info = Info(
            "blackjack",
            "The version, the active key, and the software's digest at the start.",
            registry=self.registry,
        )
        self.info.info(about)
        ProcessCollector(**ours)
        self._currencies: set[str] = set()
        self._start_at_zero()

    def _start_at_zero(self) -> None:
        """Alerts need the zeros: Prometheus sees no increase in a series' first sample."""
        for counter, series in (
            (self.commands, product(COMMAND_MODELS, ["accepted", *_REFUSALS.values()])),
            (self.commands, product(["unknown"], ["dead_letter", "forwarded"])),
            (self.rounds, product(["live", "single"], ["settled", "void"])),
            (self.transactions, product(["committed", "aborted"])),
        ):
            for labels in series:
                counter.labels(*labels)

    def count(self, batch: Batch, tally: Tally, now_ms: int) -> None:
        """Count a batch that has committed. `tally` has the sums of its answers."""
        waits = [(now_ms - queued) / 1000 if queued < now_ms else 0 for queued in tally.queued]
        self.latency.observe_all(waits)
        for (command, answer), count in tally.answers.items():
            self.commands.labels(command, _REFUSALS.get(answer, "accepted")).inc(count)
        for counter, counts in ((self.rejections, tally.rejections), (self.rounds, tally.rounds)):
            for labels, count in counts.items():
                counter.labels(*labels).inc(count)
        for counter, sums in ((self.stakes, tally.stakes), (self.payouts, tally.payouts)):
            for (currency, ending), amount in sums.items():
                counter.labels(self._currency_label(currency), ending).inc(amount)
        for letter in batch.dead_letters:
            self.dead_letters.labels(letter.reason).inc()
        self.commands.labels("unknown", "dead_letter").inc(len(batch.dead_letters))
        self.commands.labels("unknown", "forwarded").inc(len(batch.forwards))
        self.transactions.labels("committed").inc()

    def _currency_label(self, currency: str) -> str:
        if len(self._currencies) < CURRENCIES_MAX:
            self._currencies.add(currency)
        return currency if currency in self._currencies else "other"


def set_all(gauge: Gauge, values: Mapping[Labels, float]) -> None:
    gauge.clear()
    for labels, value in values.items():
        gauge.labels(*labels).set(value)
