"""The one writer of the database. A batch's rows, heads and bookmarks commit together.

A table's row is written only over the head that its events follow, so a projector that has lost its
partition can neither repeat an event nor undo one. It keeps one connection, and never replaces it
silently: a database that comes back may have lost commits, which its bookmarks then show.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256

from sqlalchemy import Connection, exc, select

from blackjack.api import postgres, schema
from blackjack.api.database import Database, cause_of
from blackjack.api.engines import autocommitting
from blackjack.api.feeds import CHANNEL, Feeds
from blackjack.api.queries import lines_of, seqs_in, table_rows
from blackjack.api.rows import Changes, TableRow, new_table
from blackjack.api.writes import Writes
from blackjack.common.errors import CannotRun
from blackjack.record.continuity import Bookmark, TableHead
from blackjack.record.events import AUDIT_ADVICE
from blackjack.record.follower.projection import EventBatch, Projection, Unavailable
from blackjack_contracts.event_data import StoredEvent
from blackjack_contracts.fields import Json

_OVERTAKEN = "another projector has written these tables"


class Projector(Projection):
    answers_queries = True

    def __init__(self, database: Database, feeds: Feeds, *, tracks_time: bool = False) -> None:
        """With `tracks_time` it stores how far it has read, which the back office shows."""
        self._database, self._feeds, self.tracks_time = database, feeds, tracks_time
        self._partitions = 1  # A file counts as one.
        self._share: Collection[int] = range(1)
        self._writes = Writes(database.writer.dialect)
        self._connection: Connection | None = None
        self._rows: dict[str, TableRow] = {}  # Read with the heads, for the batch that follows.

    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        with self._transaction(autocommits=True) as connection:
            self._rows = table_rows(connection, tables)
        return {id_: TableHead(row.seq, row.hash, row.time) for id_, row in self._rows.items()}

    def known_seqs(self) -> Iterator[tuple[str, int]]:
        return seqs_in(schema.tables, self._transaction)

    def why_not_ready(self) -> str | None:
        return self._database.why_not_ready()

    def set_caught_up(self, has_caught_up: bool) -> None:
        with self._transaction() as connection:
            schema.set_caught_up(connection, self._database.topic, has_caught_up)

    def can_serve(self) -> bool:
        with self._transaction(autocommits=True) as connection:
            return schema.probe(connection, self._database.topic)

    def hashes_at(self, seqs: Mapping[str, int]) -> Mapping[str, str]:
        with self._transaction() as connection:
            return {
                id_: sha256(line).hexdigest()
                for id_, row in table_rows(connection, seqs).items()
                for line in lines_of(connection, row, seqs[id_], seqs[id_])
            }

    def bookmarks(self) -> Mapping[int, Bookmark]:
        with self._transaction() as connection:
            rows = connection.execute(select(schema.bookmarks))
            return {partition: Bookmark(*bookmark) for partition, *bookmark in rows}

    def share(self, partitions: int) -> Collection[int]:
        self._partitions, self._share = partitions, range(partitions)
        if self._database.is_shared:
            with self._transaction() as connection:
                self._share = postgres.claim_partitions(connection, partitions, schema.tables)
        return self._share

    def has_read_to(self, time: int) -> None:
        read = {"time": time, "partitions": self._partitions}
        rows = [read | {"partition": number} for number in sorted(self._share)]
        with self._transaction() as connection:
            self._writes.read_times(connection, rows)
        self._database.limit_wal()

    def take(self, batch: EventBatch) -> None:
        by_table: defaultdict[str, list[tuple[StoredEvent, bytes]]] = defaultdict(list)
        for command in batch.commands:
            by_table[command[0][0]["table"]] += command
        rows, self._rows = self._rows, {}
        with self._transaction() as connection:
            rows |= table_rows(connection, by_table.keys() - rows.keys())
            changes, tables = Changes(), []
            for id_, events in sorted(by_table.items()):  # A fixed order prevents deadlock.
                row = _row_before(events[0][0], rows.get(id_))
                old = {"old_table_id": id_, "old_seq": row.seq}
                changes.add(row, events)
                row.seq, row.hash, row.time = batch.heads[id_]
                tables.append(vars(row) | old)
            self._write_tables(connection, tables, changes.relisted)
            self._write_the_rest(connection, changes, batch.bookmarks)
            if self._database.is_shared:
                postgres.announce(connection, CHANNEL, self._database.sender, by_table)
        self._feeds.publish(by_table)
        self._database.limit_wal()

    def finish(self) -> None:
        self._feeds.stop()
        self._disconnect()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _write_tables(self, connection: Connection, tables: list[Json], relisted: set[str]) -> None:
        known = [row for row in tables if row["old_seq"]]
        written = self._writes.progress(connection, known)
        written += self._writes.new_tables(connection, [r for r in tables if not r["old_seq"]])
        if written != len(tables):
            raise Unavailable(_OVERTAKEN)
        self._writes.listings(connection, [row for row in known if row["table_id"] in relisted])

    def _write_the_rest(
        self, connection: Connection, changes: Changes, bookmarks: Mapping[int, Bookmark]
    ) -> None:
        writes = self._writes
        writes.rules(connection, changes.rules)
        writes.pieces(connection, changes.pieces)
        writes.opened_rounds(connection, changes.opened_rounds)
        writes.ended_rounds(connection, changes.ended_rounds)
        writes.settlements(connection, changes.settlements)
        writes.lookups(connection, changes.lookups)
        moved = [each._asdict() | {"partition": n} for n, each in sorted(bookmarks.items())]
        writes.bookmarks(connection, moved)

    @contextmanager
    def _transaction(self, *, autocommits: bool = False) -> Iterator[Connection]:
        try:
            connection = autocommitting(self._connection or self._connect(), autocommits)
            with connection.begin():
                yield connection
        except exc.IntegrityError as error:
            raise CannotRun(
                f"The record has a round or a settlement twice ({cause_of(error)}). {AUDIT_ADVICE}"
            ) from None
        except (exc.DBAPIError, OSError) as error:
            self._disconnect()
            raise Unavailable(f"{self._database.name}: {cause_of(error)}") from None

    def _connect(self) -> Connection:
        self._connection = connection = self._database.writer.connect()
        if self._database.is_shared:
            with connection.begin():
                postgres.limit_silence(connection, "idle_in_transaction_session_timeout")
        return connection


def _row_before(first: StoredEvent, row: TableRow | None) -> TableRow:
    if first["seq"] != (row.seq if row else 0) + 1:
        raise Unavailable(_OVERTAKEN)
    return row or new_table(first)
