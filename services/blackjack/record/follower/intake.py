"""Turning lines into a projection's batches: whole commands, each event once, and in order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import sha256
from itertools import islice
from typing import Any

import structlog

from blackjack.record.commands import COMMAND_EVENTS_MAX
from blackjack.record.continuity import Bookmark, Continuity
from blackjack.record.events import NotAnEvent, chained_event, not_an_event
from blackjack.record.follower.projection import EventBatch, Projection
from blackjack.record.gate import flaw_in
from blackjack.record.lines import NumberedLine
from blackjack.record.quick_gate import quick_event
from blackjack_contracts.fields import Json

log = structlog.get_logger()

# Lines by partition, numbered by offset. A file's lines have the partition None.
Fetched = Mapping[int | None, Iterable[NumberedLine]]
_Command = list[tuple[Any, bytes]]  # Its events become StoredEvents as they pass the gate.


class Intake:
    """An intake serves one reading of a source. After any error, make another."""

    def __init__(self, projection: Projection, partitions: int = 0) -> None:
        self._projection, self._partitions = projection, partitions
        self._continuity = Continuity()
        self._unfinished: defaultdict[str, _Command] = defaultdict(list)  # By table.
        self._whole: list[_Command] = []
        self._last_lines: dict[int | None, NumberedLine] = {}  # Of each partition's whole commands.
        # These tables have an event that the quick gate refused. The models judge it only if it
        # proves to be new, since a repeat needs no gate.
        self._ungated: set[str] = set()

    def take(self, lines: Iterable[NumberedLine]) -> int:
        """Take a file's lines, and return how many were new. All before an error is kept."""
        return self.take_fetched({None: lines})

    def take_fetched(self, fetched: Fetched) -> int:
        count, step = 0, self._projection.batch_lines_max
        try:
            for partition, lines in fetched.items():
                rest = iter(lines)
                while some := list(islice(rest, step)):
                    self._gather(some, partition)
                    count += self._project() if len(some) == step else 0
        finally:
            count += self._project()
        return count

    def finish(self) -> None:
        """Call this when the record has ended."""
        self._continuity.prove(self._projection.hashes_at)
        for table, command in self._unfinished.items():
            log.warning("command_unfinished", table=table, seq=command[0][0]["seq"])

    def _gather(self, lines: Iterable[NumberedLine], partition: int | None) -> None:
        """Group events into commands. Repeats are still among them, until the heads are known."""
        unfinished, is_gated = self._unfinished, self._projection.reads_events
        for numbered in lines:
            if not (is_gated and (event := quick_event(line := numbered[1]))):
                event, line = event_at(numbered, partition)
                if is_gated:
                    self._ungated.add(event["table"])
            (command := unfinished[event["table"]]).append((event, line))
            if ("end" in event and _is_latest(event, command)) or len(command) > COMMAND_EVENTS_MAX:
                self._whole.append(unfinished.pop(event["table"]))
                self._last_lines[partition] = numbered

    def _project(self) -> int:
        if not self._whole:
            return 0
        commands, last_lines, self._whole, self._last_lines = self._whole, self._last_lines, [], {}
        continuity, batch = self._continuity, EventBatch([], {}, {})
        continuity.heads = dict(self._projection.heads({each[0][0]["table"] for each in commands}))
        try:
            for command in commands:
                if new := continuity.new_among(command):
                    if (table := new[0][0]["table"]) in self._ungated:
                        _pass_the_gate(new)
                    batch.commands.append(new)
                    batch.heads[table] = continuity.heads[table]
            for partition, (offset, line) in last_lines.items():
                if partition is not None:
                    digest = sha256(line).hexdigest()
                    batch.bookmarks[partition] = Bookmark(offset, digest, self._partitions)
        finally:
            if batch.commands or batch.bookmarks:
                self._projection.take(batch)
        self._ungated = {table for table in self._ungated if table in self._unfinished}
        return sum(map(len, batch.commands))


def event_at(numbered: NumberedLine, partition: int | None) -> tuple[Json, bytes]:
    """As `chained_event`, but it raises a NotAnEvent that says where the line stands."""
    number, line = numbered
    try:
        return chained_event(line, is_stored=partition is not None)
    except ValueError as error:
        if partition is None:
            raise not_an_event(number, line, str(error)) from None
        location = f"Offset {number} in partition {partition} of the events topic"
        raise NotAnEvent(location, str(error)) from None


def _is_latest(end: Json, command: _Command) -> bool:
    """A mirror may repeat the end of an earlier command in the middle of this one."""
    seq = end["seq"]
    for event, _ in command:  # noqa: SIM110  (`all` would cost three times as much.)
        if event["seq"] > seq:
            return False
    return True


def _pass_the_gate(events: _Command) -> None:
    for event, _ in events:
        if flaw := flaw_in(event):
            raise NotAnEvent(f"Seq {event['seq']} of the table {event['table']!r}", flaw)
