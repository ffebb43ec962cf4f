"""Balances, held money and the reading position, in one SQLite file.

Money moves in the same transaction as the position that moved it, so a crash at any moment loses
and doubles nothing. An id's row is kept for ever, so it is taken once and released once. Any
number of processes may share the file: gateways `take`, and the consumer calls `apply`.

Since an id is released once, the events can be read again from the start: see `rewind`.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple, Self, cast

from blackjack_contracts import DeadLetter, Event, PlaceBet, RoundEnded, money, parse_command
from blackjack_contracts.client import Position
from blackjack_contracts.money import Funded, Gap

LOCK_SECONDS_MAX = 30.0  # How long to wait for another process's transaction.
FILE_MODE = 0o660  # Closed to other users. SQLite gives its -wal and -shm files the same mode.
VERSION = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS accounts (
    player TEXT PRIMARY KEY, currency TEXT NOT NULL, balance INTEGER NOT NULL CHECK (balance >= 0)
);
CREATE TABLE IF NOT EXISTS holds (
    id TEXT PRIMARY KEY, round_id TEXT NOT NULL, command BLOB NOT NULL,
    released INTEGER, why TEXT  -- Both are NULL while the money is held.
);
CREATE INDEX IF NOT EXISTS held_by_round ON holds (round_id) WHERE released IS NULL;
CREATE TABLE IF NOT EXISTS seqs (table_id TEXT PRIMARY KEY, seq INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS offsets (
    is_event INTEGER, part INTEGER, next INTEGER NOT NULL, PRIMARY KEY (is_event, part)
);
-- An earlier release ignores these two, so a head counts only while its seq is the table's.
CREATE TABLE IF NOT EXISTS heads (
    table_id TEXT PRIMARY KEY, seq INTEGER NOT NULL, hash TEXT NOT NULL, time INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS rereads (  -- What was released before a rewind, as the record has it.
    id TEXT PRIMARY KEY, round_id TEXT NOT NULL, command BLOB NOT NULL, released INTEGER, why TEXT
);
CREATE INDEX IF NOT EXISTS reread_by_round ON rereads (round_id) WHERE released IS NULL;
CREATE TABLE IF NOT EXISTS rewinds (number INTEGER PRIMARY KEY, has_caught_up INTEGER NOT NULL);
-- Release 0.2.0 did not note its rewinds, so one that it made counts as unfinished.
INSERT OR IGNORE INTO rewinds SELECT 1, FALSE FROM rereads LIMIT 1;
CREATE TABLE IF NOT EXISTS bookings (  -- Every difference that was ever listed.
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, recorded INTEGER NOT NULL,
    amount INTEGER NOT NULL, is_booked INTEGER NOT NULL DEFAULT FALSE
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Delivery(NamedTuple):
    """A message, with its partition and offset."""

    message: Event | DeadLetter
    partition: int
    offset: int
    hash: str | None = None  # An event's SHA-256. Without, a repeat can't be told from a fork.


class Difference(NamedTuple):
    """An amount to book, because an id was released on events which a restore has lost."""

    number: int  # It counts from 1, and always names this same booking.
    command: Funded
    currency: str
    released: int
    recorded: int  # What the restored record gives: the money back, if it never had the command.
    amount: int  # `released` less `recorded`, less the amounts listed for this id before.


class NotCompared(Exception):
    """The ledger has not been compared with the whole record, so its differences are unknown."""


class Wallet:
    """Each player has one account, in one currency."""

    def __init__(self, path: str | PathLike[str], *, create: bool = True) -> None:
        if fspath(path) not in ("", ":memory:"):
            _prepare_file(Path(path), create)
        self._db = sqlite3.connect(path, timeout=LOCK_SECONDS_MAX, isolation_level=None)
        try:
            if not (create or self._number("SELECT 1 FROM sqlite_master WHERE name = 'holds'")):
                raise sqlite3.DatabaseError("it is not a wallet's ledger")
            if (version := self._number("PRAGMA user_version")) not in (0, VERSION):
                raise sqlite3.DatabaseError(
                    f"its format is version {version}, and this release reads only {VERSION}. "
                    "Upgrade blackjack"
                )
            self._db.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; {_SCHEMA}")
        except BaseException:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def deposit(self, player: str, amount: int, currency: str) -> None:
        if type(amount) is not int or amount < 0:
            raise ValueError(f"A deposit is a whole number of minor units, not {amount!r}.")
        if not currency.isupper():  # No bet could ever be in it, and an account never changes it.
            raise ValueError(f"A currency is a code in capitals, such as EUR, not {currency!r}.")
        with self._transaction():
            self._db.execute("INSERT OR IGNORE INTO accounts VALUES (?, ?, 0)", (player, currency))
            if self._currency_of(player) != currency:
                raise ValueError(f"The account of {player!r} is not in {currency}.")
            self._add(player, amount)

    def balance(self, player: str) -> int:
        """What the player can stake: held money is not in it."""
        return self._number("SELECT balance FROM accounts WHERE player = ?", player)

    def take(self, command: Funded) -> bool:
        """Hold the command's money, and return True if it may be sent. A repeat takes no more."""
        player, amount = command.player, money.amount_of(command)
        with self._transaction():
            known = "SELECT command, released FROM holds WHERE id = ?"
            if row := self._db.execute(known, (command.id,)).fetchone():
                return parse_command(row[0]) == command and row[1] is None
            currency = self._currency_of(player)
            if currency is None or self.balance(player) < amount:
                return False
            if isinstance(command, PlaceBet) and command.currency != currency:
                return False
            hold = (command.id, command.round_id, command.to_json())
            self._db.execute("INSERT INTO holds VALUES (?, ?, ?, NULL, NULL)", hold)
            self._add(player, -amount)
        return True

    def held(self) -> list[Funded]:
        """The commands whose money is still held. After a restart, a gateway sends them again."""
        return self._held("holds", "ORDER BY rowid")

    @property
    def position(self) -> Position:
        """Where to go on reading. A new wallet reads from the very beginning."""
        offsets = "SELECT part, next FROM offsets WHERE is_event = ?"
        with self._transaction():
            return Position(
                events=dict(self._db.execute(offsets, (True,)).fetchall()),
                dead_letters=dict(self._db.execute(offsets, (False,)).fetchall()),
                seqs=dict(self._db.execute("SELECT table_id, seq FROM seqs").fetchall()),
            )

    def apply(self, deliveries: Iterable[Delivery]) -> None:
        """Apply all the messages or none. Any that was applied before is skipped."""
        stored = "SELECT next FROM offsets WHERE is_event = ? AND part = ?"
        with self._transaction():
            for message, partition, offset, digest in deliveries:
                key = (not isinstance(message, DeadLetter), partition)
                if offset >= self._number(stored, *key):
                    self._read(message, digest)
                    self._db.execute("REPLACE INTO offsets VALUES (?, ?, ?)", (*key, offset + 1))

    def read(self, message: Event | DeadLetter) -> None:
        """Apply a message that has no offset: a client's `on_message`, for in-process tables."""
        with self._transaction():
            self._read(message)

    def catch_up(self, events: Iterable[tuple[Event, str]], offsets: Mapping[int, int]) -> None:
        """Apply events that Kafka no longer has, with their hashes. Then go on from `offsets`."""
        with self._transaction():
            for event, digest in events:
                self._read(event, digest)
            self._db.executemany("REPLACE INTO offsets VALUES (1, ?, ?)", offsets.items())

    def rewind(self) -> None:
        """Forget the position, for restored topics. Balances stay, and so does every release."""
        with self._transaction():
            for table in ("offsets", "seqs", "heads", "rereads"):
                self._db.execute(f"DELETE FROM {table}")
            released = "SELECT id, round_id, command, NULL, NULL FROM holds WHERE released NOT NULL"
            self._db.execute(f"INSERT INTO rereads {released}")
            self._db.execute("INSERT INTO rewinds VALUES (NULL, FALSE)")

    @property
    def last_rewind(self) -> int:
        """The number of the latest rewind, or 0 if there was none."""
        return self._number("SELECT number FROM rewinds ORDER BY number DESC LIMIT 1")

    def mark_caught_up(self, rewind: int) -> bool:
        """Note that the topic was read to its end after that rewind. True the first time."""
        mark = "UPDATE rewinds SET has_caught_up = TRUE WHERE number = ? AND NOT has_caught_up"
        return self._db.execute(mark, (rewind,)).rowcount > 0

    def differences(self) -> list[Difference]:
        """List what is still to book. Each is stored first, and listed until `mark_booked`."""
        with self._transaction():
            if not (rewind := self.last_rewind):
                raise NotCompared("It was never rewound. After a restore, start it with --rewind.")
            if not self._number("SELECT has_caught_up FROM rewinds WHERE number = ?", rewind):
                raise NotCompared(
                    "It has not read the whole record since its rewind. "
                    "Let it run until it says that it has caught up, and then ask again."
                )
            self._number_new_differences()
            rows = self._db.execute(
                "SELECT number, command, released, recorded, amount FROM bookings"
                " JOIN holds USING (id) WHERE NOT is_booked ORDER BY number"
            )
            found = []
            for number, text, *amounts in rows:
                command = cast("Funded", parse_command(text))
                currency = cast("str", self._currency_of(command.player))
                found.append(Difference(number, command, currency, *amounts))
        return found

    def mark_booked(self, number: int) -> None:
        """The differences up to and including that number are booked, and are listed no more."""
        with self._transaction():
            if not 0 < number <= self._number("SELECT count(*) FROM bookings"):
                raise ValueError(f"No difference with the number {number} has been listed.")
            self._db.execute("UPDATE bookings SET is_booked = TRUE WHERE number <= ?", (number,))

    def _number_new_differences(self) -> None:
        """An id that was listed before gets another number only if its difference has changed."""
        listed = dict(self._db.execute("SELECT id, sum(amount) FROM bookings GROUP BY id"))
        for id_, text, released, recorded in self._db.execute(
            "SELECT id, holds.command, holds.released, rereads.released"
            " FROM holds JOIN rereads USING (id) WHERE holds.released IS NOT rereads.released"
            " OR id IN (SELECT id FROM bookings) ORDER BY holds.rowid"
        ).fetchall():
            if recorded is None:
                recorded = money.amount_of(cast("Funded", parse_command(text)))
            if amount := released - recorded - listed.get(id_, 0):
                new = "INSERT INTO bookings (id, recorded, amount) VALUES (?, ?, ?)"
                self._db.execute(new, (id_, recorded, amount))

    def _read(self, message: Event | DeadLetter, digest: str | None = None) -> None:
        if not isinstance(message, DeadLetter) and not self._advance(message, digest):
            return
        for book in ("holds", "rereads"):
            for held in self._held_that_may_end_with(book, message):
                if release := money.release(held, message):
                    released = f"UPDATE {book} SET released = ?, why = ? WHERE id = ?"
                    self._db.execute(released, (release.amount, release.why, held.id))
                    if book == "holds":
                        self._add(held.player, release.amount)

    def _advance(self, event: Event, digest: str | None) -> bool:
        """Return True for the table's next event, and False for a repeat. Else raise Gap."""
        last = self._number("SELECT seq FROM seqs WHERE table_id = ?", event.table)
        known = "SELECT hash, time FROM heads WHERE table_id = ? AND seq = ?"
        for head, time in self._db.execute(known, (event.table, last)).fetchall():
            linked = {last + 1: event.prev, last: digest}.get(event.seq)
            # A table's time never goes back, so an earlier seq at a later time is new play.
            if linked not in (None, head) or (event.seq <= last and event.time > time):
                raise Gap(
                    f"At table {event.table!r}, seq {event.seq} belongs to another history "
                    "than the one that the wallet has read."
                )
            if event.seq <= last and digest:
                return False
        money.check_sequence(last, event)
        self._db.execute("REPLACE INTO seqs VALUES (?, ?)", (event.table, event.seq))
        if digest:
            row = (event.table, event.seq, digest, event.time)
            self._db.execute("REPLACE INTO heads VALUES (?, ?, ?, ?)", row)
        return True

    def _held_that_may_end_with(self, book: str, message: Event | DeadLetter) -> list[Funded]:
        if isinstance(message, RoundEnded):
            return self._held(book, "AND round_id = ?", message.round_id)
        ids = money.ids_named_by(message)
        return [held for id_ in ids for held in self._held(book, "AND id = ?", id_)]

    def _held(self, book: str, clause: str, *values: str) -> list[Funded]:
        query = f"SELECT command FROM {book} WHERE released IS NULL {clause}"
        return [cast("Funded", parse_command(row[0])) for row in self._db.execute(query, values)]

    def _currency_of(self, player: str) -> str | None:
        query = "SELECT currency FROM accounts WHERE player = ?"
        return next((row[0] for row in self._db.execute(query, (player,)).fetchall()), None)

    def _add(self, player: str, amount: int) -> None:
        query = "UPDATE accounts SET balance = balance + ? WHERE player = ?"
        self._db.execute(query, (amount, player))

    def _number(self, query: str, *values: object) -> int:
        """Return the single number that the query finds, or 0 if it finds no row."""
        return next((row[0] for row in self._db.execute(query, values).fetchall()), 0)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:  # Commits, or rolls back on any error.
            yield


def _prepare_file(path: Path, create: bool) -> None:
    """Make a new ledger's file here, since SQLite would let every user read it."""
    try:
        if create:
            with suppress(FileExistsError):  # To open and close it would drop SQLite's locks.
                path.resolve().touch(FILE_MODE, exist_ok=False)
        path.stat()
    except OSError as error:
        raise sqlite3.OperationalError(error.strerror) from None
