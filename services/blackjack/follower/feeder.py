"""A projection on its own thread, with what is known of how it fares."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import structlog

from blackjack.follower.intake import Fetched, Intake
from blackjack.follower.metrics import FollowerMetrics
from blackjack.follower.projection import Projection
from blackjack.log.lines import Batches

STUCK_SECONDS = 600  # One call has taken this long: only a restart would help.

log = structlog.get_logger()
_Result = TypeVar("_Result")


class Feeder:
    def __init__(self, name: str, projection: Projection) -> None:
        self.name, self.projection = name, projection
        self.metrics = FollowerMetrics(name)
        self.why_not_ready: str | None = "it has not caught up yet"
        self.events = 0
        self._thread = ThreadPoolExecutor(1, name)
        self._busy_since: float | None = None

    def why_not_live(self) -> str | None:
        since = self._busy_since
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
            new = intake.take_fetched(fetched)
            self.events += new
            self.metrics.events.inc(new)
            self.projection.tick()

        await self.call(work)

    async def feed_record(
        self, batches: Batches, on_idle: Callable[[], None] = lambda: None
    ) -> None:
        """Reading has a thread too, so that it overlaps with storing."""
        intake, reader = Intake(self.projection), ThreadPoolExecutor(1)
        try:
            coming = reader.submit(next, batches, None)
            while (batch := await asyncio.wrap_future(coming)) is not None:
                coming = reader.submit(next, batches, None)
                await self.feed(intake, {None: batch})
                if not batch:
                    on_idle()
        finally:  # The reader may be stuck on a pipe or a host, so nothing waits for it.
            reader.submit(batches.close)
            reader.shutdown(wait=False)
        await self.call(intake.finish)

    def has_caught_up(self) -> None:
        if self.why_not_ready:
            self.why_not_ready = None
            log.info("follower_caught_up", follower=self.name, events=self.events)

    def waits_for(self, cause: str) -> None:
        if cause != self.why_not_ready:
            self.why_not_ready = cause
            log.warning("follower_waiting", follower=self.name, detail=cause)
