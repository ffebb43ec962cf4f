"""Running a projection on its own thread, and reporting its health and its lag."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import Any, TypeVar

import structlog
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
)

from blackjack.record.follower.intake import Fetched, Intake
from blackjack.record.follower.projection import Projection
from blackjack.record.lines import Batches, NumberedLine

STUCK_SECONDS = 600  # When one call has taken this long, only a restart would help.
LAG_SECONDS_MAX = 10  # The lag is measured each second. One this old is reported as unknown.

_NOT_CAUGHT_UP = "it has not caught up yet"

log = structlog.get_logger()
_Result = TypeVar("_Result")


class FollowerMetrics:
    """The metrics that every follower has. The manual lists them with these descriptions."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "blackjack", "registry": self.registry}
        ProcessCollector(**ours)
        ours |= {"subsystem": "follower", "labelnames": ["follower"]}
        self.events = Counter(
            "events", "Events that the follower has taken, not counting repeats.", **ours
        )
        self.lag = Gauge(
            "lag_records",
            "Committed offsets in its partitions that the follower has not read yet. It is NaN "
            "while that is unknown.",
            **ours,
        )
        self.ready = Gauge("ready", "1 while the follower is ready.", **ours)


class Feeder:
    def __init__(
        self, name: str, projection: Projection, metrics: FollowerMetrics | None = None
    ) -> None:
        """Two feeders in one process share their `metrics`."""
        self.name, self.projection = name, projection
        self.metrics = metrics or FollowerMetrics()
        self.metrics.ready.labels(name).set_function(lambda: self.why_not_ready() is None)
        self.metrics.lag.labels(name).set_function(self._recent_lag)
        self._taken = self.metrics.events.labels(name)
        self.events = 0
        self._thread = ThreadPoolExecutor(1, name)
        self._busy_since: float | None = None
        self._waits_for: str | None = _NOT_CAUGHT_UP
        self.why_stopped: str | None = None
        self._serves_from = math.inf
        self._lag, self._measured = math.nan, -math.inf

    def why_not_ready(self) -> str | None:
        if cause := self.why_stopped or self.projection.why_not_ready():
            return cause
        is_serving = self.projection.answers_queries and time.monotonic() >= self._serves_from
        return None if is_serving else self._waits_for

    def serve_within(self, seconds: float) -> None:
        """After this time, a projection that answers queries is ready whenever its store is."""
        self._serves_from = min(self._serves_from, time.monotonic() + seconds)

    def set_lag(self, records: float) -> None:
        self._lag, self._measured = records, time.monotonic()

    def _recent_lag(self) -> float:
        return self._lag if time.monotonic() - self._measured < LAG_SECONDS_MAX else math.nan

    def why_not_live(self) -> str | None:
        # A restart would not bring back a store that is away, and would drop what is held for it.
        since = None if self.projection.why_not_ready() else self._busy_since
        is_stuck = since is not None and time.monotonic() - since > STUCK_SECONDS
        return f"one batch has taken over {STUCK_SECONDS} seconds" if is_stuck else None

    async def call(self, work: Callable[[], _Result]) -> _Result:
        def timed() -> _Result:
            self._busy_since = time.monotonic()
            try:
                return work()
            finally:
                self._busy_since = None

        return await asyncio.wrap_future(self._thread.submit(timed))

    async def feed(self, intake: Intake, fetched: Fetched) -> None:
        def work() -> None:
            self.count(intake.take_fetched(fetched))
            self.projection.tick()

        await self.call(work)

    def count(self, new_events: int) -> None:
        self.events += new_events
        self._taken.inc(new_events)

    async def feed_record(
        self, batches: Batches, on_idle: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        intake = Intake(self.projection)
        async with aclosing(read_ahead(batches)) as coming:
            async for batch in coming:
                await self.feed(intake, {None: batch})
                if on_idle and not batch:
                    await on_idle()
        await self.call(intake.finish)

    async def finish(self) -> None:
        await self.call(self.projection.finish)

    async def set_caught_up(self, has_caught_up: bool) -> None:
        await self.call(lambda: self.projection.set_caught_up(has_caught_up))

    def has_caught_up(self) -> None:
        """Note that this process has caught up with its share of the record."""
        self.serve_within(0)
        self.why_stopped = None
        if self._waits_for:
            self._waits_for = None
            log.info("follower_caught_up", follower=self.name, events=self.events)

    def stop(self, cause: str) -> None:
        """Note that a process which stays up has stopped feeding, until it catches up again."""
        self.why_stopped = self._waits_for = cause
        self._lag = math.nan

    def waits_for(self, cause: str) -> None:
        self._lag = math.nan
        if cause != self._waits_for:
            self._waits_for = cause
            log.warning("follower_waiting", follower=self.name, detail=cause)


async def read_ahead(batches: Batches) -> AsyncGenerator[list[NumberedLine], None]:
    """Read the batches on a thread of their own, so that reading overlaps with storing."""
    reader = ThreadPoolExecutor(1)
    try:
        coming = reader.submit(next, batches, None)
        while (batch := await asyncio.wrap_future(coming)) is not None:
            coming = reader.submit(next, batches, None)
            yield batch
    finally:  # The reader may be stuck on a pipe or a host, so nothing waits for it.
        reader.submit(batches.close)
        reader.shutdown(wait=False)
