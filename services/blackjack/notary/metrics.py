"""The notary's own metrics, for Prometheus."""

import time
from collections.abc import Iterator, Sequence
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from blackjack.notary.notary import Notary
from blackjack.notary.witnesses.cosigning import Witness
from blackjack.notary.witnesses.protocol import Reason

GAUGES = {
    "blackjack_notary_checkpoint_size": "The number of entries under the latest checkpoint.",
    "blackjack_notary_checkpoint_age_seconds": (
        "The time since the latest checkpoint was signed. It grows while nobody plays."
    ),
    "blackjack_notary_unsigned_seconds": (
        "The longest that an event has been waiting to be signed, or 0 if none is waiting."
    ),
}


class NotaryMetrics(Collector):
    def __init__(self, notary: Notary) -> None:
        self._notary = notary

    def collect(self) -> Iterator[Metric]:
        now, folder = time.time(), self._notary.folder
        size = folder.signed.size if folder.signed else 0
        values = size, now - folder.signed_at, now - (self._notary.waiting_since or now)
        for (name, meaning), value in zip(GAUGES.items(), values, strict=True):
            yield GaugeMetricFamily(name, meaning, value)
        if folder.cosigning.witnesses:
            yield from witness_metrics(folder.cosigning.witnesses)


def witness_metrics(witnesses: Sequence[Witness]) -> list[Metric]:
    lacking = GaugeMetricFamily(
        "blackjack_notary_witness_missing_seconds",
        "How long the published checkpoint has lacked this witness's cosignature, or 0.",
        labels=["witness"],
    )
    fork = GaugeMetricFamily(
        "blackjack_notary_witness_sees_fork",
        "1 if the witness has refused the log as inconsistent and has not cosigned since.",
        labels=["witness"],
    )
    failures = CounterMetricFamily(
        "blackjack_notary_witness_failures",
        f"Requests that got no cosignature. The reasons are {', '.join(get_args(Reason))}.",
        labels=["witness", "reason"],
    )
    now = time.time()
    for each in witnesses:
        lacking.add_metric([each.name], now - (each.lacking_since or now))
        fork.add_metric([each.name], each.inconsistency is not None)
        for reason in get_args(Reason):
            failures.add_metric([each.name, reason], each.failures[reason])
    return [lacking, fork, failures]
