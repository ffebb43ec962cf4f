"""The notary's worker. It turns the rounds of its tables into entries, and never sees the key."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice
from typing import NamedTuple, Protocol

import orjson

from blackjack.common.errors import CannotRun
from blackjack.notary.signed_log.entries import (
    ENTRY_TYPES,
    OpenRound,
    SealedRound,
    head_hash,
    seal_round,
    shortened,
)
from blackjack.notary.signed_log.tiles import ENTRY_BYTES_MAX
from blackjack.notary.state import TableRow, Values, values_of
from blackjack.record.continuity import Bookmark, Fork, TableHead
from blackjack.record.events import AUDIT_ADVICE
from blackjack.record.follower.committer import Worker
from blackjack.record.follower.projection import CommandEvents, EventBatch
from blackjack_contracts.event_data import StoredRoundEnded
from blackjack_contracts.receipts.entries import rules_to_sign

TURN_SECONDS = 1  # Between a worker's hand-overs, and between checkpoints while the log grows.
TABLES_KEPT_MAX = 20_000  # In a worker's memory, at a few KB each. It asks for the rest again.


class Progress(NamedTuple):
    """What a worker has done since its last hand-over. It is stored all together or not at all."""

    entries: list[bytes]
    rows: list[Values]  # Each is followed by the seq that the table had before.
    released: list[str]  # The tables whose held lines belong to a round that has now ended.
    held: list[tuple[str, bytes]]  # The new lines of each table's open round, shortened.
    bookmarks: dict[int, Bookmark]


class _Notary(Protocol):
    """What a worker asks of its committer."""

    def stored_rows(self, tables: Collection[str]) -> dict[str, Values]: ...
    def held_lines(self, tables: Collection[str]) -> dict[str, list[bytes]]: ...
    def save(self, progress: Progress) -> None: ...


@dataclass(slots=True)
class _Table:
    row: TableRow  # Its `waiting_since` counts only the events that are not yet handed over.
    saved_seq: int
    is_held: bool  # Whether the state may hold earlier lines of the open round.
    round: OpenRound | None = None  # None if the round opened before the table was loaded.
    lines: list[bytes] = field(default_factory=list)  # The open round's unsaved lines.


def next_turn() -> float:
    """Every process counts turns by the same clock, so hand-overs and checkpoints keep in step."""
    return (time.monotonic() // TURN_SECONDS + 1) * TURN_SECONDS


class EntryMaker(Worker):
    def __init__(self, notary: _Notary) -> None:
        self._notary = notary
        self._tables: dict[str, _Table] = {}
        self._changed: dict[str, _Table] = {}  # Since the last hand-over.
        self._progress = Progress([], [], [], [], {})
        self._next_turn, self._has_failed = 0.0, False

    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        rows = [table.row for table in self._loaded(tables).values()]
        return {row.id: TableHead(row.seq, row.hash, row.time) for row in rows if row.seq}

    def take(self, batch: EventBatch) -> None:
        has_failed, self._has_failed = self._has_failed, True  # Half a batch must not be saved.
        now, tables = time.time(), self._loaded(batch.heads)
        held = self._held_for(batch.commands, tables)
        for command in batch.commands:
            self._take(tables[command[0][0]["table"]], command, held)
        for name, head in batch.heads.items():
            row = tables[name].row
            row.seq, row.hash, row.time = head
            if row.seq > row.logged_seq:
                row.waiting_since = row.waiting_since or now
        self._changed |= tables
        self._progress.bookmarks.update(batch.bookmarks)
        self._has_failed = has_failed

    def tick(self) -> None:
        if time.monotonic() >= self._next_turn:
            self._next_turn = next_turn()
            self.finish()

    def finish(self) -> None:
        if self._has_failed:
            return
        tables, progress, self._progress = (
            self._tables,
            self._progress,
            Progress([], [], [], [], {}),
        )
        changed, self._changed = self._changed, {}
        for name, table in changed.items():
            progress.rows.append((*values_of(table.row), table.saved_seq))
            table.saved_seq, table.row.waiting_since = table.row.seq, None
            if table.lines:
                progress.held.append((name, b"\n".join(map(shortened, table.lines))))
                table.is_held, table.lines = True, []
            tables[name] = tables.pop(name)  # The latest used stand last.
        for name in list(islice(tables, max(0, len(tables) - TABLES_KEPT_MAX))):
            del tables[name]
        if progress.rows or progress.bookmarks:
            self._notary.save(progress)

    def _loaded(self, names: Collection[str]) -> dict[str, _Table]:
        tables = self._tables
        if missing := [name for name in names if name not in tables]:
            stored = self._notary.stored_rows(missing)
            for name in missing:
                row = TableRow(*stored.get(name, (name,)))
                row.waiting_since = None
                tables[name] = _Table(row, saved_seq=row.seq, is_held=row.seq > 0)
        return {name: tables[name] for name in names}

    def _held_for(
        self, commands: list[CommandEvents], tables: dict[str, _Table]
    ) -> dict[str, list[bytes]]:
        """The earlier lines of the rounds that end here, and opened before they were loaded."""
        partial = {name for name, table in tables.items() if table.is_held and not table.round}
        events = (event for command in commands for event, _ in command) if partial else ()
        names = partial & {event["table"] for event in events if event["type"] == "round_ended"}
        return self._notary.held_lines(names) if names else {}

    def _take(self, table: _Table, command: CommandEvents, held: dict[str, list[bytes]]) -> None:
        row = table.row
        if command[0][0]["seq"] <= row.logged_seq:  # The state was lost, and is being rebuilt.
            _check_against_the_log(row, command)
        for event, line in command:
            if event["type"] in ENTRY_TYPES and "round" in event:
                table.lines.append(line)
                if event["type"] == "round_opened":
                    row.rules, table.round = row.next_rules, OpenRound(event)
                elif event["type"] == "round_ended":
                    self._end_round(table, event, held.pop(row.id, []))
                elif table.round:
                    table.round.take(event)
            elif event["type"] == "table_opened":
                row.mode, row.next_rules = event["mode"], _rules_for_entries(event["rules"])
            elif event["type"] == "rules_changed":
                row.next_rules = _rules_for_entries(event["rules"])

    def _end_round(self, table: _Table, ended: StoredRoundEnded, held: list[bytes]) -> None:
        row = table.row
        if ended["seq"] > row.logged_seq and (sealed := _sealed(table, ended, held)):
            if len(sealed.entry) > ENTRY_BYTES_MAX:
                raise CannotRun(
                    f"Round {ended['round']} of the table {row.id!r} is longer than the rules "
                    f"allow, so it can't be entered in the log. {AUDIT_ADVICE}"
                )
            self._progress.entries.append(sealed.entry)
            row.logged_seq, row.waiting_since = ended["seq"], None
        if table.is_held:
            self._progress.released.append(row.id)
        table.round, table.lines, table.is_held = None, [], False


def _sealed(table: _Table, ended: StoredRoundEnded, held: list[bytes]) -> SealedRound | None:
    mode, rules, line = table.row.mode, orjson.loads(table.row.rules), table.lines[-1]
    if table.round:
        return table.round.seal(ended, line, mode, rules)
    return seal_round(map(orjson.loads, held + table.lines), line, mode, rules)


def _check_against_the_log(row: TableRow, command: CommandEvents) -> None:
    for event, line in command:
        if event["seq"] == row.logged_seq and head_hash(sha256(line).digest()) != row.logged_head:
            raise Fork(event, "is in the signed log with another history")


def _rules_for_entries(rules: Mapping[str, object]) -> str:
    return orjson.dumps({"decks": rules["decks"], **rules_to_sign(rules)}).decode()
