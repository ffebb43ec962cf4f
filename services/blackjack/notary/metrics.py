"""The notary's own metrics, for Prometheus."""

import time
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from blackjack.notary.notary import Notary

GAUGES = {
    "blackjack_notary_checkpoint_size": "Entries under the latest checkpoint.",
    "blackjack_notary_checkpoint_age_seconds": "Since it was signed. It grows while nobody plays.",
    "blackjack_notary_unsigned_seconds": "The longest that an event has waited, or 0 if none does.",
}


class NotaryMetrics(Collector):
    def __init__(self, notary: Notary) -> None:
        self._notary = notary

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, folder = time.time(), self._notary.folder
        size = folder.signed.size if folder.signed else 0
        values = size, now - folder.signed_at, now - (self._notary.waiting_since or now)
        for (name, meaning), value in zip(GAUGES.items(), values, strict=True):
            yield GaugeMetricFamily(name, meaning, value)
