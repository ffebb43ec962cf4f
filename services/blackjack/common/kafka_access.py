"""Asks the broker what this user is allowed to do. Nothing here writes."""

from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Schema, String

from blackjack_contracts._kafka.cluster import Cluster

# Kafka's names for the operations on a topic, and their bits in a metadata response.
_BITS = {"Read": 3, "Write": 4, "Delete": 6, "Alter": 7, "DescribeConfigs": 10, "AlterConfigs": 11}
CHANGES = frozenset({"Write", "Delete", "Alter", "AlterConfigs"})


class SeenTopic(NamedTuple):
    exists: bool | None  # Unknown if the topic is hidden from this user.
    allowed: set[str]
    partitions: list[dict[str, Any]]


async def may_alter_the_cluster(cluster: Cluster) -> bool:
    """A user who may alter the cluster can change the ACLs, and so grant itself anything."""
    return bool((await cluster.ask(_Metadata([]))).cluster_operations >> _BITS["Alter"] & 1)


async def look_at_topics(cluster: Cluster) -> dict[str, SeenTopic]:
    response = await cluster.ask(_Metadata(list(cluster.connection.topics.all)))
    seen = {}
    for topic in response.to_object()["topics"]:
        error = errors.for_code(topic["error_code"])
        is_hidden = error is errors.TopicAuthorizationFailedError
        exists = None if is_hidden else error is not errors.UnknownTopicOrPartitionError
        allowed = {name for name, bit in _BITS.items() if topic["operations"] >> bit & 1}
        seen[topic["topic"]] = SeenTopic(exists, allowed, topic["partitions"])
    return seen


# Version 8 of Metadata is the first to list the operations allowed, and aiokafka stops short of it.
_TEXT = String("utf-8")
_BROKER = Array(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))
_PARTITION = Array(
    ("error_code", Int16),
    ("partition", Int32),
    ("leader", Int32),
    ("leader_epoch", Int32),
    ("replicas", Array(Int32)),
    ("isr", Array(Int32)),
    ("offline_replicas", Array(Int32)),
)
_TOPIC = Array(
    ("error_code", Int16),
    ("topic", _TEXT),
    ("is_internal", Boolean),
    ("partitions", _PARTITION),
    ("operations", Int32),
)


class _MetadataResponse8(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", _BROKER),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPIC),
        ("cluster_operations", Int32),
    )


class _MetadataRequest8(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 8, _MetadataResponse8
    SCHEMA = Schema(
        ("topics", Array(_TEXT)),
        ("create_topics", Boolean),
        ("with_cluster_operations", Boolean),
        ("with_topic_operations", Boolean),
    )


class _Metadata(Request[_MetadataRequest8]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: list[str]) -> None:
        self._topics = topics

    def build(self, struct: Any) -> Any:
        return struct(self._topics, False, True, True)
