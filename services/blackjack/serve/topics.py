"""Refusing topics that would lose or misplace a record."""

from aiokafka import TopicPartition

from blackjack.common.errors import CannotRun
from blackjack_contracts._kafka.batches import Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.topics import Topics

COUNT_HEADER = "blackjack-partitions"  # On events: the partition count that they were placed by.


def required_settings(topics: Topics) -> dict[str, dict[str, str]]:
    """The settings without which records are lost."""
    whole = {"cleanup.policy": "delete"}
    for_ever = whole | {"retention.ms": "-1", "retention.bytes": "-1"}
    return dict.fromkeys(topics.commands, whole) | {topics.events: for_ever}


async def check_topics(cluster: Cluster) -> int:
    """Check that the topics are fit to serve on, and return their number of partitions."""
    partitions = await check_topic_settings(cluster)
    first_count = await _first_partition_count(cluster, partitions)
    if first_count not in (None, partitions):
        raise CannotRun(
            f"The topics' partition count has changed from {first_count} to {partitions}, which "
            f"would move tables away from their events. Restore topics of {first_count} "
            "partitions, or fill fresh ones with 'blackjack archive restore'."
        )
    return partitions


async def check_topic_settings(cluster: Cluster) -> int:
    """Make those checks of `check_topics` that need no partition's leader."""
    topics, counts = cluster.connection.topics, await partition_counts(cluster)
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


async def partition_counts(cluster: Cluster) -> dict[str, int]:
    found = await cluster.partitions(*cluster.connection.topics.all)
    return {topic: len(each) for topic, each in found.items() if each}


async def _first_partition_count(cluster: Cluster, partitions: int) -> int | None:
    """Any partition's first event has the count, so partitions with no leader are read last."""
    events = [TopicPartition(cluster.connection.topics.events, n) for n in range(partitions)]
    led = [tp for tp in events if cluster.metadata.leader_for_partition(tp) != -1]
    for some in (led, sorted(set(events) - set(led))):
        starts, ends = await cluster.starts(some), await cluster.ends(some)
        for tp in some:
            async for first, *_ in cluster.read(tp, starts[tp], ends[tp]):
                headers = {} if isinstance(first, Undecodable) else dict(first.headers)
                count = headers.get(COUNT_HEADER) or b""
                return int(count) if count.isdigit() else None
    return None
