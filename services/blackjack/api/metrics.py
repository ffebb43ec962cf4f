"""The metrics of the routes and streams. The projector has those of every follower."""

from prometheus_client import Counter, Gauge, Histogram


class Metrics:
    def __init__(self) -> None:
        self.requests = Counter(
            "blackjack_api_requests",
            "Requests, by route and status.",
            ["route", "status"],
            registry=None,
        )
        self.request_seconds = Histogram(
            "blackjack_api_request_seconds",
            "The time from a request to the start of its answer.",
            ["route"],
            registry=None,
        )
        self.streams = Gauge("blackjack_api_streams", "Open streams.", registry=None)
        self.streams_dropped = Counter(
            "blackjack_api_streams_dropped",
            "Streams that were ended because their client fell behind.",
            registry=None,
        )
        self.collectors = (self.requests, self.request_seconds, self.streams, self.streams_dropped)
