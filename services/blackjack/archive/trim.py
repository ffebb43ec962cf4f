"""`archive trim`: deleting from Kafka the older events that the archive is shown to hold.

Each partition keeps the events that a reader checks before it resumes: the archive's last, the
snapshot's last, and the one that the input offsets were committed with. It also still begins with
an event that has the partition count. Nothing is deleted until all of it has been compared.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

import orjson
from aiokafka import TopicPartition

from blackjack.common.errors import CannotRun
from blackjack.common.storage import shown
from blackjack.record.archive.reader import Archive
from blackjack.record.events import NotAnEvent, chained_event
from blackjack.record.period import Period
from blackjack.record.progress import Progress
from blackjack.record.topic import event_partitions, resuming_offsets
from blackjack.serve.commit_point import metadata_of
from blackjack.serve.input_offsets import DAMAGED_ADVICE, committed_offsets
from blackjack.serve.recovery import snapshot_offset
from blackjack.serve.runtime.partition import PartitionConfig
from blackjack.serve.topics import COUNT_HEADER
from blackjack_contracts import Connection
from blackjack_contracts._kafka.batches import Record, Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import INTEGER_MAX


class Cut(NamedTuple):
    partition: TopicPartition
    offset: int  # Of the first event that stays.
    events: int  # How many are deleted.
    held_back: str | None  # Why older events stay too, if any do.


@dataclass(slots=True)
class _Run:
    """A table's events that are to go, with a running hash of their bytes on either side."""

    first: int
    last: int = 0
    in_kafka: bytes = b""
    in_the_archive: bytes = b""


@dataclass
class _ToDelete:
    runs: dict[str, _Run] = field(default_factory=dict)
    earliest: int = INTEGER_MAX

    def add(self, event: Json, line: bytes) -> None:
        if (run := self.runs.get(event["table"])) is None:
            run = self.runs[event["table"]] = _Run(event["seq"])
        run.last, run.in_kafka = event["seq"], sha256(run.in_kafka + line).digest()
        self.earliest = min(self.earliest, event["time"])

    def compare_with(self, archive: Archive, before: int) -> None:
        for part in archive.segments(Period(self.earliest, before)):
            for table, lines in archive.runs_of(part, self.runs.__contains__):
                run = self.runs[table]
                for _, line in lines:
                    if run.first <= orjson.loads(line)["seq"] <= run.last:
                        run.in_the_archive = sha256(run.in_the_archive + line).digest()
        for table, run in self.runs.items():
            if run.in_kafka != run.in_the_archive:
                raise CannotRun(
                    f"Kafka and the archive {shown(archive.url)} differ at the table {table!r}, "
                    f"between seq {run.first} and {run.last}. Nothing was deleted. "
                    "Run 'blackjack audit verify' on each."
                )


async def trim(
    connection: Connection, archive: Archive, before: int, progress: Progress, *, dry_run: bool
) -> list[Cut]:
    """Delete the archived events whose own `time` is earlier than `before`, in milliseconds."""
    to_delete, cuts = _ToDelete(), []
    async with Cluster(connection) as cluster:
        partitions = await event_partitions(cluster)
        config = PartitionConfig.for_reading(connection.topics, len(partitions))
        archived = await _archived_ends(cluster, partitions, archive)
        for partition in partitions:
            limit, why = await _last_allowed(cluster, config, partition, archived.get(partition, 0))
            cuts.append(await _find_cut(cluster, partition, before, limit, why, to_delete))
            progress.show(partition.partition + 1, len(partitions) + 1)
        if to_delete.runs:
            await asyncio.to_thread(to_delete.compare_with, archive, before)
        for cut in cuts:
            if cut.events and not dry_run:
                await cluster.delete_before(cut.partition, cut.offset)
    return cuts


async def _archived_ends(
    cluster: Cluster, partitions: Collection[TopicPartition], archive: Archive
) -> dict[TopicPartition, int]:
    """Where the archive ends in each partition, by the proof that every reader of it uses."""
    proved = await resuming_offsets(cluster, partitions, archive.bookmarks)
    if not proved and any((await cluster.ends(partitions)).values()):
        raise CannotRun(
            f"The archive {shown(archive.url)} was not last written from the topic "
            f"{cluster.connection.topics.events}, so nothing was deleted. Check --to and "
            "--topic-prefix, or run 'blackjack archive write' first."
        )
    return proved


async def _last_allowed(
    cluster: Cluster, config: PartitionConfig, partition: TopicPartition, archived: int
) -> tuple[int, str]:
    """The offset of the first event that must stay whatever its age, and why."""
    committed = await committed_offsets(cluster, partition.partition)
    metadata = filter(None, map(metadata_of, committed.values()))
    ends = [
        (archived, "the archive has no later event"),
        (await snapshot_offset(cluster, config, partition.partition) or 0, "no snapshot is later"),
        *((each.events_offset, "the server's offsets are no later") for each in metadata),
    ]
    end, why = min(ends, key=lambda each: each[0])
    return end - 1, why


async def _find_cut(
    cluster: Cluster,
    partition: TopicPartition,
    before: int,
    limit: int,
    why: str,
    to_delete: _ToDelete,
) -> Cut:
    first, end = await cluster.span(partition)
    cut, batch = Cut(partition, first, 0, None), list[tuple[Json, bytes]]()
    async for record, event in _events(cluster, partition, first, end):
        if record.offset > limit:
            return cut._replace(held_back=why if event["time"] < before else None)
        if COUNT_HEADER in dict(record.headers):  # It begins a batch, and so a command.
            for each in batch:
                to_delete.add(*each)
            cut, batch = Cut(partition, record.offset, cut.events + len(batch), None), []
        if event["time"] >= before:
            break
        batch.append((event, record.value or b""))
    return cut


async def _events(
    cluster: Cluster, partition: TopicPartition, start: int, end: int
) -> AsyncIterator[tuple[Record, Json]]:
    async for records in cluster.read(partition, start, end):
        for record in records:
            try:
                if isinstance(record, Undecodable):
                    raise ValueError(record.error)
                event, _ = chained_event(record.value or b"", is_stored=True)
            except ValueError as error:
                topic, number = partition
                at = f"Offset {record.offset} in partition {number} of {topic}"
                raise NotAnEvent(at, str(error), f"Nothing was deleted. {DAMAGED_ADVICE}") from None
            yield record, event
