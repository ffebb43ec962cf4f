"""One partition's life in this process: fence, restore, then poll and commit until told to stop.

Any error ends the worker, and its memory with it. Only the group can start another.
"""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, TopicPartition

from blackjack.host.clock import wall_time
from blackjack.host.partition import LANES, Batch, Layout, Partition
from blackjack.service.clients import consumer_client
from blackjack.service.logbook import Logbook
from blackjack.service.pulse import Pulse
from blackjack.service.reading import Fetched, Reader, end_of, history_consumer, read_range
from blackjack.service.recovery import input_offsets, restore
from blackjack.service.sweep import sweep
from blackjack.service.writer import Offsets, Writer, fenced_writer
from blackjack_contracts.connection import Connection

POLL_SECONDS = 0.5
SILENCE_SECONDS_MAX = 30  # Even an empty fetch is answered twice a second.
FETCH_BYTES = 262_144  # For each topic: about 1,500 commands. This bounds memory under a backlog.


class OutageDuringExpiry(TimeoutError):
    """The expiries may have got ahead of players who could not reach the broker."""


@dataclass(frozen=True)
class Surroundings:
    """What the workers of one process share."""

    connection: Connection
    layout: Layout
    pulse: Pulse
    logbook: Logbook


class Worker:
    def __init__(self, number: int, surroundings: Surroundings) -> None:
        self.number = number
        self.partition: Partition | None = None  # Once restored.
        self.offsets: Offsets = {}  # As committed.
        self.last_turn = time.monotonic()
        self._around = surroundings
        topics = surroundings.layout.topics
        self._places = {lane: TopicPartition(topics.of(lane), number) for lane in LANES}
        self._committing = asyncio.Lock()
        self.task = asyncio.create_task(self._run(), name=f"partition-{number}")

    async def stop(self) -> None:
        """Let a commit that is under way finish, and end."""
        async with self._committing:
            self.task.cancel()
        while not (await asyncio.wait([self.task], timeout=3))[0]:
            self.task.cancel()  # aiokafka swallows a cancellation now and then.
        if not self.task.cancelled():
            self.task.exception()

    async def _run(self) -> None:
        connection, began = self._around.connection, time.monotonic()
        async with fenced_writer(connection, self.number) as writer:
            async with history_consumer(connection) as history:
                await sweep(connection, history, writer, self._around.layout, self.number)
                restored = await restore(history, self._around.layout, self.number)
                partition = restored.partition
                self.offsets = await input_offsets(connection, history, partition)
                halts = partition.resume(wall_time(), time.monotonic())
                await self._commit(writer, partition, halts, self.offsets)
                await self._catch_up_on_control(history, writer, partition)
            async with consumer_client(connection, max_partition_fetch_bytes=FETCH_BYTES) as live:
                self.partition = partition
                self._around.logbook.recovered(restored, time.monotonic() - began)
                await self._serve(Reader(live, self.offsets), writer, partition)

    async def _catch_up_on_control(
        self, history: AIOKafkaConsumer, writer: Writer, partition: Partition
    ) -> None:
        """An aborted void showed its seed, so it must come again before any player's command."""
        place = self._places["control"]
        end = await end_of(history, place)
        async for records in read_range(history, place, self.offsets[place], end):
            offsets = self.offsets | {place: records[-1].offset + 1}
            await self._play(writer, partition, {place: records}, offsets)

    async def _serve(self, reader: Reader, writer: Writer, partition: Partition) -> None:
        while True:
            self.last_turn = time.monotonic()
            fetched = await reader.poll(self._patience(partition))
            # aiokafka's fetcher can die without a word, and then every poll is empty.
            if not fetched and reader.silence() > SILENCE_SECONDS_MAX:
                raise TimeoutError("the broker has answered no fetch")
            await self._play(writer, partition, fetched, reader.positions)

    async def _play(
        self, writer: Writer, partition: Partition, fetched: Fetched, ends: Offsets
    ) -> None:
        """Commit the records, which end at `ends`, in as many batches as they need."""
        waiting = {lane: deque(fetched.get(place, ())) for lane, place in self._places.items()}
        while True:
            batch = partition.process(waiting, wall_time())
            rest = {self._places[lane]: left[0].offset for lane, left in waiting.items() if left}
            await self._commit(writer, partition, batch, ends | rest)
            if not rest:
                return

    def _patience(self, partition: Partition) -> float:
        due = partition.timers.next_due()
        if due is None or self._around.pulse.steady_since is None:
            return POLL_SECONDS
        return min(POLL_SECONDS, max(0.001, due - time.monotonic()))

    async def _commit(
        self, writer: Writer, partition: Partition, batch: Batch, offsets: Offsets
    ) -> None:
        pulse = self._around.pulse
        if (steady_since := pulse.steady_since) is not None:
            partition.add_expiries(batch, time.monotonic(), steady_since)
        # Offsets that only stepped over markers count too, or retention would pass them.
        if not batch and offsets == self.offsets:
            return

        def confirm() -> None:
            if batch.expiries and pulse.steady_since != steady_since:
                raise OutageDuringExpiry

        async with self._committing:
            try:
                await writer.commit(partition, batch, offsets, confirm)
            except Exception:
                self._around.logbook.aborted(self.number)
                raise
            self.offsets = offsets
            partition.committed(batch, time.monotonic())
            self._around.logbook.committed(self.number, batch)
