"""A set of tables, behind the fault guard.

Whatever the engine does with a command, the command gets an answer, the table is left as its
events describe it, and the other tables play on.
"""

import traceback
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import cast

import structlog

from blackjack.engine.chain import BrokenChain, absorb, refold, seal, table_from
from blackjack.engine.inputs import CommandEnvelope, SeedSource
from blackjack.engine.play import halt, new_table, play
from blackjack.engine.state import TableRound, TableState
from blackjack.record.events import stored_event
from blackjack.serve.runtime.intake import Refusal
from blackjack.serve.runtime.table_store import TableStore
from blackjack_contracts.commands import OpenTable, ShowTable
from blackjack_contracts.event_data import EventData
from blackjack_contracts.fields import Json
from blackjack_contracts.rules import conflict_with_defaults

log = structlog.get_logger()

KEY_LOST = "the open round's key is missing: restore it and open the table, or void the round"

_FIELDS = [field.name for field in fields(TableState)]
_values_of = attrgetter(*_FIELDS)


class RepeatedEvent(BrokenChain):
    """The event's table already has that seq, as happens in a mirror of the topic."""


@dataclass(slots=True)
class CommandResult:
    """One command's events, as JSON and as the bytes to store."""

    table: TableState
    events: list[Json]
    lines: list[bytes]
    traceparent: str | None = None  # The command's own header.


class Tables:
    def __init__(self, seeds: SeedSource) -> None:
        self._seeds = seeds
        self.by_id = TableStore()
        self.unfinished: set[str] = set()  # Tables whose last event folded does not end a command.

    def handle(self, envelope: CommandEnvelope) -> CommandResult | Refusal:
        table = self.by_id.unpack(envelope.command.table)
        result = self._play(table, envelope) if table else self._open(envelope)
        is_in_play = table and table.round and table.round.windows_opened  # Then it stays unpacked.
        if not is_in_play and isinstance(result, CommandResult):
            self._put_back(result.table, result.events[-1])
        return result

    def _put_back(self, table: TableState, last: Json) -> None:
        """A table that has just closed, or has never been played, may be left so for years."""
        is_new = last["type"] == "round_opened" and last["round"] == 1
        self.by_id.put_back(table, for_long=is_new or last["type"] == "table_closed")

    def _play(self, table: TableState, envelope: CommandEnvelope) -> CommandResult:
        command = envelope.command
        if table.halted and isinstance(command, OpenTable) and self._lacks_key(table):
            return self._halt(table, envelope, KEY_LOST)
        round_, before = table.round, _values_of(table)
        try:
            return _sealed(table, envelope, play(table, envelope, self._seeds), round_)
        except Exception as error:
            for name, value in zip(_FIELDS, before, strict=True):
                setattr(table, name, value)
            # The round alone is changed in place, so it is made anew from its events.
            table.round = refold(table, round_.record) if round_ else None
            return self._halt(table, envelope, _report(error, envelope))

    def absorb(self, line: bytes) -> None:
        """Fold a stored event into its table. Raises TooNew."""
        self.fold(stored_event(line), line)

    def fold(self, event: Json, line: bytes) -> None:
        table = self.by_id.unpack(event["table"])
        if table is None:
            table = self.by_id.unpacked[event["table"]] = table_from(event)
        if event["seq"] <= table.seq:
            raise RepeatedEvent(
                f"seq {event['seq']} of table {table.id!r} does not follow {table.seq}"
            )
        absorb(table, event, line)
        if "command" in event and table.id in self.unfinished:
            raise BrokenChain(f"table {table.id!r} has half a command before seq {table.seq}")
        if "end" in event:
            self.unfinished.discard(table.id)
            self._put_back(table, event)
        else:
            self.unfinished.add(table.id)

    def halt_those_without_key(self, time: int) -> list[CommandResult]:
        """After a restore, halt each table whose open round needs a key that we lack."""
        answers = []
        keys = {kind.key_id for kind in self.by_id.packed_counts if kind.key_id}
        for id_ in self.by_id.packed_with_key({key for key in keys if not self._seeds.has(key)}):
            self.by_id.unpack(id_)
        for table in list(self.by_id.unpacked.values()):
            if not table.halted and self._lacks_key(table):
                # Every event has a command for its cause, and this one can't move money.
                check = ShowTable(id=f"key-check-{table.seq}", table=table.id)
                envelope = CommandEnvelope(check, check.model_dump(exclude_none=True), time)
                self.by_id.unpack(table.id)
                answers.append(self._halt(table, envelope, KEY_LOST))
        return answers

    def _open(self, envelope: CommandEnvelope) -> CommandResult | Refusal:
        if not isinstance(envelope.command, OpenTable):
            return Refusal("unknown_table", "No such table was ever opened: see open_table.")
        if conflict := conflict_with_defaults(envelope.command.mode, envelope.command.rules):
            why = "A new table takes the default for a limit that is not named."
            return Refusal("invalid_command", f"rules: {conflict}. {why}")
        try:
            table = new_table(envelope.command)
            return _sealed(table, envelope, play(table, envelope, self._seeds), None)
        except Exception as error:
            return Refusal("engine_fault", f"The table was not opened: {_report(error, envelope)}.")

    def _lacks_key(self, table: TableState) -> bool:
        return table.round is not None and self._seeds.seed(table.round) is None

    def _halt(self, table: TableState, envelope: CommandEnvelope, reason: str) -> CommandResult:
        return _sealed(table, envelope, halt(table, envelope, reason), table.round)


def _sealed(
    table: TableState, envelope: CommandEnvelope, events: list[EventData], during: TableRound | None
) -> CommandResult:
    return CommandResult(table, cast("list[Json]", events), seal(table, envelope, events, during))


def _report(error: Exception, envelope: CommandEnvelope) -> str:
    # The error's message is left out, since it could quote a seed.
    kind = type(error).__name__
    trace = "".join(traceback.format_tb(error.__traceback__))
    command = envelope.command
    log.error("engine_fault", table=command.table, cause=command.id, error=kind, trace=trace)
    return f"the engine raised {kind}"
