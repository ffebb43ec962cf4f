"""Reading the dead letters back."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from aiokafka import TopicPartition

from blackjack.ops.checks import RUN_THE_DOCTOR
from blackjack.record.topic import partitions_of
from blackjack.serve.runtime.intake import Refusal
from blackjack_contracts._kafka.batches import Record, Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.connection import Connection
from blackjack_contracts.events import DeadLetter

_STRANGER = Refusal("not_a_dead_letter", "Something other than the service wrote this record.")


class Filed(NamedTuple):
    time: int  # When the service wrote it, in milliseconds since 1970; 0 if unknown.
    letter: DeadLetter


async def read_dead_letters(connection: Connection, since: int = 0) -> AsyncIterator[Filed]:
    """Those that have committed so far, partition by partition."""
    async with Cluster(connection) as cluster:
        for place in await partitions_of(cluster, connection.topics.dead_letters, RUN_THE_DOCTOR):
            first, end = await cluster.span(place)
            start = await cluster.offset_at(place, since) if since else first
            async for records in cluster.read(place, end if start is None else start, end):
                for record in records:
                    if (filed := _filed(record, place)).time >= since:
                        yield filed


def _filed(record: Record | Undecodable, place: TopicPartition) -> Filed:
    time, value = (0, b"") if isinstance(record, Undecodable) else (record.timestamp, record.value)
    try:
        return Filed(time, DeadLetter.model_validate_json(value or b""))
    except ValueError:
        return Filed(
            time, _STRANGER.dead_letter(value, place.topic, place.partition, record.offset)
        )
