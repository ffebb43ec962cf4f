"""How a partition's events and its input offsets are checked against each other.

Kafka can commit a transaction in one partition and lose it in another. So each input offset's
metadata names the event that it was committed with, and a batch's last event carries the offsets.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson
from aiokafka import TopicPartition
from aiokafka.structs import OffsetAndMetadata

from blackjack_contracts._kafka.batches import Headers
from blackjack_contracts._kafka.cluster import Offsets

FORMAT_VERSION = 1
OFFSETS_HEADER = "blackjack-offsets"

# The input offsets while `archive restore` fills the topics. They are past any topic's end, so a
# release that knows nothing of this refuses to serve too.
HALF_RESTORED = OffsetAndMetadata(2**62, "archive restore has not finished")


class EventsEnd(NamedTuple):
    offset: int = 0  # After the partition's last event.
    head: str = ""  # That event's SHA-256.


class CommitPoint(NamedTuple):
    """The commands before `offsets` gave the events up to `events`."""

    events: EventsEnd
    offsets: Offsets


class OffsetMetadata(NamedTuple):
    """What is committed with an input offset. The `before` fields let a restore go back a batch."""

    events_offset: int
    head: str
    head_before: str
    offset_before: int


def with_metadata(
    now: CommitPoint, before: CommitPoint, **more: bool
) -> dict[TopicPartition, OffsetAndMetadata]:
    def as_json(tp: TopicPartition) -> str:
        metadata = OffsetMetadata(*now.events, before.events.head, before.offsets[tp])
        return orjson.dumps({"v": FORMAT_VERSION, **metadata._asdict(), **more}).decode()

    return {tp: OffsetAndMetadata(at, as_json(tp)) for tp, at in now.offsets.items()}


def metadata_of(committed: OffsetAndMetadata) -> OffsetMetadata | None:
    """Return None if an operator or another release set the offset."""
    fields = _fields(committed.metadata)
    return OffsetMetadata(*map(fields.__getitem__, OffsetMetadata._fields)) if fields else None


def is_unserved(committed: OffsetAndMetadata) -> bool:
    """Whether `archive restore` set the offset, and the service has committed nothing since."""
    return committed == HALF_RESTORED or "restored" in _fields(committed.metadata)


def offsets_header(offsets: Mapping[TopicPartition, int]) -> tuple[str, bytes]:
    by_lane = {_lane(tp): offset for tp, offset in offsets.items()}
    return OFFSETS_HEADER, orjson.dumps({"v": FORMAT_VERSION, **by_lane})


def offset_in(headers: Headers, tp: TopicPartition) -> int | None:
    offset: int | None = _fields(dict(headers).get(OFFSETS_HEADER)).get(_lane(tp))
    return offset


def _lane(tp: TopicPartition) -> str:
    return str(tp.topic.rpartition(".")[2])


def _fields(text: str | bytes | None) -> dict[str, Any]:
    try:
        fields = orjson.loads(text or "")
    except orjson.JSONDecodeError:
        return {}
    return fields if isinstance(fields, dict) and fields.get("v") == FORMAT_VERSION else {}
