"""From stored lines to a projection's batches: whole commands, each event once, and in order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import NoReturn

import structlog

from blackjack.record.commands import COMMAND_EVENTS_MAX
from blackjack.record.continuity import Bookmark, Continuity, has_chain_fields
from blackjack.record.events import NotAnEvent, not_an_event
from blackjack.record.follower.projection import EventBatch, Projection
from blackjack.record.gap_marker import is_gap_marker
from blackjack.record.gate import check_format, flaw_in
from blackjack.record.lines import NumberedLine
from blackjack.record.stored import as_stored, parse_line
from blackjack_contracts.fields import Json

log = structlog.get_logger()

Fetched = Mapping[int | None, Iterable[NumberedLine]]  # By partition, numbered by offset.
_Command = list[tuple[Json, bytes]]


class Intake:
    """For one reading of a source. After any error, make another."""

    def __init__(self, projection: Projection, partitions: int = 0) -> None:
        self._projection, self._partitions = projection, partitions
        self._continuity = Continuity()
        self._unfinished: defaultdict[str, _Command] = defaultdict(list)  # By table.

    def take(self, lines: Iterable[NumberedLine]) -> int:
        """A file's lines. Returns how many events were new. All before an error is kept."""
        return self.take_fetched({None: lines})

    def take_fetched(self, fetched: Fetched) -> int:
        commands: list[_Command] = []
        last: dict[int | None, NumberedLine] = {}
        try:
            for partition, lines in fetched.items():
                for command, line in self._whole_commands(lines, partition):
                    commands.append(command)
                    last[partition] = line
        finally:
            count = self._project(commands, last) if commands else 0
        return count

    def finish(self) -> None:
        """The record has ended."""
        self._continuity.prove(self._projection.hashes_at)
        for table, command in self._unfinished.items():
            log.warning("command_unfinished", table=table, seq=command[0][0]["seq"])

    def _whole_commands(
        self, lines: Iterable[NumberedLine], partition: int | None
    ) -> Iterator[tuple[_Command, NumberedLine]]:
        """Each with its last line."""
        unfinished = self._unfinished
        for numbered in lines:
            event = (pair := placed_event(numbered, partition))[0]
            (command := unfinished[event["table"]]).append(pair)
            if ("end" in event and _is_latest(event, command)) or len(command) > COMMAND_EVENTS_MAX:
                yield unfinished.pop(event["table"]), numbered

    def _project(self, commands: list[_Command], last: dict[int | None, NumberedLine]) -> int:
        continuity, batch = self._continuity, EventBatch([], {}, {})
        continuity.heads = dict(self._projection.heads({each[0][0]["table"] for each in commands}))
        try:
            for command in commands:
                if new := continuity.new_among(command):
                    if self._projection.reads_events:
                        _pass_the_gate(new)
                    table = new[0][0]["table"]
                    batch.events.extend(new)
                    batch.heads[table] = continuity.heads[table]
            for partition, (offset, line) in last.items():
                if partition is not None:
                    digest = sha256(line).hexdigest()
                    batch.bookmarks[partition] = Bookmark(offset, digest, self._partitions)
        finally:
            if batch.events or batch.bookmarks:
                self._projection.take(batch)
        return len(batch.events)


def placed_event(numbered: NumberedLine, partition: int | None) -> tuple[Json, bytes]:
    """The event with its stored bytes. Raises NotAnEvent. A file's line has no `partition`."""
    number, line = numbered
    try:
        # A sink may have wrapped a file's events, or changed their spacing.
        pair = as_stored(line) if partition is None else (parse_line(line), line)
        if not has_chain_fields(pair[0]):
            _refuse(pair[0])
    except ValueError as error:
        if partition is None:
            raise not_an_event(number, line, str(error)) from None
        place = f"Offset {number} in partition {partition} of the events topic"
        raise NotAnEvent(place, str(error)) from None
    return pair


def _is_latest(end: Json, command: _Command) -> bool:
    """The end of a repeated command may come in the middle of a later one."""
    return bool(end["seq"] == max([event["seq"] for event, _ in command]))


def _refuse(placeless: Json) -> NoReturn:
    if is_gap_marker(placeless):
        raise ValueError("it marks a gap: this is an extract, not a whole record")
    check_format(placeless)
    raise ValueError("it lacks a table, type, seq, prev or time")


def _pass_the_gate(events: _Command) -> None:
    for event, _ in events:
        if flaw := flaw_in(event):
            raise NotAnEvent(f"Seq {event['seq']} of the table {event['table']!r}", flaw)
