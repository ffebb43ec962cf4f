"""Creating the topics."""

import asyncio
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import TopicAlreadyExistsError, for_code
from aiokafka.protocol.admin import CreateTopicsRequest

from blackjack.common.errors import CannotRun
from blackjack.common.kafka_access import look_at_topics
from blackjack.serve.topics import check_topics, partition_counts, required_settings
from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX, Cluster
from blackjack_contracts.connection import Connection
from blackjack_contracts.topics import Topics

PARTITIONS_MAX = 4096  # A million players need far fewer, so a larger number is a typo.
REPLICAS = 3  # With two in sync, one broker may fail without loss or pause.
_DAY_MS = 86_400_000


class Created(NamedTuple):
    topics: list[str]
    replicas: int
    compression: str | None  # The events topic's codec.
    other_replicas: dict[str, int]  # By existing topic, where the number is not as asked.


def _settings(topics: Topics, topic: str, replicas: int, compression: str | None) -> dict[str, str]:
    settings = {"min.insync.replicas": str(min(2, replicas))}
    settings |= {"unclean.leader.election.enable": "false"}  # An unclean leader loses payouts.
    if topic in topics.commands:
        settings |= {"message.timestamp.type": "LogAppendTime", "retention.ms": str(7 * _DAY_MS)}
    elif topic == topics.dead_letters:
        settings |= {"retention.ms": str(90 * _DAY_MS)}
    elif topic == topics.snapshots:
        settings |= {"cleanup.policy": "compact"}
    if compression and topic == topics.events:  # The others are small, or soon deleted.
        settings |= {"compression.type": compression}
    return settings | required_settings(topics).get(topic, {})


async def create_topics(
    connection: Connection,
    partitions: int,
    replicas: int | None = None,
    compression: str | None = None,
) -> Created:
    """Create the topics that are missing, and check them all."""
    topics = connection.topics
    async with Cluster(connection) as cluster:
        counts = await partition_counts(cluster)
        for topic, count in counts.items():
            if count != partitions:
                raise CannotRun(
                    f"The topic {topic} has {count} partitions, not {partitions}. Their number "
                    f"can't change in place: use --partitions {count}, or another --topic-prefix. "
                    "To move the tables there, see 'Growing' in docs/recovery.md."
                )
        seen = await look_at_topics(cluster) if replicas and counts else {}
        found = {t: len(each["replicas"]) for t in seen for each in seen[t].partitions[:1]}
        other = {topic: count for topic, count in found.items() if count != replicas}
        replicas = replicas or min(REPLICAS, len(cluster.metadata.brokers()))
        missing = [topic for topic in topics.all if topic not in counts]
        if missing:
            await _create(cluster, missing, partitions, replicas, compression)
        await check_topics(cluster)
        settings = (await cluster.settings_of([topics.events]))[topics.events]
    return Created(missing, replicas, settings.get("compression.type"), other)


async def _create(
    cluster: Cluster, names: list[str], partitions: int, replicas: int, compression: str | None
) -> None:
    topics = cluster.connection.topics
    for name in names:  # One at a time: Kafka limits the partitions that one request may make.
        settings = list(_settings(topics, name, replicas, compression).items())
        request = CreateTopicsRequest(
            [(name, partitions, replicas, [], settings)],
            CALL_SECONDS_MAX * 1000,
            validate_only=False,
        )
        [(_, code, message)] = (await cluster.ask_controller(request)).topic_errors
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise CannotRun(f"Kafka refused the topic {name}: {message or for_code(code).__name__}")
    async with asyncio.timeout(CALL_SECONDS_MAX):
        while len(await partition_counts(cluster)) < len(topics.all):
            pass
    # Until every leader knows of its partitions, another process might not find them.
    await cluster.ends([TopicPartition(name, n) for name in names for n in range(partitions)])
