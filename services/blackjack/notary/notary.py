"""Turning events into entries, and signing them.

No two trees that it signs disagree, because of the order in `_sign`: a tree is in the private state
before any of it is in the folder, and in the folder before it is signed. After any error it does
nothing more, and the next start goes on from what is stored.
"""

import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice
from pathlib import Path

import orjson

from blackjack.common.errors import CannotRun
from blackjack.notary.folder import LogFolder
from blackjack.notary.key import SigningKey
from blackjack.notary.recovery import recover
from blackjack.notary.signed_log.entries import (
    ENTRY_TYPES,
    OpenRound,
    SealedRound,
    head_entry,
    head_hash,
    seal_round,
)
from blackjack.notary.signed_log.tiles import ENTRY_BYTES_MAX
from blackjack.notary.state import State, TableRow
from blackjack.notary.witnesses.options import WitnessAddress
from blackjack.record.continuity import Bookmark, Fork, TableHead
from blackjack.record.events import AUDIT_ADVICE
from blackjack.record.follower.projection import CommandEvents, EventBatch, Projection
from blackjack_contracts.event_data import StoredRoundEnded
from blackjack_contracts.receipts.entries import rules_to_sign
from blackjack_contracts.receipts.text import NotProven
from blackjack_contracts.versions import UpgradeNeeded

SIGN_SECONDS = 1  # Between checkpoints, while the log grows.
HEAD_ENTRY_SECONDS = 50  # Most rounds end sooner, and need none. The promise is a minute.
HEAD_ENTRIES_MAX = 50_000  # In one checkpoint, which bounds memory however many tables are idle.
TABLES_KEPT_MAX = 20_000  # In memory, at a few KB each. The rest are read from the state again.


@dataclass(slots=True)
class _Table:
    row: TableRow
    round: OpenRound | None = None  # None if the round opened before the table was loaded.
    lines: list[bytes] = field(default_factory=list)  # The open round's unsaved lines.
    is_held: bool = True  # Whether the state may hold earlier lines of the open round.


class Notary(Projection):
    needs_every_table = True

    def __init__(
        self,
        key: SigningKey,
        folder: Path,
        state: Path,
        published: str | None = None,
        witnesses: Sequence[WitnessAddress] = (),
    ) -> None:
        """The log must extend the checkpoint that is `published`, at a path or a URL."""
        self._tables: dict[str, _Table] = {}
        self._changed: dict[str, _Table] = {}  # Since the last checkpoint.
        self._entries: list[bytes] = []
        self._next_turn, self._has_failed = 0.0, False
        with ExitStack() as stack:
            self.folder = stack.enter_context(closing(LogFolder(folder, key, witnesses)))
            self._state = stack.enter_context(closing(State(state, key.verifier)))
            with self._guarded():
                recover(self.folder, self._state, key.verifier, published)
                self.waiting_since = self._longest_wait()
            self.close = stack.pop_all().close

    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        with self._guarded():
            rows = [self._table(table).row for table in tables]
        return {row.id: TableHead(row.seq, row.hash, row.time) for row in rows if row.seq}

    def known_seqs(self) -> Iterator[tuple[str, int]]:
        with self._guarded():
            self._save_tables()
            yield from self._state.known_seqs()

    def bookmarks(self) -> Mapping[int, Bookmark]:
        with self._guarded():
            return self._state.bookmarks()

    def take(self, batch: EventBatch) -> None:
        now, changed = time.time(), self._changed
        with self._guarded():
            changed.update((name, self._table(name)) for name in batch.heads)
            for command in batch.commands:
                self._take(changed[command[0][0]["table"]], command)
            for name, head in batch.heads.items():
                row = changed[name].row
                row.seq, row.hash, row.time = head
                if row.seq > row.logged_seq:
                    row.waiting_since = row.waiting_since or now
                    self.waiting_since = self.waiting_since or now
            self._state.save_bookmarks(batch.bookmarks)

    def tick(self) -> None:
        if self._has_failed:
            return
        with self._guarded():
            is_settled = self.folder.settle()
        if is_settled and (now := time.monotonic()) >= self._next_turn:
            self._next_turn = now + SIGN_SECONDS
            self._sign(time.time() - HEAD_ENTRY_SECONDS)

    def finish(self) -> None:
        while not self._has_failed:
            self._sign(math.inf)
            if self.waiting_since is None:
                with self._guarded():
                    self.folder.settle(wait=True, is_last=True)
                return

    def _table(self, name: str) -> _Table:
        if (table := self._tables.get(name)) is None:
            row = self._state.table(name)
            table = self._tables[name] = _Table(row, is_held=row.seq > 0)
        return table

    def _take(self, table: _Table, command: CommandEvents) -> None:
        row = table.row
        if command[0][0]["seq"] <= row.logged_seq:  # The state was lost, and is being rebuilt.
            _check_against_the_log(row, command)
        for event, line in command:
            if event["type"] in ENTRY_TYPES and "round" in event:
                table.lines.append(line)
                if event["type"] == "round_opened":
                    row.rules, table.round = row.next_rules, OpenRound(event)
                elif event["type"] == "round_ended":
                    self._end_round(table, event, line)
                elif table.round:
                    table.round.take(event)
            elif event["type"] == "table_opened":
                row.mode, row.next_rules = event["mode"], _rules_for_entries(event["rules"])
            elif event["type"] == "rules_changed":
                row.next_rules = _rules_for_entries(event["rules"])

    def _end_round(self, table: _Table, ended: StoredRoundEnded, line: bytes) -> None:
        row = table.row
        if ended["seq"] > row.logged_seq and (sealed := self._sealed(table, ended, line)):
            if len(sealed.entry) > ENTRY_BYTES_MAX:
                raise CannotRun(
                    f"Round {ended['round']} of the table {row.id!r} is longer than the rules "
                    f"allow. {AUDIT_ADVICE}"
                )
            self._entries.append(sealed.entry)
            row.logged_seq, row.waiting_since = ended["seq"], None
        if table.is_held:
            self._state.release(row.id)
        table.round, table.lines, table.is_held = None, [], False

    def _sealed(self, table: _Table, ended: StoredRoundEnded, line: bytes) -> SealedRound | None:
        row, rules = table.row, orjson.loads(table.row.rules)
        if table.round:
            return table.round.seal(ended, line, row.mode, rules)
        events = map(orjson.loads, self._state.held(row.id) + table.lines)
        return seal_round(events, line, row.mode, rules)

    def _sign(self, waited_until: float) -> None:
        with self._guarded():
            self.folder.settle(wait=True)  # Recovery can finish only one unpublished tree.
            self._save_tables()
            added, self._entries = self._entries + self._head_entries(waited_until), []
            if added:
                self.folder.add(added)
                self._state.save_tree(self.folder.tree, added)
            self._state.commit()
            if added:
                self.folder.publish(added)
            self.waiting_since = self._longest_wait()

    def _save_tables(self) -> None:
        changed, self._changed = self._changed, {}
        self._state.save_tables(table.row for table in changed.values())
        self._state.hold({name: table.lines for name, table in changed.items() if table.lines})
        for name, table in changed.items():
            table.is_held, table.lines = table.is_held or bool(table.lines), []
            self._tables[name] = self._tables.pop(name)  # The latest used stand last.
        for name in list(islice(self._tables, max(0, len(self._tables) - TABLES_KEPT_MAX))):
            del self._tables[name]

    def _head_entries(self, waited_until: float) -> list[bytes]:
        stored = self._state.waiting(waited_until, HEAD_ENTRIES_MAX)
        rows = [self._tables[row.id].row if row.id in self._tables else row for row in stored]
        for row in rows:
            row.logged_seq, row.waiting_since = row.seq, None
        self._state.save_tables(rows)
        return [head_entry(row.id, row.seq, row.time, bytes.fromhex(row.hash)) for row in rows]

    def _longest_wait(self) -> float | None:
        return next((row.waiting_since for row in self._state.waiting(math.inf, 1)), None)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Explain any error, and then save nothing more, since memory may be ahead of the files."""
        has_failed, self._has_failed = self._has_failed, True
        try:
            with self._state.explained():
                yield
        except NotProven as error:
            raise CannotRun(
                f"The log {self.folder.path} is damaged, or another key's: {error}. "
                "Nothing more was signed."
            ) from None
        except UpgradeNeeded as error:
            raise CannotRun(str(error)) from None
        except OSError as error:
            raise CannotRun(
                f"Can't write the log {self.folder.path}: {error.strerror}. "
                "What was signed stands, and the next start goes on from it."
            ) from None
        self._has_failed = has_failed


def _check_against_the_log(row: TableRow, command: CommandEvents) -> None:
    for event, line in command:
        if event["seq"] == row.logged_seq and head_hash(sha256(line).digest()) != row.logged_head:
            raise Fork(event, "is in the signed log with another history")


def _rules_for_entries(rules: Mapping[str, object]) -> str:
    return orjson.dumps({"decks": rules["decks"], **rules_to_sign(rules)}).decode()
