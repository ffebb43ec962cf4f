"""The ledger as a follower. A batch's decisions, heads and bookmarks commit together.

A head is written only over the head that its events follow. So a replica that has lost its
partition can't decide anything again.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from sqlalchemy import Connection, bindparam, exists, func, select

from blackjack.api import postgres
from blackjack.api.engines import autocommitting
from blackjack.api.queries import seqs_in
from blackjack.api.sqlite import WalLimit
from blackjack.api.statements import QueryByIds, Statement
from blackjack.api.writes import insert_of, update_of, upsert_of
from blackjack.gateway import decisions, personal_tables, requests, schema
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.news import CHANNEL, MONEY_DUE
from blackjack.record.continuity import Bookmark, TableHead
from blackjack.record.follower.projection import EventBatch, Projection, Unavailable
from blackjack_contracts.events import event_from
from blackjack_contracts.fields import Json

_heads, _times = schema.heads.c, schema.read_times.c
_HEADS = QueryByIds(lambda ids: select(schema.heads).where(_heads.table_id.in_(ids)))
_SEQ = Statement(select(_heads.seq).where(_heads.table_id == bindparam("table")))
_READ_TIME = Statement(
    select(func.min(_times.time)).having(func.count() == func.max(_times.partitions))
)


class Bookkeeper(Projection):
    tracks_time = True
    batch_lines_max = 2000  # Players' requests wait for SQLite while a batch is stored.

    def __init__(self, ledger: Ledger, tell: Callable[[Collection[str]], None]) -> None:
        """After each commit, `tell` gets the names that it has news of."""
        self._ledger, self._tell = ledger, tell
        self._connection: Connection | None = None
        self._known: Mapping[str, TableHead] = {}  # Read for the batch that follows.
        self._partitions: Collection[int] = [0]
        self._partition_count = 1
        dialect, file = ledger.unpooled.dialect, Path(ledger.unpooled.url.database or "")
        self._wal = None if ledger.is_shared else WalLimit(file)
        new = insert_of(dialect)(schema.heads).on_conflict_do_nothing()
        later = update_of(schema.heads, "seq hash time", where="table_id seq")
        self._add_heads, self._move_heads = Statement(new), Statement(later)
        self._move_bookmarks = Statement(upsert_of(dialect, schema.bookmarks))
        self._move_times = Statement(upsert_of(dialect, schema.read_times))

    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        self._known = {}
        with self._transaction(autocommits=True) as connection:
            rows = _HEADS.rows(connection, tables)
        self._known = {table: TableHead(*head) for table, *head in rows}
        return self._known

    def bookmarks(self) -> Mapping[int, Bookmark]:
        with self._transaction() as connection:
            rows = connection.execute(select(schema.bookmarks))
            return {partition: Bookmark(*bookmark) for partition, *bookmark in rows}

    def known_seqs(self) -> Iterator[tuple[str, int]]:
        return seqs_in(schema.heads, self._transaction)

    def take(self, batch: EventBatch) -> None:
        events = [
            event_from(cast("Json", event))
            for command in batch.commands
            for event, _ in command
            if "command" in event or event["type"] in ("player_settled", "round_ended")
        ]
        with self._transaction() as connection:
            self._write_position(connection, batch)
            changed = decisions.decide(connection, events, self._ledger.now())
            names = [row.id for row in changed] + personal_tables.note_answers(connection, events)
            if self._ledger.is_shared:
                postgres.announce(connection, CHANNEL, self._ledger.sender, names)
        if names:
            self._tell([*names, MONEY_DUE] if any(row.due for row in changed) else names)

    def share(self, partitions: int) -> Collection[int]:
        self._partitions, self._partition_count = range(partitions), partitions
        if self._ledger.is_shared:
            with self._transaction() as connection:
                self._partitions = postgres.claim_partitions(connection, partitions, schema.heads)
        return self._partitions

    def has_read_to(self, time: int) -> None:
        about = {"time": time, "partitions": self._partition_count}
        with self._transaction() as connection:
            other_counts = _times.partitions != self._partition_count
            connection.execute(schema.read_times.delete().where(other_counts))
            self._move_times(connection, [about | {"partition": n} for n in self._partitions])
        if self._wal:
            with self._ledger.turn:
                self._wal.enforce()

    def set_caught_up(self, has_caught_up: bool) -> None:
        if not has_caught_up:
            with self._transaction() as connection:
                connection.execute(schema.read_times.delete())

    def can_serve(self) -> bool:
        with self._transaction() as connection:
            return has_been_used(connection)

    def finish(self) -> None:
        """Closing the connection gives up its partitions."""
        if self._connection:
            self._connection.close()
            self._connection = None

    def _write_position(self, connection: Connection, batch: EventBatch) -> None:
        new, later = [], []
        for table, head in sorted(batch.heads.items()):  # A fixed order prevents deadlock.
            if known := self._known.get(table):
                later.append(head._asdict() | {"old_table_id": table, "old_seq": known.seq})
            else:
                new.append(head._asdict() | {"table_id": table})
        written = self._move_heads(connection, later) + self._add_heads(connection, new)
        if written != len(batch.heads):
            raise Unavailable("another replica has read these tables")
        moved = [each._asdict() | {"partition": n} for n, each in sorted(batch.bookmarks.items())]
        self._move_bookmarks(connection, moved)

    @contextmanager
    def _transaction(self, *, autocommits: bool = False) -> Iterator[Connection]:
        """One connection is kept, and never replaced silently: the ledger may have lost commits."""
        try:
            with self._ledger.failures(), self._ledger.turn:
                self._connection = self._connection or self._ledger.unpooled.connect()
                with autocommitting(self._connection, autocommits).begin():
                    yield self._connection
        except Unavailable:
            self.finish()
            raise


def read_time(connection: Connection) -> int:
    """The ledger has every event that was committed before this time. It is 0 if unknown."""
    row = _READ_TIME.first(connection)
    return row[0] if row else 0


def seq_of(connection: Connection, table: str) -> int:
    """That of the table's latest event which the ledger has read, or 0."""
    row = _SEQ.first(connection, table=table)
    return row[0] if row else 0


def has_been_used(connection: Connection) -> bool:
    """Whether a player has ever asked for anything, or an event has been read."""
    tables = schema.heads, schema.requests
    return any(connection.scalar(select(exists().select_from(table))) for table in tables)


def rewind(connection: Connection, now: int) -> None:
    """Forget the reading position, for a record that has lost events. Every decision stands."""
    for table in (schema.heads, schema.bookmarks, schema.read_times):
        connection.execute(table.delete())
    requests.doubt_every_answer(connection, now)
    personal_tables.doubt_every_version(connection)
