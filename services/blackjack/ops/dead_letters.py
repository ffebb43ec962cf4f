"""Reading the dead letters back."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from aiokafka import TopicPartition

from blackjack.ops.access import RUN_THE_DOCTOR
from blackjack.record.topic import partitions_of
from blackjack.serve.runtime.intake import Refusal
from blackjack_contracts._kafka.batches import Record, Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.connection import Connection
from blackjack_contracts.events import DeadLetter

_FOREIGN = Refusal("not_a_dead_letter", "Something other than the service wrote this record.")


class TimedLetter(NamedTuple):
    time: int  # When it was written, in milliseconds since 1970, or 0 if that is unknown.
    letter: DeadLetter


async def read_dead_letters(connection: Connection, since: int = 0) -> AsyncIterator[TimedLetter]:
    """Yield the dead letters that have committed so far, partition by partition."""
    topic = connection.topics.dead_letters
    async with Cluster(connection) as cluster:
        for partition in await partitions_of(cluster, topic, RUN_THE_DOCTOR):
            first, end = await cluster.span(partition)
            start = await cluster.offset_at(partition, since) if since else first
            async for records in cluster.read(partition, end if start is None else start, end):
                for record in records:
                    if (timed := _letter_in(record, partition)).time >= since:
                        yield timed


def _letter_in(record: Record | Undecodable, partition: TopicPartition) -> TimedLetter:
    time, value = (0, b"") if isinstance(record, Undecodable) else (record.timestamp, record.value)
    try:
        return TimedLetter(time, DeadLetter.model_validate_json(value or b""))
    except ValueError:
        return TimedLetter(
            time, _FOREIGN.dead_letter(value, partition.topic, partition.partition, record.offset)
        )
