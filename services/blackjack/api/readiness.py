"""Whether the database is fit to answer: it has caught up once, and every table can be read."""

from sqlalchemy import Boolean, Column, Connection, MetaData, Table, exists, false, select

from blackjack.api import schema

# It has a row once every partition has caught up. Replicas that race may each add one.
_caught_up = Table("api_caught_up", MetaData(), Column("has_caught_up", Boolean))

_HAS_CAUGHT_UP = select(exists().select_from(_caught_up))
# No row of these tables is read, but a lock on any of them stops the query as it would a request.
_PROBE = _HAS_CAUGHT_UP.add_columns(
    *(exists().select_from(each).where(false()) for each in schema.tables.metadata.sorted_tables)
)


def prepare(connection: Connection) -> None:
    _caught_up.create(connection, checkfirst=True)


def probe(connection: Connection) -> bool:
    """Whether it has caught up once."""
    return bool(connection.scalar(_PROBE))


def set_caught_up(connection: Connection, has_caught_up: bool) -> None:
    if not has_caught_up:
        connection.execute(_caught_up.delete())
    elif not connection.scalar(_HAS_CAUGHT_UP):
        connection.execute(_caught_up.insert().values(has_caught_up=True))
