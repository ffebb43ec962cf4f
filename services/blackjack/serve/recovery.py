"""Restoring a partition, in which all else is checked against the committed events.

A snapshot counts only if the event that it ends with has committed. The input offsets are proved in
`input_offsets`. Nothing here writes, so a crash in mid-repair leaves the same repair to do.
"""

import asyncio
from hashlib import sha256
from typing import NamedTuple

from aiokafka import TopicPartition

from blackjack.common.errors import CannotRun
from blackjack.record.gate import TooNew
from blackjack.serve.commit_point import CommitPoint, EventsEnd, metadata_of
from blackjack.serve.input_offsets import (
    DAMAGED_ADVICE,
    committed_offsets,
    event_before,
    proved_offsets,
)
from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.partition import Partition, PartitionConfig
from blackjack.serve.runtime.tables import RepeatedEvent
from blackjack.serve.trimmed import earlier_events
from blackjack_contracts._kafka.batches import Record, Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.topics import partition_of

SNAPSHOTS_TRIED = 2  # A lost marker spoils only the last, and the one before saves a long rebuild.
TABLES_AT_ONCE = 500  # Then the process's heartbeats and other partitions get their turn.


_REPEATS_ADVICE = (
    "A mirror repeats events, so it can't be served as it is. Fill fresh topics from it with "
    "'blackjack archive restore': see 'Restoring after a loss' in docs/recovery.md."
)


class Restored(NamedTuple):
    partition: Partition
    commit_point: CommitPoint
    events_folded: int
    from_snapshot: bool
    snapshot_fault: snapshot.UnusableSnapshot | None  # Why the last snapshot was passed over.
    offset_faults: list[str]  # How the group's offsets disagreed with the events.
    has_current_metadata: bool  # Whether the group's offsets already vouch for these events.

    @property
    def needs_repair(self) -> bool:
        return not self.has_current_metadata or self.snapshot_fault is not None


class StraySnapshot(snapshot.UnusableSnapshot):
    """The snapshot is whole, but does not follow from the committed events."""


class _BadEvents(Exception):
    """The events don't fold."""

    def __init__(self, flaw: str, advice: str = DAMAGED_ADVICE) -> None:
        super().__init__(flaw)
        self.advice = advice


class _Folded(NamedTuple):
    partition: Partition
    last: Record | None
    events: int
    start: int  # The offset from which they were read.


async def restore(cluster: Cluster, config: PartitionConfig, number: int) -> Restored:
    """Call this after fencing. Otherwise a running writer may seem to have left a fault."""
    committed = await committed_offsets(cluster, number)
    folded, fault = await _from_a_snapshot(cluster, config, number)
    from_snapshot = folded is not None
    partition, last, count, _ = folded or await _from_the_first_event(cluster, config, number)
    if not from_snapshot and await _first_offset(cluster, config, number):
        fault = fault or snapshot.UnusableSnapshot("there is none, and the events were trimmed")
    if fault:
        partition.owe_a_snapshot()
    end = EventsEnd(last.offset + 1, sha256(last.value or b"").hexdigest()) if last else EventsEnd()
    offsets, faults = await proved_offsets(cluster, partition, committed, end, last)
    is_current = all(each and each[:2] == end for each in map(metadata_of, committed.values()))
    commit_point = CommitPoint(end, offsets)
    return Restored(partition, commit_point, count, from_snapshot, fault, faults, is_current)


async def latest(cluster: Cluster, config: PartitionConfig, number: int) -> Partition:
    """Return the tables as they stand, for a reader. This needs no access to the group."""
    folded, _ = await _from_a_snapshot(cluster, config, number)
    return (folded or await _from_the_first_event(cluster, config, number)).partition


async def snapshot_offset(cluster: Cluster, config: PartitionConfig, number: int) -> int | None:
    """Return the offset where a restore would begin to fold events, if a snapshot is usable."""
    folded, _ = await _from_a_snapshot(cluster, config, number)
    return folded.start if folded else None


async def rebuild(
    cluster: Cluster, config: PartitionConfig, number: int, end: int | None = None
) -> Partition:
    """Rebuild the tables without a snapshot, from all the events or from those before `end`."""
    return (await _from_the_first_event(cluster, config, number, end)).partition


async def _from_the_first_event(
    cluster: Cluster, config: PartitionConfig, number: int, end: int | None = None
) -> _Folded:
    partition, tp = Partition(number, config), TopicPartition(config.topics.events, number)
    offset = await _first_offset(cluster, config, number)
    try:
        if offset:
            earlier, offset = await earlier_events(cluster, config, tp, offset, end)
            async for line in earlier:
                _absorb(partition, line, None)
        folded = await _fold(cluster, partition, offset, end)
        for table in folded.partition.tables.by_id:
            if partition_of(table, config.partitions) != number:
                raise _BadEvents(f"table {table!r} belongs elsewhere: the partition count changed")
    except _BadEvents as error:
        raise CannotRun(
            f"Partition {number} of {config.topics.events} can't be restored: {error}. "
            + error.advice
        ) from None
    return folded


async def _first_offset(cluster: Cluster, config: PartitionConfig, number: int) -> int:
    """The first offset is above 0 if the events were trimmed."""
    tp = TopicPartition(config.topics.events, number)
    return (await cluster.starts([tp]))[tp]


async def _from_a_snapshot(
    cluster: Cluster, config: PartitionConfig, number: int
) -> tuple[_Folded | None, snapshot.UnusableSnapshot | None]:
    tp, fault = TopicPartition(config.topics.snapshots, number), None
    first, end = await cluster.span(tp)
    for _ in range(SNAPSHOTS_TRIED):
        try:
            if not (parts := await _last_parts(cluster, tp, first, end)):
                break
            end = parts[0].offset
            start = snapshot.decode([part.value or b"" for part in parts])
            heads = await _adopt(partition := Partition(number, config), start)
            events = TopicPartition(config.topics.events, number)
            last = await _last_event_of(cluster, events, start.events_offset, heads)
            folded = await _fold(cluster, partition, start.events_offset)
            return folded._replace(last=folded.last or last), fault
        except StraySnapshot as error:
            fault = fault or error
        except _BadEvents as error:
            return None, fault or StraySnapshot(str(error))
        except snapshot.UnusableSnapshot as error:
            return None, fault or error
    return None, fault


async def _last_parts(cluster: Cluster, tp: TopicPartition, first: int, end: int) -> list[Record]:
    """Read backwards from the end, since compaction may be far behind."""
    span = 2  # One part, and its transaction's marker.
    while True:
        start = max(first, end - span)
        parts = [
            record
            async for records in cluster.read(tp, start, end)
            for record in records
            if not isinstance(record, Undecodable)
        ]
        needed = snapshot.label_of(parts[-1].value or b"").parts if parts else 1
        if len(parts) >= needed or start == first:
            return parts[-needed:]
        span = max(2 * span, needed + 1)


async def _adopt(partition: Partition, start: snapshot.Snapshot) -> set[str]:
    """Load the snapshot's tables into the partition, and return their heads."""
    heads = set()
    for count, table in enumerate(start.tables, 1):
        heads.add(table.head)
        partition.adopt(table)
        if count % TABLES_AT_ONCE == 0:
            await asyncio.sleep(0)
    return heads


async def _last_event_of(
    cluster: Cluster, tp: TopicPartition, offset: int, heads: set[str]
) -> Record | None:
    """Return the committed event that the snapshot ends with, or raise StraySnapshot.

    Its hash is checked too, since Kafka uses offsets again after it has truncated a log.
    """
    if not (heads or offset):
        return None
    last = await event_before(cluster, tp, offset)
    if last is None or sha256(last.value or b"").hexdigest() not in heads:
        raise StraySnapshot(f"its last event, at offset {offset - 1}, did not commit")
    return last


async def _fold(
    cluster: Cluster, partition: Partition, offset: int, end: int | None = None
) -> _Folded:
    tp = TopicPartition(partition.config.topics.events, partition.number)
    first, stable = await cluster.span(tp)
    if not first <= offset <= stable:
        raise _BadEvents(f"the events at offset {offset} are gone")
    last, count = None, 0
    async for records in cluster.read(tp, offset, stable if end is None else end):
        for record in records:
            if isinstance(record, Undecodable):
                raise _BadEvents(f"at offset {record.offset}, {record.error}")
            _absorb(partition, record.value or b"", record.offset)
            last = record
        count += len(records)
    for table in partition.tables.unfinished:
        raise _BadEvents(f"the events of table {table!r} end inside a command")
    return _Folded(partition, last, count, offset)


def _absorb(partition: Partition, line: bytes, offset: int | None) -> None:
    try:
        partition.absorb(line)
    except TooNew:
        raise
    except Exception as error:
        where = "in the archive" if offset is None else f"at offset {offset}"
        advice = _REPEATS_ADVICE if isinstance(error, RepeatedEvent) else DAMAGED_ADVICE
        raise _BadEvents(f"{where}, {error!r}", advice) from None
