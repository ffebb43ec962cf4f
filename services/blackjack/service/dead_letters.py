"""Reading the dead letters back."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from blackjack.errors import CannotRun
from blackjack.host.intake import Refusal
from blackjack.host.partition import Undecodable
from blackjack.service.clients import admin_client, in_time
from blackjack.service.reading import end_of, history_consumer, read_range, start_of
from blackjack_contracts.connection import Connection
from blackjack_contracts.events import DeadLetter

_STRANGER = Refusal("not_a_dead_letter", "Something other than the service wrote this record.")


class Filed(NamedTuple):
    time: int  # When the service wrote it, in milliseconds since 1970; 0 if unknown.
    letter: DeadLetter


async def read_dead_letters(connection: Connection, since: int = 0) -> AsyncIterator[Filed]:
    """Those that have committed so far, partition by partition."""
    topic = connection.topics.dead_letters
    async with admin_client(connection) as admin:
        # Asking for all of them, since to ask for one by name may create it.
        described = {each["topic"]: each for each in await in_time(admin.describe_topics())}
    if topic not in described:
        raise CannotRun(
            f"The topic {topic} is missing, or hidden from this user. Check --topic-prefix, "
            "or run: blackjack doctor --role operator"
        )
    async with history_consumer(connection) as consumer:
        for number in range(len(described[topic]["partitions"])):
            place = TopicPartition(topic, number)
            end = await end_of(consumer, place)
            start = await _first_offset(consumer, place, since, end)
            async for records in read_range(consumer, place, start, end):
                for record in records:
                    if (filed := _filed(record, place)).time >= since:
                        yield filed


async def _first_offset(
    consumer: AIOKafkaConsumer, place: TopicPartition, since: int, end: int
) -> int:
    if not since:
        return await start_of(consumer, place)
    found = (await in_time(consumer.offsets_for_times({place: since})))[place]
    return int(found.offset) if found else end


def _filed(record: ConsumerRecord | Undecodable, place: TopicPartition) -> Filed:
    time, value = (0, b"") if isinstance(record, Undecodable) else (record.timestamp, record.value)
    try:
        return Filed(time, DeadLetter.model_validate_json(value or b""))
    except ValueError:
        return Filed(
            time, _STRANGER.dead_letter(value, place.topic, place.partition, record.offset)
        )
