"""A round's events sorted by who may see them, so that a player's answer reads only their own.

Every bettor of a crowded round asks about it. So the process reads such a round once, keeps it in
memory, and later reads only what is new. A kept round only grows, and therefore it can also answer
a request whose snapshot of the database is a moment older.
"""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256

import orjson

from blackjack.api import queries
from blackjack.api.database import WAIT_SECONDS_MAX, Database
from blackjack.api.privacy import FOR_ALL, owner_of
from blackjack.api.queries import RoundRow
from blackjack.api.rows import TableRow
from blackjack.audit.fairness import Deal
from blackjack.record.follower.projection import Unavailable
from blackjack_contracts.events import INERT_TYPES
from blackjack_contracts.fields import Json

SMALL_EVENTS_MAX = 150  # A round with fewer events is read for each request, and is not kept.
STEP_EVENTS = 2000  # Read in one turn, about 20 ms, so that other rounds get their turns too.
KEPT_BYTES_MAX = 96_000_000  # A round of 10,000 bettors takes about a third of it.
_EVENT_OVERHEAD_BYTES = 250  # What Python needs to keep an event, beside its line.


class Fold:
    """One round's events up to `seq`, by the player who owns them, or under None if public."""

    def __init__(self, opened: bytes) -> None:
        self.deal = Deal(orjson.loads(opened))
        self.seq: int = self.deal.opened["seq"]
        self.last_line, self.size = opened, len(opened) + _EVENT_OVERHEAD_BYTES
        self._lines: defaultdict[str | None, list[tuple[int, bytes]]] = defaultdict(list)

    def take(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            event = orjson.loads(line)
            kind, owner = event["type"], owner_of(event)
            if kind not in INERT_TYPES and (owner or kind in FOR_ALL):
                self._lines[owner].append((event["seq"], line))
                self.size += len(line) + _EVENT_OVERHEAD_BYTES
                if kind == "bet_placed":  # The shuffle needs only these fields.
                    event = {name: event[name] for name in ("type", "seq", "player", "client_seed")}
                self.deal.take(event)
            self.seq, self.last_line = event["seq"], line

    def events_for(self, viewer: str | None, last: int) -> list[Json]:
        """The events for all and the viewer's own, up to the seq `last`."""
        lines = [each for owner in {None, viewer} for each in self._lines.get(owner, ())]
        return [orjson.loads(line) for seq, line in sorted(lines) if seq <= last]

    @cached_property
    def seed_hashes(self) -> list[str]:
        """This and `mix` are cached, so ask for them only after the round has ended."""
        return [sha256(bet["client_seed"].encode()).hexdigest() for bet in self.deal.bets.values()]

    @cached_property
    def mix(self) -> str:
        return self.deal.mix.hex()


class Folds:
    """A cache of crowded rounds. The one that was least recently used is dropped first."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: OrderedDict[tuple[str, int], Fold] = OrderedDict()  # By table and round.
        self._keeping = threading.Lock()
        # Threads that parsed side by side would starve every other request of the interpreter.
        self._reading = threading.Lock()

    def of(self, table: TableRow, row: RoundRow) -> Fold:
        """The round, at least as far as these rows have it. The caller must hold no snapshot."""
        last = row.last_seq or table.seq
        if last - row.first_seq < SMALL_EVENTS_MAX:
            opened, *lines = self._read(table, row.first_seq, last)
            fold = Fold(opened)
            fold.take(lines)
            return fold
        fold = self._kept_or_new(table, row)
        while fold.seq < last:
            if not self._reading.acquire(timeout=WAIT_SECONDS_MAX):
                raise Unavailable("too many crowded rounds are being read")
            try:
                self._read_on(fold, table, min(last, fold.seq + STEP_EVENTS))
            finally:
                self._reading.release()
        return fold

    def _kept_or_new(self, table: TableRow, row: RoundRow) -> Fold:
        key = (row.table_id, row.round)
        fold = seen = self._kept.get(key)
        if not (fold and self._is_stored(table, fold.last_line)):
            fold = Fold(*self._read(table, row.first_seq, row.first_seq))
        with self._keeping:
            if self._kept.get(key) is seen:  # Otherwise another request has just added the round.
                self._kept[key] = fold
            fold = self._kept.setdefault(key, fold)
            self._kept.move_to_end(key)
            return fold

    def _is_stored(self, table: TableRow, line: bytes) -> bool:
        """A database that was restored from a backup may have gone on with other events."""
        seq = orjson.loads(line)["seq"]
        if table.packed_seq < seq <= table.seq:  # The row itself holds the event.
            return line in self._read(table, seq, seq)
        with self._database.snapshot() as connection:
            now = queries.table_row(connection, table.table_id)
            return now is not None and line in queries.lines_of(connection, now, seq, seq)

    def _read_on(self, fold: Fold, table: TableRow, last: int) -> None:
        if fold.seq < last:
            fold.take(self._read(table, fold.seq + 1, last))
        if fold.seq < last:  # The remaining events were inert, and were skipped.
            fold.take(self._read(table, last, last, skip_inert=False))
        with self._keeping:
            excess = sum(each.size for each in self._kept.values()) - KEPT_BYTES_MAX
            while excess > 0:
                excess -= self._kept.popitem(last=False)[1].size

    def _read(
        self, table: TableRow, first: int, last: int, *, skip_inert: bool = True
    ) -> list[bytes]:
        snapshot = self._database.snapshot
        return list(queries.lines_in_steps(snapshot, table, first, last, skip_inert=skip_inert))
