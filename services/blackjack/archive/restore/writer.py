"""The restore's own transactions. One id serves every run, so a new run fences an earlier one."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.structs import OffsetAndMetadata

from blackjack.common.errors import CannotRun
from blackjack.serve.commit_point import HALF_RESTORED
from blackjack.serve.health import FROZEN_ADVICE
from blackjack.serve.writer import (
    MARKER_SECONDS,
    TransactionalWriter,
    group_of,
    transactional_producer,
)
from blackjack_contracts._kafka.batches import Headers
from blackjack_contracts._kafka.clients import filled_batches
from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX, RETRY_SECONDS, Cluster, Offsets

MARKERS_MAX = 10  # A marker can be lost again, and none of ours ends another sender's transaction.


class NewRecord(NamedTuple):
    tp: TopicPartition
    key: bytes
    value: bytes
    headers: Headers = ()


class RestoreWriter(TransactionalWriter):
    async def commit(self, records: Iterable[NewRecord]) -> Offsets:
        """Returns the offset after each partition's last record."""
        by_partition: dict[TopicPartition, list[NewRecord]] = defaultdict(list)
        for record in records:
            by_partition[record.tp].append(record)
        async with self._transaction():
            ends = await asyncio.gather(*[self._send(*each) for each in by_partition.items()])
        return dict(zip(by_partition, ends, strict=True))

    async def set_offsets(self, offsets: dict[TopicPartition, OffsetAndMetadata]) -> None:
        """All at once, and even while a service that waits for them keeps joining the group."""
        group = self._group
        async with self._transaction():
            await self._producer.send_offsets_to_transaction(offsets, group)
        async with asyncio.timeout(CALL_SECONDS_MAX):
            while HALF_RESTORED in (await self._cluster.group_offsets(group, offsets)).values():
                await asyncio.sleep(RETRY_SECONDS)

    async def end_hanging(self, partitions: Collection[TopicPartition], *, commit: bool) -> None:
        """Return once readers can get past all that was written there. Kafka can lose a marker."""
        written = await self._cluster.ends(partitions, committed=False)
        hanging = list(partitions)
        for _ in range(MARKERS_MAX):
            for _ in range(int(MARKER_SECONDS / RETRY_SECONDS)):
                stable = await self._cluster.ends(hanging)
                if not (hanging := [tp for tp in hanging if stable[tp] < written[tp]]):
                    return
                await asyncio.sleep(RETRY_SECONDS)
            await self.write_markers(hanging, commit=commit)
        topic, number = hanging[0]
        raise CannotRun(f"An open transaction holds partition {number} of {topic}. {FROZEN_ADVICE}")

    async def _send(self, tp: TopicPartition, records: list[NewRecord]) -> int:
        """Each batch is awaited, since aiokafka would commit without one that failed."""
        producer, end = self._producer, 0
        for batch in filled_batches(producer, (record[1:] for record in records)):
            sent = await producer.send_batch(batch, tp.topic, partition=tp.partition)
            end = (await sent).offset + batch.record_count()
        return end


@asynccontextmanager
async def restore_writer(cluster: Cluster) -> AsyncIterator[RestoreWriter]:
    name = f"{group_of(cluster.connection)}.restore"  # The service's own ACLs cover it.
    async with transactional_producer(cluster, name) as producer:
        yield RestoreWriter(cluster, producer)
