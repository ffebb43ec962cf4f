"""Whether the broker answers, and since when. Timers run only while it does."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

BEAT_SECONDS = 0.5
OUTAGE_SECONDS = 2.0  # A longer silence, the broker's or this process's own, is an outage.


class Pulse:
    def __init__(self) -> None:
        self.ends: dict[TopicPartition, int] = {}  # As of the last beat.
        self._last_beat = float("-inf")
        self._since = 0.0

    @property
    def steady_since(self) -> float | None:
        """When the last outage ended, on the steady clock; None during one."""
        return self._since if time.monotonic() - self._last_beat <= OUTAGE_SECONDS else None

    async def run(
        self, consumer: AIOKafkaConsumer, places: Callable[[], list[TopicPartition]]
    ) -> None:
        """Keep asking the leaders of `places`, which are those that players must reach."""
        while True:
            with suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(OUTAGE_SECONDS):
                    self.ends = await consumer.end_offsets(places())
                if self.steady_since is None:
                    self._since = time.monotonic()
                self._last_beat = time.monotonic()
            await asyncio.sleep(BEAT_SECONDS)
