"""Whether the broker answers, and since when. Timers run only while it does."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from blackjack.service.clients import consumer_client, in_time
from blackjack_contracts.connection import Connection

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

    async def run(self, connection: Connection, places: Callable[[], list[TopicPartition]]) -> None:
        """Keep asking the leaders of `places`, which are those that players must reach."""
        while True:
            with suppress(KafkaError, TimeoutError):
                async with consumer_client(connection) as consumer:
                    while True:
                        await self._beat(consumer, places())
                        await asyncio.sleep(BEAT_SECONDS)
            await asyncio.sleep(BEAT_SECONDS)

    async def _beat(self, consumer: AIOKafkaConsumer, places: list[TopicPartition]) -> None:
        self.ends = await in_time(consumer.end_offsets(places))
        if self.steady_since is None:
            self._since = time.monotonic()
        self._last_beat = time.monotonic()
