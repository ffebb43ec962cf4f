"""Upgrading a database of format version 1, which release 0.2.0 wrote.

Version 2 has new tables, which are filled from the stored events in short transactions. Each notes
how far it came, so a process that is killed goes on from there. Until the last one commits the
version is still 1, and release 0.2.0 can go on reading and writing.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext

import orjson
from sqlalchemy import BigInteger, Column, Connection, MetaData, Table, select

from blackjack.api import schema
from blackjack.api.lookups import Lookups
from blackjack.api.queries import lines_of, table_rows
from blackjack.api.schema import Id, key, tables
from blackjack.api.statements import Statement
from blackjack.api.writes import Writes, upsert_of
from blackjack.common.logs import log

_TABLES_MAX = 500  # Looked at in one step. Each has up to 32 KB of its latest events.
_EVENTS_MAX = 2000  # Indexed in one step, so that each statement ends within its time limit.

_progress = Table("api_upgrade", MetaData(), key("table_id", Id), Column("seq", BigInteger))
_Transaction = Callable[[], AbstractContextManager[object]]


def upgrade(connection: Connection, transaction: _Transaction) -> None:
    """`transaction` begins one on the connection, and keeps other replicas out until it ends."""
    log.info("database_upgrading", version=schema.VERSION)
    with transaction():
        if schema.version_of(connection) == 1:
            schema.create_tables(connection)
            _progress.create(connection, checkfirst=True)
    filling = _Filling(connection)
    filling.run(transaction)
    with transaction():
        if schema.version_of(connection) == 1:  # Or else another replica was first.
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql(f"LOCK TABLE {tables.name} IN EXCLUSIVE MODE")
            filling.run(nullcontext)  # Release 0.2.0 may have written more meanwhile.
            # Without this table, release 0.2.0 can't add events that the new tables would lack.
            connection.exec_driver_sql("DROP TABLE api_commands")
            _progress.drop(connection)
            schema.set_version(connection)
    log.info("database_upgraded", version=schema.VERSION)


class _Filling:
    def __init__(self, connection: Connection) -> None:
        self._connection, dialect = connection, connection.dialect
        self._writes = Writes(dialect)
        self._save_progress = Statement(upsert_of(dialect, _progress))

    def run(self, transaction: _Transaction) -> None:
        after: str | None = ""
        while after is not None:
            with transaction():
                after = self._step(after) if schema.version_of(self._connection) == 1 else None

    def _step(self, after: str) -> str | None:
        """Index some events of the tables after this one. Returns the last table that is done."""
        lookups, room, progress, began_after = Lookups(), _EVENTS_MAX, [], after
        for id_, done, seq in self._next_tables(after):
            if (last := min(seq, done + room)) > done:
                table = table_rows(self._connection, [id_])[id_]
                for line in lines_of(self._connection, table, done + 1, last):
                    lookups.take(orjson.loads(line))
                progress.append({"table_id": id_, "seq": last})
                room -= last - done
            if last < seq:
                break
            after = id_
        self._writes.lookups(self._connection, lookups)
        self._save_progress(self._connection, progress)
        return after if progress or after != began_after else None

    def _next_tables(self, after: str) -> Iterator[tuple[str, int, int]]:
        """Each table's id, the seq that is indexed, and its latest seq."""
        id_ = tables.c.table_id
        done = select(_progress.c.seq).where(_progress.c.table_id == id_).scalar_subquery()
        query = select(id_, done, tables.c.seq).where(id_ > after).order_by(id_).limit(_TABLES_MAX)
        for table, indexed, seq in self._connection.execute(query).all():
            yield table, indexed or 0, seq
