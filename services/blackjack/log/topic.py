"""The events topic as a record: only what has committed, and with no consumer group."""

import asyncio
import logging
from collections.abc import AsyncGenerator

from aiokafka import TopicPartition

from blackjack.common.errors import CannotRun
from blackjack.common.kafka_errors import explained
from blackjack.log.lines import Batches
from blackjack.log.progress import IDLE_SECONDS, Progress
from blackjack_contracts._kafka.batches import Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts._kafka.reader import Records
from blackjack_contracts.connection import Connection

_Fetches = AsyncGenerator[Records, None]


def read_topic(connection: Connection, progress: Progress, *, follow: bool) -> Batches:
    """The records' values, numbered in the order read."""
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    fetches, count = _follow(connection) if follow else _history(connection, progress), 0
    with explained(connection), asyncio.Runner() as runner:
        try:
            while (records := runner.run(_next(fetches))) is not None:
                values = [b"" if isinstance(each, Undecodable) else each.value for each in records]
                yield [(number, value or b"") for number, value in enumerate(values, count + 1)]
                count += len(values)
        finally:
            runner.run(fetches.aclose())


async def _next(fetches: _Fetches) -> Records | None:
    return await anext(fetches, None)


async def _history(connection: Connection, progress: Progress) -> _Fetches:
    async with Cluster(connection) as cluster:
        places = await _places(cluster)
        starts, ends = await cluster.starts(places), await cluster.ends(places)
        done, total = 0, sum(ends.values()) - sum(starts.values())
        for place in places:
            async for records in cluster.read(place, starts[place], ends[place]):
                yield records
                progress.show(done + records[-1].offset - starts[place], total)
            done += ends[place] - starts[place]


async def _follow(connection: Connection) -> _Fetches:
    async with (
        Cluster(connection) as cluster,
        cluster.reader(await cluster.starts(await _places(cluster))) as reader,
    ):
        while True:
            fetched = await reader.poll(IDLE_SECONDS)
            yield [record for records in fetched.values() for record in records]


async def _places(cluster: Cluster) -> list[TopicPartition]:
    name = cluster.connection.topics.events
    if places := (await cluster.partitions(name))[name]:
        return places
    raise CannotRun(
        f"The topic {name} is missing, or hidden from this user. "
        "Check --topic-prefix, or name a file of events."
    )
