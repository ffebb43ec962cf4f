"""The restore's own transactions. One id serves every run, so a new run fences an earlier one."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.structs import OffsetAndMetadata

from blackjack.common.errors import CannotRun
from blackjack.serve.checkpoint import HALF_RESTORED
from blackjack.serve.health import FROZEN_ADVICE
from blackjack.serve.writer import KAFKA_BATCH_BYTES, MARKER_SECONDS, group_of
from blackjack_contracts._kafka.batches import Headers
from blackjack_contracts._kafka.clients import add_to_transaction, producer_on
from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX, RETRY_SECONDS, Cluster, Offsets

MARKS_MAX = 10  # A marker can be lost again, and none of ours ends another sender's transaction.


class NewRecord(NamedTuple):
    place: TopicPartition
    key: bytes
    value: bytes
    headers: Headers = ()


class RestoreWriter:
    def __init__(self, cluster: Cluster, producer: AIOKafkaProducer) -> None:
        self._cluster, self._producer = cluster, producer

    async def commit(self, records: Iterable[NewRecord]) -> Offsets:
        """Returns the offset after each partition's last record."""
        by_place: dict[TopicPartition, list[NewRecord]] = defaultdict(list)
        for record in records:
            by_place[record.place].append(record)
        async with self._transaction():
            ends = await asyncio.gather(*[self._send(*each) for each in by_place.items()])
        return dict(zip(by_place, ends, strict=True))

    async def set_offsets(self, offsets: dict[TopicPartition, OffsetAndMetadata]) -> None:
        """All at once, and even while a service that waits for them keeps joining the group."""
        group = group_of(self._cluster.connection)
        async with self._transaction():
            await self._producer.send_offsets_to_transaction(offsets, group)
        async with asyncio.timeout(CALL_SECONDS_MAX):
            while HALF_RESTORED in (await self._cluster.group_offsets(group, offsets)).values():
                await asyncio.sleep(RETRY_SECONDS)

    async def end_hanging(self, places: Collection[TopicPartition], *, commit: bool) -> None:
        """Return once readers can get past all that was written there. Kafka can lose a marker."""
        written = await self._cluster.ends(places, committed=False)
        hanging = list(places)
        for _ in range(MARKS_MAX):
            for _ in range(int(MARKER_SECONDS / RETRY_SECONDS)):
                stable = await self._cluster.ends(hanging)
                if not (hanging := [place for place in hanging if stable[place] < written[place]]):
                    return
                await asyncio.sleep(RETRY_SECONDS)
            async with self._transaction(commit=commit):
                add_to_transaction(self._producer, hanging)
        topic, number = hanging[0]
        raise CannotRun(f"An open transaction holds partition {number} of {topic}. {FROZEN_ADVICE}")

    @asynccontextmanager
    async def _transaction(self, *, commit: bool = True) -> AsyncIterator[None]:
        """After an error nothing more is sent: the next run aborts what was left open."""
        producer = self._producer
        if producer.client.has_stray_commit:
            raise TimeoutError("a commit was sent twice, and its first copy could end this one")
        async with asyncio.timeout(CALL_SECONDS_MAX):
            await producer.begin_transaction()
            yield
            await (producer.commit_transaction() if commit else producer.abort_transaction())

    async def _send(self, place: TopicPartition, records: list[NewRecord]) -> int:
        """Each batch is awaited, since aiokafka would commit without one that failed."""
        producer, done, end = self._producer, 0, 0
        while done < len(records):
            builder = producer.create_batch()
            for _, key, value, headers in records[done:]:
                if not builder.append(timestamp=None, key=key, value=value, headers=list(headers)):
                    break
            sent = await producer.send_batch(builder, place.topic, partition=place.partition)
            done, end = done + builder.record_count(), (await sent).offset + builder.record_count()
        return end


@asynccontextmanager
async def restore_writer(cluster: Cluster) -> AsyncIterator[RestoreWriter]:
    name = f"{group_of(cluster.connection)}.restore"  # The service's own ACLs cover it.
    options = {"transactional_id": name, "max_batch_size": KAFKA_BATCH_BYTES}
    async with producer_on(cluster, **options) as producer:
        yield RestoreWriter(cluster, producer)
