"""The restore's steps. No service will serve the topics until the last step, so after a crash at
any moment the same command can be run again.

Lost events may have shown the seed of any open round, so each is voided. The voids wait in the
control topic, which the service reads to its end before any play. Each void has a random id, which
goes into the next round's seed. So that seed is new, even after two restores of one copy.
"""

import asyncio
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import ProducerFenced, UnknownMemberIdError
from aiokafka.structs import OffsetAndMetadata

from blackjack.archive.restore.record import LeftOut, Reading, Survey
from blackjack.archive.restore.writer import NewRecord, RestoreWriter, restore_writer
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run_on_kafka
from blackjack.record.continuity import Continuity
from blackjack.record.stored import parse_line
from blackjack.serve.commit_point import (
    HALF_RESTORED,
    CommitPoint,
    EventsEnd,
    is_unserved,
    with_metadata,
)
from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.partition import BATCH_RECORDS_MAX, Partition, PartitionConfig
from blackjack.serve.topics import COUNT_HEADER, check_topics
from blackjack.serve.writer import group_of
from blackjack_contracts import Connection, VoidRound
from blackjack_contracts._kafka.batches import Undecodable
from blackjack_contracts._kafka.cluster import Cluster, Offsets
from blackjack_contracts.client.table import new_id
from blackjack_contracts.topics import Topics

FRESH_ADVICE = (
    "Restore into fresh topics: blackjack topics create --topic-prefix NEW --partitions N"
)
VOID_REASON = "restored after events may have been lost"


class Target:
    """The topics that a restore fills, and what an earlier run has left in them."""

    def __init__(self, topics: Topics, partitions: int) -> None:
        numbers = range(partitions)
        self.events = [TopicPartition(topics.events, number) for number in numbers]
        self.inputs = [TopicPartition(t, number) for t in topics.commands for number in numbers]
        self.known = Continuity()  # It has each table's head in the events topic.
        self.ends = dict.fromkeys(self.events, EventsEnd())

    async def read_on(self, cluster: Cluster) -> None:
        """Read the events that have not been read yet, and raise unless a restore wrote them."""
        committed = await cluster.group_offsets(group_of(cluster.connection), self.inputs)
        is_ours = all(map(is_unserved, committed.values()))
        in_use = f"The topics are in use: {self.events[0].topic} has events. {FRESH_ADVICE}"
        if any((await cluster.starts(self.events)).values()):
            raise CannotRun(in_use)
        for tp, end in (await cluster.ends(self.events)).items():
            async for records in cluster.read(tp, self.ends[tp].offset, end):
                for record in records:
                    if not is_ours or isinstance(record, Undecodable):
                        raise CannotRun(in_use)
                    line = record.value or b""
                    self.known.is_new(parse_line(line), line)
                self.ends[tp] = EventsEnd(records[-1].offset + 1, sha256(line).hexdigest())

    async def claim(self, cluster: Cluster) -> None:
        """Keep every service from serving these topics, until the restore sets their offsets."""
        await self.read_on(cluster)
        group = group_of(cluster.connection)
        claimed = dict.fromkeys(self.inputs, HALF_RESTORED)
        if await cluster.group_offsets(group, self.inputs) == claimed:
            return
        try:
            await cluster.set_group_offsets(group, claimed)
        except UnknownMemberIdError:
            raise CannotRun(
                f"The topics are in use: the group {group} has a member. Stop every "
                "'blackjack serve'. One that was killed is a member until its session times out."
            ) from None


class Outcome(NamedTuple):
    events: int
    tables: int
    partitions: int
    were_there: int  # Events that an earlier run had written.
    left_out: LeftOut
    voids: int


def restore_topics(connection: Connection, read: Reading, *, nothing_lost: bool) -> Outcome:
    target = run_on_kafka(connection, _read_target(connection))
    config = PartitionConfig.for_reading(connection.topics, len(target.events))
    survey = Survey(read, config, target.known.heads)
    _refuse_if_unsafe(survey, nothing_lost)
    were_there = sum(head.seq for head in target.known.heads.values())
    voids = run_on_kafka(connection, _fill(connection, target, survey, read, nothing_lost))
    events = sum(head.seq for head in survey.heads.values())
    return Outcome(events, len(survey.heads), config.partitions, were_there, survey.left_out, voids)


async def _read_target(connection: Connection) -> Target:
    async with Cluster(connection) as cluster:
        target = Target(connection.topics, await check_topics(cluster))
        await target.read_on(cluster)
    return target


def _refuse_if_unsafe(survey: Survey, nothing_lost: bool) -> None:
    if not survey.heads:
        raise CannotRun("The record holds no whole command, so there is nothing to restore.")
    if survey.unmatched:
        raise CannotRun(
            f"The topics are in use: an earlier restore gave the table {min(survey.unmatched)!r} "
            f"events that this record lacks. {FRESH_ADVICE}"
        )
    if nothing_lost and (survey.left_out.unfinished or survey.left_out.torn_line):
        raise CannotRun(
            "The record ends inside a command, so events were lost. "
            "Restore from a more complete copy, or leave out --nothing-lost."
        )


async def _fill(
    connection: Connection, target: Target, survey: Survey, read: Reading, nothing_lost: bool
) -> int:
    """Write the topics, and return the number of voids."""
    try:
        async with Cluster(connection) as cluster:
            # 1. Shut out the service, and then any earlier run.
            await target.claim(cluster)
            async with restore_writer(cluster) as writer:
                await writer.end_hanging(target.events, commit=False)
                await target.claim(cluster)  # That run may have written more, or even finished.
                # 2. The events, and a snapshot of each partition.
                await _write_events(writer, target, survey, read)
                for tp, partition in zip(target.events, survey.partitions, strict=True):
                    await writer.commit(_snapshot(partition, target.ends[tp]))
                # 3. The voids. Commands that wait are skipped: they may have had their answers.
                offsets = await cluster.ends(target.inputs, committed=False)
                voids = [] if nothing_lost else [v for p in survey.partitions for v in _voids(p)]
                for start in range(0, len(voids), BATCH_RECORDS_MAX):
                    await writer.commit(voids[start : start + BATCH_RECORDS_MAX])
                await writer.end_hanging({*target.events, *(v.tp for v in voids)}, commit=True)
                # 4. The offsets, which let the service in.
                await writer.set_offsets(_final_offsets(target, offsets))
    except ProducerFenced:
        raise CannotRun("Another 'blackjack archive restore' has taken over.") from None
    return len(voids)


async def _write_events(
    writer: RestoreWriter, target: Target, survey: Survey, read: Reading
) -> None:
    commands = _missing_commands(target, survey, read)

    def next_batch() -> list[NewRecord]:
        batch: list[NewRecord] = []
        while len(batch) < BATCH_RECORDS_MAX and (command := next(commands, None)):
            batch += command
        return batch

    while batch := await asyncio.to_thread(next_batch):  # The loop stays free for its connections.
        last = {record.tp: record.value for record in batch}
        for tp, end in (await writer.commit(batch)).items():
            target.ends[tp] = EventsEnd(end, sha256(last[tp]).hexdigest())
    if target.known.heads != survey.heads:
        raise CannotRun("The record or the topics changed during the restore. Run it again.")


def _missing_commands(target: Target, survey: Survey, read: Reading) -> Iterator[list[NewRecord]]:
    """The commands that the topic lacks. Any that an archive gained after the survey are left."""
    count_header = [(COUNT_HEADER, b"%d" % len(target.events))]
    for command in survey.commands_after(read, target.known.heads):
        table = command[0][0]["table"]
        tp, key = target.events[survey.home_of(table)], table.encode()
        yield [
            NewRecord(tp, key, line, count_header if "command" in event else ())
            for event, line in target.known.new_among(command)
        ]


def _snapshot(partition: Partition, end: EventsEnd) -> list[NewRecord]:
    tp = TopicPartition(partition.config.topics.snapshots, partition.number)
    parts = snapshot.encode(partition.tables.by_id.texts(), end.offset)
    return [NewRecord(tp, snapshot.key_of(index), part) for index, part in enumerate(parts)]


def _voids(partition: Partition) -> Iterator[NewRecord]:
    tp = TopicPartition(partition.config.topics.control, partition.number)
    for name, table in partition.tables.by_id.items():
        if table.round:
            void = VoidRound(
                id=new_id(),
                table=name,
                round_id=table.round.id,
                reason=VOID_REASON,
                by="archive restore",
            )
            yield NewRecord(tp, name.encode(), void.to_json())


def _final_offsets(target: Target, offsets: Offsets) -> dict[TopicPartition, OffsetAndMetadata]:
    final: dict[TopicPartition, OffsetAndMetadata] = {}
    for tp, offset in offsets.items():
        commit_point = CommitPoint(target.ends[target.events[tp.partition]], {tp: offset})
        final |= with_metadata(commit_point, commit_point, restored=True)
    return final
