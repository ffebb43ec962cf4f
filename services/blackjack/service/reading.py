"""Reading partitions without losing a record to aiokafka's poll errors.

When `getmany` meets a record that it can't decode, it drops what it had gathered, though other
partitions' positions have moved. So the positions are kept here; after such an error all are
sought back, and the records are taken one at a time until the bad offset stands alone.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CorruptRecordException, KafkaError, UnsupportedCodecError

from blackjack.host.partition import Undecodable
from blackjack.service.clients import CALL_SECONDS_MAX, consumer_client, in_time
from blackjack_contracts.connection import Connection

SINGLY_MAX = 500  # Records taken one at a time in one poll, so that batches stay short.

Records = list[ConsumerRecord | Undecodable]
Fetched = dict[TopicPartition, Records]


class Reader:
    def __init__(self, consumer: AIOKafkaConsumer, starts: dict[TopicPartition, int]) -> None:
        self._consumer = consumer
        self.positions = dict(starts)
        self._began_ms = time.time() * 1000
        wait_for_the_drain(consumer)
        consumer.assign(list(starts))
        self._rewind()

    async def poll(self, seconds: float) -> Fetched:
        try:
            # All that is buffered: any left over would hold back the next fetch.
            fetched: Fetched = await self._consumer.getmany(timeout_ms=seconds * 1000)
        except Exception as error:
            if not _is_undecodable(error):
                raise
            self._rewind()
            fetched = {place: await self._singly(place) for place in self.positions}
        for place in self.positions:
            self.positions[place] = await self._consumer.position(place)
        return fetched

    def silence(self) -> float:
        """Seconds since the broker last answered a fetch, of the partition that waits longest."""
        answered = [self._consumer.last_poll_timestamp(place) for place in self.positions]
        oldest_ms: float = min(each or self._began_ms for each in answered)
        return time.time() - oldest_ms / 1000

    def _rewind(self) -> None:
        for place, offset in self.positions.items():
            self._consumer.seek(place, offset)

    async def _singly(self, place: TopicPartition) -> Records:
        consumer = self._consumer
        records: Records = []
        end = await end_of(consumer, place)
        others = self.positions.keys() - {place}
        consumer.pause(*others)
        async with asyncio.timeout(6 * CALL_SECONDS_MAX):
            while await consumer.position(place) < end and len(records) < SINGLY_MAX:
                try:
                    one = await consumer.getmany(place, timeout_ms=100, max_records=1)
                    records += one.get(place, [])
                except Exception as error:
                    if not _is_undecodable(error):
                        raise
                    offset = await consumer.position(place)
                    records.append(Undecodable(offset, type(error).__name__))
                    consumer.seek(place, offset + 1)
        consumer.seek(place, await consumer.position(place))  # Drops what is still buffered.
        consumer.resume(*others)
        return records


def wait_for_the_drain(consumer: AIOKafkaConsumer) -> None:
    """Fetch no more while records are waiting to be taken.

    After 0.1 s aiokafka would fetch the quiet topics without the busy one, whose next records then
    wait half a second for that long poll to end. There is no public setting.
    """
    consumer._fetcher._prefetch_backoff = 2.0


def _is_undecodable(error: Exception) -> bool:
    """Whether the fault is in the record's bytes, so that no retry could read it."""
    if isinstance(error, KafkaError):
        emptied_marker = "Control batch did not contain any records" in str(error)
        return emptied_marker or isinstance(error, CorruptRecordException | UnsupportedCodecError)
    return not isinstance(error, OSError | MemoryError)


async def start_of(consumer: AIOKafkaConsumer, place: TopicPartition) -> int:
    return int((await in_time(consumer.beginning_offsets([place])))[place])


async def end_of(consumer: AIOKafkaConsumer, place: TopicPartition) -> int:
    """The offset after the last that has committed."""
    return int((await in_time(consumer.end_offsets([place])))[place])


def history_consumer(connection: Connection) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
    """A consumer for `read_range`. A long poll at one range's end would hold up the next."""
    return consumer_client(connection, fetch_max_wait_ms=10)


async def read_range(
    consumer: AIOKafkaConsumer, place: TopicPartition, start: int, end: int
) -> AsyncIterator[Records]:
    """The committed records from `start` to before `end`, some at a time."""
    if start >= end:
        return  # Also because aiokafka is slow to close straight after an assignment.
    reader, loop = Reader(consumer, {place: start}), asyncio.get_running_loop()
    moved_at = loop.time()
    # The last offset may be a marker, which is never delivered: only the position shows the end.
    while (position := reader.positions[place]) < end:
        fetched = await reader.poll(0.02)
        if records := [record for record in fetched.get(place, ()) if record.offset < end]:
            yield records
        if reader.positions[place] > position:
            moved_at = loop.time()
        elif loop.time() - moved_at > CALL_SECONDS_MAX:
            raise TimeoutError(f"no records came from {place.topic}")
