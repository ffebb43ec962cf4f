"""The events topic as a record: only what has committed, and with no consumer group."""

import asyncio
import logging
from collections.abc import AsyncGenerator

from aiokafka import TopicPartition

from blackjack.cli.audit.progress import ProgressBar
from blackjack.cli.audit.source import IDLE_SECONDS, Batches
from blackjack.errors import CannotRun
from blackjack.host.partition import Undecodable
from blackjack.service.clients import admin_client, consumer_client, in_time
from blackjack.service.kafka_errors import explained
from blackjack.service.reading import (
    Reader,
    Records,
    end_of,
    history_consumer,
    read_range,
    start_of,
)
from blackjack_contracts.connection import Connection

_Fetches = AsyncGenerator[Records, None]


def read_topic(connection: Connection, progress: ProgressBar, *, follow: bool) -> Batches:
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


async def _history(connection: Connection, progress: ProgressBar) -> _Fetches:
    places = await _places(connection)
    async with history_consumer(connection) as consumer:
        spans = [(await start_of(consumer, each), await end_of(consumer, each)) for each in places]
        done, total = 0, sum(end - start for start, end in spans)
        for place, (start, end) in zip(places, spans, strict=True):
            async for records in read_range(consumer, place, start, end):
                yield records
                progress.show(done + records[-1].offset - start, total)
            done += end - start


async def _follow(connection: Connection) -> _Fetches:
    places = await _places(connection)
    async with consumer_client(connection) as consumer:
        reader = Reader(consumer, {place: await start_of(consumer, place) for place in places})
        while True:
            fetched = await reader.poll(IDLE_SECONDS)
            yield [record for records in fetched.values() for record in records]


async def _places(connection: Connection) -> list[TopicPartition]:
    name = connection.topics.events
    async with admin_client(connection) as admin:
        # Asking for all of them, since to ask for one by name may create it.
        for topic in await in_time(admin.describe_topics()):
            if topic["topic"] == name and topic["partitions"]:
                return [TopicPartition(name, number) for number in range(len(topic["partitions"]))]
    raise CannotRun(
        f"The topic {name} is missing, or hidden from this user. "
        "Check --topic-prefix, or name a file of events."
    )
