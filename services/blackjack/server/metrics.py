"""The Prometheus metrics. No label holds a table, a player or an id.

Counts are plain dictionaries, since prometheus_client's own take a lock for each command.
Gauges are read from the workers when they are scraped.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, product
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from blackjack.runtime.partition import Batch
from blackjack_contracts.commands import COMMAND_MODELS

CURRENCIES_MAX = 32  # Whoever opens a table chooses its currency; later ones count as "other".
LATENCY_BOUNDS_MS = (5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000)
RECOVERY_BOUNDS_MS = (100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000)

_REFUSALS = {
    "command_rejected": "rejected",
    "command_repeated": "repeated",
    "command_stale": "stale",
}

Labels = tuple[str, ...]


class Histogram:
    def __init__(self, bounds_ms: Sequence[int]) -> None:
        self._bounds = bounds_ms
        self._counts = [0] * (len(bounds_ms) + 1)
        self._sum_ms = 0.0

    def observe(self, durations_ms: Sequence[float]) -> None:
        bounds, counts = self._bounds, self._counts
        for duration in durations_ms:
            counts[bisect_left(bounds, duration)] += 1
        self._sum_ms += sum(durations_ms)

    def family(self, name: str, about: str) -> Metric:
        bounds = [*(str(bound / 1000) for bound in self._bounds), "+Inf"]
        buckets = list(zip(bounds, accumulate(self._counts), strict=True))
        return HistogramMetricFamily(f"blackjack_{name}", about, buckets, self._sum_ms / 1000)


class Metrics:
    """What has committed in this process."""

    def __init__(self) -> None:
        # Alerts need the zeros: Prometheus sees no increase in a series' first sample.
        self.commands = _zeros(COMMAND_MODELS, ["accepted", *_REFUSALS.values()])
        self.commands |= _zeros(["unknown"], ["dead_letter", "forwarded"])
        self.rounds = _zeros(["live", "single"], ["settled", "void"])
        self.transactions = _zeros(["committed", "aborted"])
        self.rejections, self.dead_letters = _zeros([]), _zeros([])
        self.stakes, self.payouts = _zeros([]), _zeros([])
        self.partition_failures = 0
        self.latency = Histogram(LATENCY_BOUNDS_MS)
        self.recovery = Histogram(RECOVERY_BOUNDS_MS)
        self._currencies: set[str] = set()

    def count(self, batch: Batch, now_ms: int) -> None:
        commands, waits = self.commands, []
        for answer in batch.answers:
            events = answer.events
            first = events[0]
            outcome = _REFUSALS.get(first["type"], "accepted")
            commands[first["command"]["type"], outcome] += 1
            if outcome == "rejected":
                self.rejections[first["reason"],] += 1
            if (queued := first.get("queued")) is not None:
                waits.append(now_ms - queued if queued < now_ms else 0)
            if len(events) > 1 or first["type"] == "round_ended":
                self._count_rounds(events, answer.table.config.mode)
        self.latency.observe(waits)
        for letter in batch.dead_letters:
            self.dead_letters[letter.reason,] += 1
        commands["unknown", "dead_letter"] += len(batch.dead_letters)
        commands["unknown", "forwarded"] += len(batch.forwards)
        self.transactions["committed",] += 1

    def _count_rounds(self, events: list[dict[str, Any]], mode: str) -> None:
        for event in events:
            if (kind := event["type"]) == "player_settled":
                outcome = "void" if event["lines"][0]["outcome"] == "void" else "settled"
                labels = (self._currency_label(event["currency"]), outcome)
                self.stakes[labels] += event["staked"]
                self.payouts[labels] += event["payout"]
            elif kind == "round_ended":
                self.rounds[mode, event["outcome"]] += 1

    def _currency_label(self, currency: str) -> str:
        if len(self._currencies) < CURRENCIES_MAX:
            self._currencies.add(currency)
        return currency if currency in self._currencies else "other"

    def collect(self) -> Iterator[Metric]:
        money = ("currency", "outcome")
        yield _counter("commands", "Commands taken.", ("type", "outcome"), self.commands)
        yield _counter("rejections", "Commands rejected.", ("reason",), self.rejections)
        yield _counter("dead_letters", "Records that met no table.", ("reason",), self.dead_letters)
        yield _counter("rounds", "Rounds ended.", ("mode", "outcome"), self.rounds)
        yield _counter("stakes", "Stakes of ended rounds, in minor units.", money, self.stakes)
        yield _counter("payouts", "Payouts, stakes included, in minor units.", money, self.payouts)
        yield _counter("transactions", "Kafka transactions.", ("outcome",), self.transactions)
        failures: dict[Labels, int] = {(): self.partition_failures}
        yield _counter("partition_failures", "Partitions given up after an error.", (), failures)
        yield self.latency.family("command_latency_seconds", "From the broker to the commit.")
        yield self.recovery.family("recovery_seconds", "From gaining a partition to serving it.")


def _zeros(*labels: Iterable[str]) -> defaultdict[Labels, int]:
    return defaultdict(int, dict.fromkeys(product(*labels), 0))


def _counter(name: str, about: str, labels: Labels, values: Mapping[Labels, int]) -> Metric:
    return _filled(CounterMetricFamily(f"blackjack_{name}", about, labels=labels), values)


def gauge(name: str, about: str, labels: Labels, values: Mapping[Labels, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"blackjack_{name}", about, labels=labels), values)


def _filled(
    family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[Labels, float]
) -> Metric:
    for labels, value in values.items():
        family.add_metric(labels, value)
    return family
