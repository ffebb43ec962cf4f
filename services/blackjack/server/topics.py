"""Creating the topics, and refusing those that would lose or misplace a record."""

import asyncio
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import TopicAlreadyExistsError, for_code
from aiokafka.protocol.admin import CreateTopicsRequest

from blackjack.common.errors import CannotRun
from blackjack_contracts._kafka.batches import Undecodable
from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX, Cluster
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
    settings |= {"unclean.leader.election.enable": "false"}  # Such a leader forgets payouts.
    if topic in topics.commands:
        settings |= {"message.timestamp.type": "LogAppendTime", "retention.ms": str(7 * _DAY_MS)}
    elif topic == topics.dead_letters:
        settings |= {"retention.ms": str(90 * _DAY_MS)}
    elif topic == topics.snapshots:
        settings |= {"cleanup.policy": "compact"}
    return settings | required_settings(topics).get(topic, {})


async def create_topics(
    connection: Connection, partitions: int, replicas: int | None = None
) -> Created:
    """Create the topics that are missing, and check them all."""
    topics = connection.topics
    async with Cluster(connection) as cluster:
        counts = await _partition_counts(cluster)
        for topic, count in counts.items():
            if count != partitions:
                raise CannotRun(
                    f"The topic {topic} has {count} partitions, not {partitions}. Their number "
                    f"can't change: use --partitions {count}, or another --topic-prefix."
                )
        replicas = replicas or min(REPLICAS, len(cluster.metadata.brokers()))
        missing = [topic for topic in topics.all if topic not in counts]
        if missing:
            await _create(cluster, missing, partitions, replicas)
        await check_topics(cluster)
    return Created(missing, partitions, replicas)


async def _create(cluster: Cluster, names: list[str], partitions: int, replicas: int) -> None:
    topics = cluster.connection.topics
    for name in names:  # One at a time: Kafka limits the partitions that one request may make.
        settings = list(_settings(topics, name, replicas).items())
        request = CreateTopicsRequest(
            [(name, partitions, replicas, [], settings)],
            CALL_SECONDS_MAX * 1000,
            validate_only=False,
        )
        [(_, code, message)] = (await cluster.ask_controller(request)).topic_errors
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise CannotRun(f"Kafka refused the topic {name}: {message or for_code(code).__name__}")
    async with asyncio.timeout(CALL_SECONDS_MAX):
        while len(await _partition_counts(cluster)) < len(topics.all):
            pass
    # Until every leader knows of its partitions, another process might not find them.
    await cluster.ends([TopicPartition(name, n) for name in names for n in range(partitions)])


async def check_topics(cluster: Cluster) -> int:
    """The number of partitions, if the topics are fit to serve on."""
    partitions = await check_topic_settings(cluster)
    first_count = await _first_partition_count(cluster, partitions)
    if first_count not in (None, partitions):
        raise CannotRun(
            f"The topics' partition count has changed from {first_count} to {partitions}, which "
            f"would move tables away from their events. Restore topics of {first_count} "
            "partitions, or begin anew under another --topic-prefix."
        )
    return partitions


async def check_topic_settings(cluster: Cluster) -> int:
    """The part of `check_topics` that needs no partition's leader."""
    topics, counts = cluster.connection.topics, await _partition_counts(cluster)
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
    required = required_settings(topics)
    for topic, found in (await cluster.settings_of(required)).items():
        for name, value in required[topic].items():
            if found.get(name) != value:
                raise CannotRun(
                    f"The topic {topic} has {name}={found.get(name)}, so Kafka would expire "
                    f"or compact records that are needed. Set {name}={value} on it."
                )
    return counts[topics.events]


async def _partition_counts(cluster: Cluster) -> dict[str, int]:
    found = await cluster.partitions(*cluster.connection.topics.all)
    return {topic: len(places) for topic, places in found.items() if places}


async def _first_partition_count(cluster: Cluster, partitions: int) -> int | None:
    """Any partition's first event tells it, so those with no leader are asked last."""
    places = [TopicPartition(cluster.connection.topics.events, n) for n in range(partitions)]
    led = [place for place in places if cluster.metadata.leader_for_partition(place) != -1]
    for some in (led, sorted(set(places) - set(led))):
        starts, ends = await cluster.starts(some), await cluster.ends(some)
        for place in some:
            async for first, *_ in cluster.read(place, starts[place], ends[place]):
                headers = {} if isinstance(first, Undecodable) else dict(first.headers)
                count = headers.get(COUNT_HEADER) or b""
                return int(count) if count.isdigit() else None
    return None
