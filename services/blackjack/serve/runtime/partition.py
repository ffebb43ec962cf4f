"""One partition's tables. They turn records into a batch, which commits whole or not at all.

Once a batch is made, memory is ahead of the record. If its commit fails, or may have failed, the
`Partition` is thrown away and a new one is restored.
"""

import re
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from blackjack.engine.inputs import CommandEnvelope
from blackjack.engine.state import TableState
from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.intake import Refusal, read_command
from blackjack.serve.runtime.keys import Keyring, new_key
from blackjack.serve.runtime.tables import CommandResult, Tables
from blackjack.serve.runtime.timers import Timers
from blackjack_contracts._kafka.batches import Headers, Record, Undecodable
from blackjack_contracts.events import DeadLetter
from blackjack_contracts.topics import (
    TRACE_HEADER,
    Lane,
    Topics,
    lane_of,
    partition_of,
    trace_headers,
)

SNAPSHOT_EVERY = 10_000  # Events: about a tenth of a second to fold again.
EVENTS_PER_SNAPSHOT_LINE = 3  # More would write less, and recover more slowly.
BATCH_RECORDS_MAX = 10_000  # Written, plus one command's: a commit stays far inside its deadline.
TOKEN_HEADER = "blackjack-expiry"

_TRACEPARENT = re.compile(rb"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")  # W3C's form.

# In this order no action meets a window that another topic's uncommitted command opened.
LANES: tuple[Lane, ...] = ("control", "actions", "bets")

# It sees each answer as soon as it is made, and must not raise. Reading and freeing the events then
# costs much less than after the commit, because they are still in the processor's cache.
Observer = Callable[[CommandResult], None]


def _ignore(_: CommandResult) -> None:
    pass


class Outgoing(NamedTuple):
    """A command that the service itself sends."""

    topic: str
    partition: int
    table: str
    value: bytes
    headers: Headers = ()


@dataclass(slots=True)
class Batch:
    """What one transaction writes. It keeps its events only as the bytes to store."""

    lines: list[bytes] = field(default_factory=list)
    keys: list[bytes] = field(default_factory=list)  # Each line's key in Kafka.
    line_traces: dict[int, str] = field(default_factory=dict)  # By index in `lines`.
    tables: dict[str, TableState] = field(default_factory=dict)  # Those that have answered.
    dead_letters: list[DeadLetter] = field(default_factory=list)
    letter_traces: dict[int, str] = field(default_factory=dict)  # By index in `dead_letters`.
    forwards: list[Outgoing] = field(default_factory=list)
    expiries: list[Outgoing] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.lines or self.dead_letters or self.forwards or self.expiries)

    def add(self, answer: CommandResult) -> None:
        table, first, count = answer.table, len(self.lines), len(answer.lines)
        self.tables[table.id] = table
        self.lines += answer.lines
        self.keys += [table.id.encode()] * count
        if answer.traceparent:
            self.line_traces |= dict.fromkeys(range(first, first + count), answer.traceparent)


@dataclass(frozen=True)
class PartitionConfig:
    """What all the partitions of one service have in common."""

    topics: Topics
    partitions: int
    keyring: Keyring
    snapshot_every: int = SNAPSHOT_EVERY
    archive: str | None = None  # Where the events are that were trimmed from the topic.

    @classmethod
    def for_reading(cls, topics: Topics, partitions: int, archive: str | None = None) -> Self:
        """Folding events needs no key, so this config has a random one."""
        return cls(topics, partitions, Keyring(new_key()), archive=archive)


class Partition:
    def __init__(self, number: int, config: PartitionConfig) -> None:
        self.number = number
        self.config = config
        self.tables = Tables(config.keyring)
        self.timers = Timers()
        self._events_since_snapshot = self._snapshot_weight = 0
        self._bets_end_at_restore = 0

    def adopt(self, table: TableState) -> None:
        """Take a table from the snapshot, during a restore."""
        self._snapshot_weight += _weight_of(table)
        self.tables.by_id.put_back(table, for_long=True)

    def absorb(self, line: bytes) -> None:
        """Fold in an event from after the snapshot, during a restore."""
        self.tables.absorb(line)
        self._events_since_snapshot += 1

    def resume(self, time: int, now: float, bets_end: int, observe: Observer = _ignore) -> Batch:
        """End the restore. `time` is for the record, and `now` is the monotonic clock.

        `bets_end` is the last offset of the bets topic, as read after the fencing.
        """
        self._bets_end_at_restore = bets_end
        batch = Batch()
        for answer in self.tables.halt_those_without_key(time):
            observe(answer)
            batch.add(answer)
        for table in self.tables.by_id.unpacked.values():
            self.timers.watch(table, now)
        return batch

    def process(
        self,
        waiting: Mapping[Lane, deque[Record | Undecodable]],
        time: int,
        observe: Observer = _ignore,
    ) -> Batch:
        """Take records out of `waiting` until it is empty, or the batch is full."""
        self.tables.by_id.pack_idle(time)
        batch, room = Batch(), BATCH_RECORDS_MAX
        for lane in LANES:
            records = waiting.get(lane)
            while records and room > 0:
                record = records.popleft()
                outcome = self._take(lane, record, time)
                if isinstance(outcome, CommandResult):
                    observe(outcome)
                    batch.add(outcome)
                    room -= len(outcome.lines)
                elif isinstance(outcome, Outgoing):
                    batch.forwards.append(outcome)
                    room -= 1
                else:
                    self._refuse(batch, lane, record, outcome)
                    room -= 1
        return batch

    def add_expiries(self, batch: Batch, now: float, steady_since: float) -> None:
        """`steady_since` is when the broker began to answer without a break."""
        for table, lane, command in self.timers.take_due(now, steady_since):
            token = [(TOKEN_HEADER, self.config.keyring.expiry_token(command))]
            topic = self.config.topics.of(lane)
            batch.expiries.append(Outgoing(topic, self.number, table, command, token))

    def snapshot_if_due(self, events_offset: int) -> list[bytes]:
        """Return a snapshot's parts, to commit with the events that end at `events_offset`."""
        if self._events_since_snapshot < max(self.config.snapshot_every, self._snapshot_weight):
            return []
        store = self.tables.by_id
        packed = 2 * EVENTS_PER_SNAPSHOT_LINE * store.packed_counts.total()
        self._snapshot_weight = packed + sum(map(_weight_of, store.unpacked.values()))
        self._events_since_snapshot = 0
        return snapshot.encode(store.texts(), events_offset)

    def owe_a_snapshot(self) -> None:
        """Make the next commit write a snapshot, because the last one is unusable."""
        self._events_since_snapshot = max(self.config.snapshot_every, self._snapshot_weight)

    def committed(self, batch: Batch, now: float) -> None:
        """Start the timers of the batch's windows, which players can see only now."""
        for table in batch.tables.values():
            self.timers.watch(table, now)

    def _take(
        self, lane: Lane, record: Record | Undecodable, time: int
    ) -> CommandResult | Outgoing | Refusal:
        """Play the record, or else say where it must be forwarded or why it is refused."""
        if isinstance(record, Undecodable):
            return Refusal("undecodable", f"Kafka's record is unreadable: {record.error}.")
        envelope = read_command(record.value)
        if isinstance(envelope, Refusal):
            return envelope
        if refusal := self._check_sender(envelope, lane, record):
            return refusal
        table, queued = envelope.command.table, record.timestamp
        trace = _traceparent_in(record.headers) if record.headers else None
        if table not in self.tables.by_id:  # A table that is here needs no slow hashing.
            home = partition_of(table, self.config.partitions)
            if home != self.number:
                topic = self.config.topics.of(lane)
                return Outgoing(topic, home, table, record.value or b"", trace_headers(trace))
        envelope.time = time
        # Where a topic keeps the sender's own timestamps, one may be anything.
        envelope.queued = queued if 0 <= queued < 2 * time else time
        if lane == "bets" and record.offset < self._bets_end_at_restore:
            envelope.waited_through_restore = True
        answer = self.tables.handle(envelope)
        if isinstance(answer, CommandResult):
            answer.traceparent = trace
            self._events_since_snapshot += len(answer.lines)
        return answer

    def _refuse(self, batch: Batch, lane: Lane, record: Record | Undecodable, why: Refusal) -> None:
        raw = None
        if not isinstance(record, Undecodable):
            raw = record.value
            if trace := _traceparent_in(record.headers):
                batch.letter_traces[len(batch.dead_letters)] = trace
        topic = self.config.topics.of(lane)
        batch.dead_letters.append(why.dead_letter(raw, topic, self.number, record.offset))

    def _check_sender(
        self, envelope: CommandEnvelope, lane: Lane, record: Record
    ) -> Refusal | None:
        command = envelope.command
        if command.type == "expire":
            token = dict(record.headers).get(TOKEN_HEADER) or b""
            if self.config.keyring.made_token(token, record.value or b""):
                return None
            return Refusal("foreign_expiry", "Only the service itself may send expire.")
        if (proper := lane_of(command)) != lane:
            topic = self.config.topics.of(proper)
            return Refusal("wrong_topic", f"{command.type} counts only on the topic {topic}.")
        return None


def _weight_of(table: TableState) -> int:
    """How many events must pass between snapshots, for this table's part to cost little."""
    return EVENTS_PER_SNAPSHOT_LINE * (1 + len(table.round.record if table.round else ()))


def _traceparent_in(headers: Headers) -> str | None:
    """Only a well-formed header is passed on, since it goes into logs."""
    value = dict(headers).get(TRACE_HEADER) or b""
    return value.decode() if _TRACEPARENT.fullmatch(value) else None
