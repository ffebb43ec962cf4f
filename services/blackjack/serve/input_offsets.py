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
from blackjack.serve.checkpoint import HALF_RESTORED, EventsEnd, Stamp, offset_in, stamp_of
from blackjack.serve.runtime.partition import Partition
from blackjack.serve.writer import group_of
from blackjack_contracts._kafka.batches import Record, Undecodable
from blackjack_contracts._kafka.cluster import Cluster, Offsets
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.topics import Lane, lane_of

DAMAGED_ADVICE = "See 'Damaged events' in docs/runbook.md."


async def committed_offsets(
    cluster: Cluster, number: int
) -> dict[TopicPartition, OffsetAndMetadata]:
    """A partition's, as the group has them. Raises if the topics are half restored."""
    places = [TopicPartition(topic, number) for topic in cluster.connection.topics.commands]
    committed = await cluster.group_offsets(group_of(cluster.connection), places)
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
    """The offsets, and a sentence for each of the group's that had to move."""
    events = TopicPartition(partition.config.topics.events, partition.number)
    firsts, ends = await cluster.starts(committed), await cluster.ends(committed, committed=False)
    offsets, faults = {}, []
    for place, stored in committed.items():
        if stored.offset < 0 and partition.tables.by_id:
            raise _offset_lost(cluster, place, "has events but no committed offset")
        if stored.offset < 0:
            offset = firsts[place]
        elif (stamp := stamp_of(stored)) is None:
            offset = await _before_aborted_commands(cluster, partition, place, stored.offset, end)
        elif stamp.head == end.head:
            offset = stored.offset
        elif await _events_were_aborted(cluster, events, stamp, end):
            offset = stamp.offset_before
        elif last and await _has_event(cluster, events, stamp):
            offset = max(stored.offset, offset_in(last.headers, place) or 0)
        else:
            raise CannotRun(
                f"Partition {events.partition} of {events.topic} has lost events that had "
                f"committed, up to offset {stamp.events_offset - 1}. {DAMAGED_ADVICE}"
            )
        if offset < firsts[place]:
            raise _offset_lost(cluster, place, "lost unread commands to retention")
        if offset > ends[place]:
            raise _offset_lost(cluster, place, "ends before its committed offset")
        if 0 <= stored.offset != offset:
            faults.append(f"{place.topic} is at {stored.offset}, but the events at {offset}")
        offsets[place] = offset
    return offsets, faults


async def event_before(
    cluster: Cluster, place: TopicPartition, offset: int, *, committed: bool = True
) -> Record | None:
    first = (await cluster.starts([place]))[place]
    if first < offset <= (await cluster.ends([place], committed=committed))[place]:
        read = cluster.read(place, offset - 1, offset, committed=committed)
        for record in [record async for records in read for record in records]:
            return None if isinstance(record, Undecodable) else record
    return None


async def _has_event(
    cluster: Cluster, events: TopicPartition, stamp: Stamp, *, committed: bool = True
) -> bool:
    if not stamp.head:
        return True
    event = await event_before(cluster, events, stamp.events_offset, committed=committed)
    return event is not None and sha256(event.value or b"").hexdigest() == stamp.head


async def _events_were_aborted(
    cluster: Cluster, events: TopicPartition, stamp: Stamp, end: EventsEnd
) -> bool:
    """Only one batch's can be: a writer waits for its events' marker before it goes on."""
    is_next = stamp.head_before == end.head and stamp.events_offset > end.offset
    return is_next and await _has_event(cluster, events, stamp, committed=False)


async def _before_aborted_commands(
    cluster: Cluster, partition: Partition, place: TopicPartition, offset: int, end: EventsEnd
) -> int:
    """An offset with no stamp may have passed the commands of aborted events.

    They are found by the time at which they were queued. Another command of that same millisecond
    may then be answered twice, which moves no money.
    """
    topics = partition.config.topics
    events = TopicPartition(topics.events, partition.number)
    written = (await cluster.ends([events], committed=False))[events]
    async for records in cluster.read(events, end.offset, written, committed=False):
        for record in records:
            lane, queued = _origin(partition, record)
            if lane and topics.of(lane) == place.topic:
                found = await cluster.offset_at(place, queued)
                return offset if found is None else min(offset, found)
    return offset


def _origin(partition: Partition, record: Record | Undecodable) -> tuple[Lane | None, int]:
    """The lane and the time of the command that this event begins the answer to, if it does."""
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


def _offset_lost(cluster: Cluster, place: TopicPartition, cause: str) -> CannotRun:
    return CannotRun(
        f"Partition {place.partition} of {place.topic} {cause}, and the service won't guess "
        f"where to go on. Set the offset of the group {group_of(cluster.connection)} yourself, "
        "with kafka-consumer-groups --reset-offsets: see 'Lost offsets' in docs/runbook.md."
    )
