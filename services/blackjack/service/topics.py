"""Creating the topics, and refusing those that would lose or misplace a record."""

import asyncio
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from blackjack.errors import CannotRun
from blackjack.host.partition import Undecodable
from blackjack.service.clients import CALL_SECONDS_MAX, admin_client, in_time
from blackjack.service.reading import end_of, history_consumer, read_range, start_of
from blackjack_contracts.connection import Connection
from blackjack_contracts.topics import Topics

PARTITIONS_MAX = 4096  # Far more than a million players need: a larger number is a slip.
REPLICAS = 3  # With two in sync, one broker may fail without loss or pause.
COUNT_HEADER = "blackjack-partitions"  # On events: the partition count that they were placed by.

_DAY_MS = 86_400_000


class Created(NamedTuple):
    topics: list[str]
    partitions: int
    replicas: int


def required_settings(topics: Topics) -> dict[str, dict[str, str]]:
    """The settings without which records are lost."""
    whole = {"cleanup.policy": "delete"}
    for_ever = whole | {"retention.ms": "-1", "retention.bytes": "-1"}
    return dict.fromkeys(topics.commands, whole) | {topics.events: for_ever}


def _settings(topics: Topics, topic: str, replicas: int) -> dict[str, str]:
    settings = {"min.insync.replicas": str(min(2, replicas))}
    if topic in topics.commands:
        settings |= {"message.timestamp.type": "LogAppendTime", "retention.ms": str(7 * _DAY_MS)}
    elif topic == topics.dead_letters:
        settings |= {"retention.ms": str(90 * _DAY_MS)}
    elif topic == topics.snapshots:
        settings |= {"cleanup.policy": "compact", "segment.bytes": str(64 * 2**20)}
    return settings | required_settings(topics).get(topic, {})


async def create_topics(
    connection: Connection, partitions: int, replicas: int | None = None
) -> Created:
    """Create the topics that are missing, and check them all."""
    topics = connection.topics
    async with admin_client(connection) as admin:
        counts = await _partition_counts(admin, topics)
        for topic, count in counts.items():
            if count != partitions:
                raise CannotRun(
                    f"The topic {topic} has {count} partitions, not {partitions}. Their number "
                    f"can't change: use --partitions {count}, or another --topic-prefix."
                )
        brokers = len((await in_time(admin.describe_cluster()))["brokers"])
        replicas = replicas or min(REPLICAS, brokers)
        missing = [topic for topic in topics.all if topic not in counts]
        if missing:
            await _create(admin, topics, missing, partitions, replicas)
    await check_topics(connection)
    return Created(missing, partitions, replicas)


async def _create(
    admin: AIOKafkaAdminClient, topics: Topics, names: list[str], partitions: int, replicas: int
) -> None:
    wanted = [
        NewTopic(name, partitions, replicas, topic_configs=_settings(topics, name, replicas))
        for name in names
    ]
    response = await in_time(admin.create_topics(wanted))
    for name, code, message in response.topic_errors:
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise CannotRun(f"Kafka refused the topic {name}: {message or for_code(code).__name__}")
    async with asyncio.timeout(CALL_SECONDS_MAX):
        while len(await _partition_counts(admin, topics)) < len(topics.all):
            await asyncio.sleep(0.05)


async def check_topics(connection: Connection) -> int:
    """The number of partitions, if the topics are fit to serve on."""
    topics = connection.topics
    async with admin_client(connection) as admin:
        counts = await _partition_counts(admin, topics)
        if missing := [topic for topic in topics.all if topic not in counts]:
            raise CannotRun(
                f"These topics are missing, or hidden from this user: {', '.join(missing)}. "
                "Create them with: blackjack topics create --partitions N"
            )
        if len(set(counts.values())) > 1:
            listed = ", ".join(f"{topic} has {count}" for topic, count in counts.items())
            raise CannotRun(
                f"The topics' partition counts differ: {listed}. "
                "Recreate the changed topics with their first count."
            )
        await _check_settings(admin, topics)
    partitions = counts[topics.events]
    first_count = await _first_partition_count(connection, partitions)
    if first_count not in (None, partitions):
        raise CannotRun(
            f"The topics' partition count has changed from {first_count} to {partitions}, which "
            f"would move tables away from their events. Restore topics of {first_count} "
            "partitions, or begin anew under another --topic-prefix."
        )
    return partitions


async def _partition_counts(admin: AIOKafkaAdminClient, topics: Topics) -> dict[str, int]:
    # Asking for all of them, since to ask for one by name may create it.
    described = await in_time(admin.describe_topics())
    counts = {topic["topic"]: len(topic["partitions"]) for topic in described}
    return {topic: counts[topic] for topic in topics.all if counts.get(topic)}


async def _check_settings(admin: AIOKafkaAdminClient, topics: Topics) -> None:
    required = required_settings(topics)
    resources = [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in required]
    for response in await in_time(admin.describe_configs(resources)):
        for code, _, _, topic, entries in response.resources:
            if code:
                raise for_code(code)(topic)
            found = {entry[0]: entry[1] for entry in entries}
            for name, value in required[topic].items():
                if found.get(name) != value:
                    raise CannotRun(
                        f"The topic {topic} has {name}={found.get(name)}, so Kafka would expire "
                        f"or compact records that are needed. Set {name}={value} on it."
                    )


async def _first_partition_count(connection: Connection, partitions: int) -> int | None:
    async with history_consumer(connection) as consumer:
        for number in range(partitions):
            place = TopicPartition(connection.topics.events, number)
            start, end = await start_of(consumer, place), await end_of(consumer, place)
            async for first, *_ in read_range(consumer, place, start, end):
                headers = {} if isinstance(first, Undecodable) else dict(first.headers)
                count = headers.get(COUNT_HEADER) or b""
                return int(count) if count.isdigit() else None
    return None
