"""The notary's private state, in SQLite. It holds heads and stakes, so it is never published.

All of it can be rebuilt from the record and the log, except the latest tree that this key may have
signed.
"""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from operator import attrgetter
from pathlib import Path
from typing import Any

from blackjack.common.errors import CannotRun
from blackjack.record.continuity import Bookmark
from blackjack_contracts.receipts.notes import Checkpoint, VerifierKey
from blackjack_contracts.receipts.tree import EMPTY_ROOT

STATE_VERSION = 2
CACHE_KILOBYTES = 32_768  # The open rounds of about 20,000 players. SQLite's own default is 2 MB.

_SCHEMA = (
    "CREATE TABLE tree (key TEXT, size INTEGER, root BLOB)",
    "CREATE TABLE latest_entries (entry BLOB)",
    "CREATE TABLE bookmarks (partition INTEGER PRIMARY KEY, offset, hash, partitions)",
    "CREATE TABLE tables (id TEXT PRIMARY KEY, seq, hash, time, mode, rules, next_rules,"
    " logged_seq, logged_head, waiting_since) WITHOUT ROWID",
    "CREATE INDEX waiting ON tables (waiting_since) WHERE waiting_since IS NOT NULL",
    "CREATE TABLE open_rounds (id TEXT, lines BLOB)",
    "CREATE INDEX by_table ON open_rounds (id)",
)
_FROM_VERSION_1 = (  # Version 1 kept only the decks, since no other rule changed an entry.
    "ALTER TABLE tables RENAME COLUMN decks TO rules",
    "ALTER TABLE tables RENAME COLUMN next_decks TO next_rules",
    "UPDATE tables SET rules = json_object('decks', rules),"
    " next_rules = json_object('decks', next_rules)",
)
# A worker does not know of head entries, so its `logged_seq` counts only if a round has ended.
_ADVANCE = """
    INSERT INTO tables VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
        seq = excluded.seq, hash = excluded.hash, time = excluded.time, mode = excluded.mode,
        rules = excluded.rules, next_rules = excluded.next_rules,
        logged_seq = max(logged_seq, excluded.logged_seq),
        waiting_since = CASE WHEN excluded.logged_seq > logged_seq THEN excluded.waiting_since
            ELSE coalesce(waiting_since, excluded.waiting_since) END
    WHERE seq = ?
"""


@dataclass(slots=True)
class TableRow:
    id: str
    seq: int = 0
    hash: str = ""
    time: int = 0
    mode: str = ""
    rules: str = "{}"  # The rules that the table's entries need, in JSON.
    next_rules: str = "{}"  # The same, from the next round on.
    logged_seq: int = 0  # The log covers the table up to here.
    logged_head: str | None = None  # The head_hash there, while the log is ahead of `seq`.
    waiting_since: float | None = None  # When the first event after `logged_seq` was read.


Values = tuple[Any, ...]  # A TableRow's fields. A tuple passes between processes faster.
values_of = attrgetter(*(each.name for each in fields(TableRow)))


class State:
    """The state's file, which is locked while it is open. Changes are stored only by `commit`."""

    def __init__(self, path: Path, key: VerifierKey) -> None:
        self.path, self._key = path, key
        try:
            os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
        except OSError as error:
            raise CannotRun(
                f"Can't open the notary's state {path}: {error.strerror}. "
                "Name another place for it with --state."
            ) from None
        self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            with self.explained():
                self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        run = self._db.execute
        run("PRAGMA locking_mode = EXCLUSIVE")
        run(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
        run("PRAGMA synchronous = FULL")
        run("PRAGMA fullfsync = ON")
        run("BEGIN EXCLUSIVE")
        if (version := run("PRAGMA user_version").fetchone()[0]) > STATE_VERSION:
            raise CannotRun(f"The state {self.path} is from a later release: upgrade blackjack.")
        if not version:
            for statement in _SCHEMA:
                run(statement)
            run("INSERT INTO tree VALUES (?, 0, ?)", (str(self._key), EMPTY_ROOT))
        elif version == 1:
            for statement in _FROM_VERSION_1:
                run(statement)
        run(f"PRAGMA user_version = {STATE_VERSION}")
        if run("SELECT key FROM tree").fetchone()[0] != str(self._key):
            raise CannotRun(f"The state {self.path} is another key's. Name another with --state.")
        self.commit()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn SQLite's errors into sentences for the operator."""
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise CannotRun(f"Another notary is using the state {self.path}.") from None
            raise CannotRun(f"Can't use the notary's state {self.path}: {error}.") from None

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def tree(self) -> tuple[Checkpoint, list[bytes]]:
        """The latest tree that may have been signed, and the entries that it added."""
        size, root = self._db.execute("SELECT size, root FROM tree").fetchone()
        entries = self._db.execute("SELECT entry FROM latest_entries ORDER BY rowid")
        return Checkpoint(self._key.origin, size, root), [entry for (entry,) in entries]

    def save_tree(self, tree: Checkpoint, added: list[bytes]) -> None:
        self._db.execute("UPDATE tree SET size = ?, root = ?", (tree.size, tree.root))
        self._db.execute("DELETE FROM latest_entries")
        self._db.executemany("INSERT INTO latest_entries VALUES (?)", zip(added))

    def bookmarks(self) -> dict[int, Bookmark]:
        return {row[0]: Bookmark(*row[1:]) for row in self._db.execute("SELECT * FROM bookmarks")}

    def save_bookmarks(self, bookmarks: Mapping[int, Bookmark]) -> None:
        rows = [(partition, *bookmark) for partition, bookmark in bookmarks.items()]
        self._db.executemany("REPLACE INTO bookmarks VALUES (?, ?, ?, ?)", rows)

    def rows(self, tables: Iterable[str]) -> dict[str, Values]:
        """The rows of those tables that it knows."""
        run, query = self._db.execute, "SELECT * FROM tables WHERE id = ?"
        return {table: row for table in tables for row in run(query, (table,))}

    def known_seqs(self) -> Iterator[tuple[str, int]]:
        """Each table's latest known seq. After the state was lost, the log may know a later one."""
        return self._db.execute("SELECT id, max(seq, logged_seq) FROM tables")

    def save_tables(self, rows: Iterable[TableRow]) -> None:
        placeholders = ", ".join("?" * len(fields(TableRow)))
        self._db.executemany(f"REPLACE INTO tables VALUES ({placeholders})", map(values_of, rows))

    def advance(self, rows: Collection[Values]) -> bool:
        """Store a worker's rows, each of which is followed by the seq that it goes on from.

        Returns False if any table was at another seq. Nothing may be committed after that.
        """
        return not rows or self._db.executemany(_ADVANCE, rows).rowcount == len(rows)

    def waiting(self, until: float, limit: int) -> list[TableRow]:
        """The tables that have waited for an entry since `until` or before, the longest first."""
        query = "SELECT * FROM tables WHERE waiting_since <= ? ORDER BY waiting_since LIMIT ?"
        return [TableRow(*row) for row in self._db.execute(query, (until, limit))]

    def hold(self, lines: Iterable[tuple[str, bytes]]) -> None:
        """Keep these lines of each table's open round, until `release`."""
        self._db.executemany("INSERT INTO open_rounds VALUES (?, ?)", lines)

    def held(self, table: str) -> list[bytes]:
        query = "SELECT lines FROM open_rounds WHERE id = ? ORDER BY rowid"
        return [line for (own,) in self._db.execute(query, (table,)) for line in own.split(b"\n")]

    def release(self, tables: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM open_rounds WHERE id = ?", zip(tables))
