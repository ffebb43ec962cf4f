"""The log's entries by table, in a temporary file that all of an audit's processes share."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from blackjack.notary.signed_log.entries import read_entry
from blackjack.record.scratch import no_room
from blackjack_contracts.limits import INTEGER_MAX
from blackjack_contracts.receipts.tree import leaf_hash

# How many of one table's entries are read at once. More would cost memory and save little.
ENTRIES_AHEAD = 32

_SCHEMA = """
CREATE TABLE entries (name, seq, log_index, round, time, leaf, head_hash,
    PRIMARY KEY (name, seq, log_index)) WITHOUT ROWID;
CREATE TABLE stretches (name, first, last, first_end, last_end_but_one, confirmed, unsigned,
    unsigned_since, is_timed);
"""


class Logged(NamedTuple):
    seq: int
    log_index: int
    round: int | None  # A head entry has none.
    leaf: bytes
    head_hash: str


class Stretch(NamedTuple):
    """A table's events that the record has in a row, from seq `first` to `last`."""

    table: str
    first: int
    last: int
    first_end: int | None  # When its first round ended.
    last_end_but_one: int | None
    confirmed: int  # Rounds that are as the log has them.
    unsigned: int  # Rounds after the table's last entry.
    unsigned_since: int | None  # When the first of those ended.
    is_timed: bool  # Whether they came through Kafka. In a pipe, each table has its own clock.


class Lacking(NamedTuple):
    """Entries whose events the record does not have."""

    entries: int
    rounds: int
    first_round: int | None
    seq: int
    time: int


class Listing:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")

    def close(self) -> None:
        self._db.close()

    def fill(self, entries: Iterable[bytes]) -> None:
        def rows() -> Iterator[tuple[object, ...]]:
            for log_index, entry in enumerate(entries):
                each = read_entry(entry)
                where = each["table"], each["seq"], log_index, each.get("round"), each["time"]
                yield *where, leaf_hash(entry), each["head_hash"]

        with self._writing():
            self._db.executescript(_SCHEMA)
            self._db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", rows())

    def after(self, table: str, seq: int, log_index: int) -> list[Logged]:
        """Return the table's next few entries in reverse order, so that `pop` gives the nearest."""
        query = (
            "SELECT seq, log_index, round, leaf, head_hash FROM entries"
            " WHERE name = ? AND (seq, log_index) > (?, ?) ORDER BY seq, log_index LIMIT ?"
        )
        rows = self._db.execute(query, (table, seq, log_index, ENTRIES_AHEAD)).fetchall()
        return list(map(Logged._make, reversed(rows)))

    def add_stretches(self, stretches: Iterable[Stretch]) -> None:
        with self._writing():
            slots = ", ".join("?" * len(Stretch._fields))
            self._db.executemany(f"INSERT INTO stretches VALUES ({slots})", stretches)

    def stretches(self) -> list[Stretch]:
        rows = self._db.execute("SELECT * FROM stretches ORDER BY name, first")
        return list(map(Stretch._make, rows))

    def tables(self) -> dict[str, int]:
        """Return the time of each table's latest entry."""
        return dict(self._db.execute("SELECT name, max(time) FROM entries GROUP BY name"))

    def between(
        self, table: str, seqs: range, times: range = range(INTEGER_MAX), *, heads: bool = True
    ) -> Lacking | None:
        query = (
            "SELECT count(*), count(round), min(round), min(seq), min(time) FROM entries"
            " WHERE name = ? AND seq >= ? AND seq < ? AND time >= ? AND time < ?"
            " AND (? OR round NOT NULL)"
        )
        bounds = seqs.start, seqs.stop, times.start, times.stop
        found = Lacking(*self._db.execute(query, (table, *bounds, heads)).fetchone())
        return found if found.entries else None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
            self._db.commit()
        except sqlite3.OperationalError as error:
            raise no_room(error) from None
