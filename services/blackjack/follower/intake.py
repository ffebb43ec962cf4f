"""From stored lines to a projection's batches: whole commands, each event once, and in order."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

import structlog

from blackjack.common.errors import CannotRun
from blackjack.common.printable import printable
from blackjack.follower.projection import EventBatch, Projection
from blackjack.log.commands import COMMAND_EVENTS_MAX
from blackjack.log.continuity import Continuity, has_a_place
from blackjack.log.gate import check_format, flaw_in
from blackjack.log.marks import is_extract_mark
from blackjack.log.positions import Bookmark
from blackjack.log.stored import as_stored, parse_line
from blackjack_contracts.fields import Json

log = structlog.get_logger()


class Delivery(NamedTuple):
    line: bytes
    number: int  # Of the line in its file, or its offset in its partition.
    partition: int | None = None

    def __str__(self) -> str:
        if self.partition is None:
            return f"Line {self.number} of the record"
        return f"Offset {self.number} in partition {self.partition} of the events topic"


_Command = list[tuple[Json, bytes, Delivery]]


class Intake:
    """For one reading of a source. After any error, make another."""

    def __init__(self, projection: Projection, partitions: int = 0) -> None:
        self._projection, self._partitions = projection, partitions
        self._continuity = Continuity()
        self._unfinished: dict[str, _Command] = {}  # By table.

    def take(self, deliveries: Iterable[Delivery]) -> int:
        """Returns how many events were new. All that comes before an error is kept."""
        commands: list[_Command] = []
        try:
            commands += self._whole_commands(deliveries)
        finally:
            count = self._project(commands)
        return count

    def finish(self) -> None:
        """The record has ended."""
        self._continuity.prove(self._projection.hashes_at)
        for table, command in self._unfinished.items():
            log.warning("command_unfinished", table=table, seq=command[0][0]["seq"])

    def _whole_commands(self, deliveries: Iterable[Delivery]) -> Iterator[_Command]:
        unfinished = self._unfinished
        for delivery in deliveries:
            event, line = _event_of(delivery)
            command = unfinished.setdefault(event["table"], [])
            command.append((event, line, delivery))
            # The end of a repeated command may come in the middle of a later one.
            is_whole = "end" in event and all(each[0]["seq"] <= event["seq"] for each in command)
            if is_whole or len(command) > COMMAND_EVENTS_MAX:
                yield unfinished.pop(event["table"])

    def _project(self, commands: list[_Command]) -> int:
        if not commands:
            return 0
        continuity, batch = self._continuity, EventBatch([], {}, {})
        continuity.heads = dict(self._projection.heads({each[0][0]["table"] for each in commands}))
        last: dict[int | None, Delivery] = {}
        try:
            for command in commands:
                new = [each for each in command if continuity.is_new(*each[:2])]
                if self._projection.reads_events:
                    _pass_the_gate(new)
                event, _, delivery = command[-1]
                last[delivery.partition] = delivery
                if new:
                    batch.events.extend(each[:2] for each in new)
                    batch.heads[event["table"]] = continuity.heads[event["table"]]
        finally:
            for partition, (line, offset, _) in last.items():
                if partition is not None:
                    digest = sha256(line).hexdigest()
                    batch.bookmarks[partition] = Bookmark(offset, digest, self._partitions)
            if batch.events or batch.bookmarks:
                self._projection.take(batch)
        return len(batch.events)


def _event_of(delivery: Delivery) -> tuple[Json, bytes]:
    try:
        if delivery.partition is None:  # A sink may have wrapped it, or changed its spacing.
            event, line = as_stored(delivery.line)
        else:
            event, line = parse_line(delivery.line), delivery.line
    except ValueError as error:
        raise _not_an_event(delivery, str(error)) from None
    if not has_a_place(event):
        if is_extract_mark(event):
            raise CannotRun(f"{delivery} marks a gap: this is an extract, not a whole record.")
        check_format(event)
        raise _not_an_event(delivery, "it lacks a table, type, seq, prev or time")
    return event, line


def _pass_the_gate(events: _Command) -> None:
    for event, _, delivery in events:
        if flaw := flaw_in(event):
            raise _not_an_event(delivery, flaw)


def _not_an_event(delivery: Delivery, cause: str) -> CannotRun:
    return CannotRun(
        f"{delivery} is not an event ({printable(cause)}). "
        "To see all that is wrong with the record, run: blackjack audit verify"
    )
