"""Where a restored partition goes on in its command topics. It is proved, and never guessed.

| The group's offsets were committed with | So                                              |
| the last committed event                | they hold                                       |
| events that were aborted                | back to that batch's start: it is played again  |
| an earlier event                        | on to the offsets that the last event carries   |
| events that are gone                    | refuse: wallets may have paid on them           |
"""

from hashlib import sha256

import orjson
from aiokafka import TopicPartition
from aiokafka.structs import OffsetAndMetadata

from blackjack.common.errors import CannotRun
from blackjack.serve.commit_point import (
    HALF_RESTORED,
    EventsEnd,
    OffsetMetadata,
    metadata_of,
    offset_in,
)
from blackjack.serve.runtime.partition import Partition
from blackjack.serve.writer import group_of
from blackjack_contracts._kafka.batches import Record, Undecodable
from blackjack_contracts._kafka.cluster import Cluster, Offsets
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.topics import Lane, lane_of

DAMAGED_ADVICE = "See 'Damaged events' in docs/repairs.md."


async def committed_offsets(
    cluster: Cluster, number: int
) -> dict[TopicPartition, OffsetAndMetadata]:
    """Return the group's offsets for one partition. Raises if the topics are half restored."""
    partitions = [TopicPartition(topic, number) for topic in cluster.connection.topics.commands]
    committed = await cluster.group_offsets(group_of(cluster.connection), partitions)
    if HALF_RESTORED in committed.values():
        raise CannotRun(
            "'blackjack archive restore' has not finished with these topics, so they may hold "
            "only a part of the record. Wait for it, or run it again."
        )
    return committed


async def proved_offsets(
    cluster: Cluster,
    partition: Partition,
    committed: dict[TopicPartition, OffsetAndMetadata],
    end: EventsEnd,
    last: Record | None,
) -> tuple[Offsets, list[str]]:
    """Return the offsets, and a sentence for each of the group's offsets that had to move."""
    events = TopicPartition(partition.config.topics.events, partition.number)
    firsts, ends = await cluster.starts(committed), await cluster.ends(committed, committed=False)
    offsets, faults = {}, []
    for tp, stored in committed.items():
        if stored.offset < 0 and partition.tables.by_id:
            raise _offset_lost(cluster, tp, "has events but no committed offset")
        if stored.offset < 0:
            offset = firsts[tp]
        elif (metadata := metadata_of(stored)) is None:
            offset = await _before_aborted_commands(cluster, partition, tp, stored.offset, end)
        elif metadata.head == end.head:
            offset = stored.offset
        elif await _events_were_aborted(cluster, events, metadata, end):
            offset = metadata.offset_before
        elif last and await _has_event(cluster, events, metadata):
            offset = max(stored.offset, offset_in(last.headers, tp) or 0)
        else:
            raise CannotRun(
                f"Partition {events.partition} of {events.topic} has lost events that had "
                f"committed, up to offset {metadata.events_offset - 1}. {DAMAGED_ADVICE}"
            )
        if offset < firsts[tp]:
            raise _offset_lost(cluster, tp, "lost unread commands to retention")
        if offset > ends[tp]:
            raise _offset_lost(cluster, tp, "ends before its committed offset")
        if 0 <= stored.offset != offset:
            faults.append(f"{tp.topic} is at {stored.offset}, but the events at {offset}")
        offsets[tp] = offset
    return offsets, faults


async def event_before(
    cluster: Cluster, tp: TopicPartition, offset: int, *, committed: bool = True
) -> Record | None:
    first = (await cluster.starts([tp]))[tp]
    if first < offset <= (await cluster.ends([tp], committed=committed))[tp]:
        read = cluster.read(tp, offset - 1, offset, committed=committed)
        for record in [record async for records in read for record in records]:
            return None if isinstance(record, Undecodable) else record
    return None


async def _has_event(
    cluster: Cluster, events: TopicPartition, metadata: OffsetMetadata, *, committed: bool = True
) -> bool:
    if not metadata.head:
        return True
    event = await event_before(cluster, events, metadata.events_offset, committed=committed)
    return event is not None and sha256(event.value or b"").hexdigest() == metadata.head


async def _events_were_aborted(
    cluster: Cluster, events: TopicPartition, metadata: OffsetMetadata, end: EventsEnd
) -> bool:
    """At most one batch can be aborted, since a writer waits for each batch's marker."""
    is_next = metadata.head_before == end.head and metadata.events_offset > end.offset
    return is_next and await _has_event(cluster, events, metadata, committed=False)


async def _before_aborted_commands(
    cluster: Cluster, partition: Partition, tp: TopicPartition, offset: int, end: EventsEnd
) -> int:
    """Move an offset that has no metadata back to the commands of any aborted events.

    Those commands are found by the time at which they were queued. Another command of that same
    millisecond may then be answered twice, which moves no money.
    """
    topics = partition.config.topics
    events = TopicPartition(topics.events, partition.number)
    written = (await cluster.ends([events], committed=False))[events]
    async for records in cluster.read(events, end.offset, written, committed=False):
        for record in records:
            lane, queued = _origin(partition, record)
            if lane and topics.of(lane) == tp.topic:
                found = await cluster.offset_at(tp, queued)
                return offset if found is None else min(offset, found)
    return offset


def _origin(partition: Partition, record: Record | Undecodable) -> tuple[Lane | None, int]:
    """If the event is a command's first, return that command's lane and when it was queued."""
    try:
        event = orjson.loads(b"" if isinstance(record, Undecodable) else record.value or b"")
        command, queued = COMMAND.validate_python(event["command"]), int(event["queued"])
    except (ValueError, KeyError, TypeError):
        return None, 0
    if command.type != "expire":
        return lane_of(command), queued
    table = partition.tables.by_id.get(command.table)
    if event["type"] != "window_closed" or table is None or table.round is None:
        return None, 0
    return "actions" if table.round.dealt else "bets", queued


def _offset_lost(cluster: Cluster, tp: TopicPartition, cause: str) -> CannotRun:
    return CannotRun(
        f"Partition {tp.partition} of {tp.topic} {cause}, and the service won't guess "
        f"where to go on. Set the offset of the group {group_of(cluster.connection)} yourself, "
        "with kafka-consumer-groups --reset-offsets: see 'Lost offsets' in docs/repairs.md."
    )
