"""The metrics that every follower has. The manual's table is made from their descriptions."""

from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
)


class FollowerMetrics:
    def __init__(self, follower: str) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "blackjack", "registry": self.registry}
        ProcessCollector(**ours)
        ours |= {"subsystem": "follower", "labelnames": ["follower"]}
        self.events = Counter("events", "Events taken, less repeats.", **ours).labels(follower)
        self.lag = Gauge(
            "lag_records",
            "Committed offsets of its partitions that it has not taken. NaN while that is unknown.",
            **ours,
        ).labels(follower)
        self.ready = Gauge("ready", "1 while its readiness route says ready.", **ours).labels(
            follower
        )
