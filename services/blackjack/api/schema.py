"""The database's tables. All of them follow from the events, so any release can rebuild them.

A table's events are kept byte for byte: the latest in its own row, and the rest packed into pieces
that never change. The other rows only say where in those events to look.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Dialect,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    exists,
    false,
    inspect,
    select,
)

from blackjack.common.errors import CannotRun

VERSION = 2  # Raise it with any change to a table here, to what a column means, or to `packing`.


class Id(TypeDecorator[str]):
    """An id, stored as UTF-8 bytes. PostgreSQL's text can't hold NUL, and sorts by a locale."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else value.encode()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else value.decode()


def key(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


_metadata = MetaData()

# Every release finds the version here, so this table never changes.
_format = Table("api_format", _metadata, key("version"))

bookmarks = Table(
    "api_bookmarks",
    _metadata,
    key("partition"),
    Column("offset", BigInteger),
    Column("hash", Text),
    Column("partitions", BigInteger),
)

tables = Table(  # `rows.TableRow` explains the columns.
    "api_tables",
    _metadata,
    key("table_id", Id),
    Column("mode", Text),
    Column("currency", Text),
    Column("status", Text),
    Column("status_after_halt", Text),
    Column("player", Id),
    Column("next_player", Id),
    Column("rules_seq", BigInteger),
    Column("next_rules_seq", BigInteger),
    Column("seq", BigInteger),
    Column("hash", Text),
    Column("time", BigInteger),
    Column("changed_seq", BigInteger),
    Column("round", BigInteger),
    Column("bettors", BigInteger),
    Column("dealer_total", BigInteger),
    Column("packed_seq", BigInteger),
    Column("tail", LargeBinary),
    Index("api_tables_by_player", "player", "table_id"),
    Index("api_tables_by_mode", "mode", "table_id"),
    Index("api_tables_by_status", "status", "table_id"),
)

rules = Table(
    "api_rules",
    _metadata,
    key("table_id", Id),
    key("seq"),  # Of the event that stated them.
    Column("rules", LargeBinary),
)

pieces = Table(  # One for each round, unless it is very large.
    "api_pieces",
    _metadata,
    key("table_id", Id),
    key("first_seq"),
    Column("is_inert", Boolean),  # It holds only answers that change nothing: part of a flood.
    Column("packed", LargeBinary),
)

rounds = Table(
    "api_rounds",
    _metadata,
    key("table_id", Id),
    key("round"),
    Column("round_id", Id),
    Column("rules_seq", BigInteger),
    Column("first_seq", BigInteger),
    Column("last_seq", BigInteger),  # Null while the round is open, as are those below.
    Column("time", BigInteger),
    Column("outcome", Text),
    Column("bettors", BigInteger),
    Column("dealer_total", BigInteger),
    Index("api_rounds_by_id", "round_id"),
    sqlite_with_rowid=False,
)
_has_ended = rounds.c.time.is_not(None)
Index(
    "api_rounds_by_time",
    rounds.c.time,
    rounds.c.table_id,
    rounds.c.round,
    sqlite_where=_has_ended,
    postgresql_where=_has_ended,
)

settlements = Table(
    "api_settlements",
    _metadata,
    key("player", Id),
    key("time"),
    key("table_id", Id),
    key("round"),
    Column("currency", Text),
    Column("staked", BigInteger),
    Column("payout", BigInteger),
    Index("api_settlements_by_table", "player", "table_id", "round"),
    sqlite_with_rowid=False,
)

commands = Table(  # The id comes first in the key, so that no second index is needed to find it.
    "api_command_ids",
    _metadata,
    key("command_id", Id),
    key("table_id", Id),
    Column("seq", BigInteger),  # Of its answer.
    Column("weight", BigInteger),  # A later answer to the id counts only if it weighs more.
    Column("player", Id),
    sqlite_with_rowid=False,
)

late_commands = Table(  # They can stand anywhere later in the table's events.
    "api_late_commands",
    _metadata,
    key("table_id", Id),
    key("round_id", Id),  # The round that the command named, which had ended.
    key("player", Id),
    key("seq"),  # Of its answer.
    sqlite_with_rowid=False,
)

seeds = Table(  # Each seed that a round committed to or revealed. An honest round has one row.
    "api_seeds",
    _metadata,
    key("commitment", LargeBinary),  # The seed's SHA-256.
    key("table_id", Id),
    key("round"),
    Column("time", BigInteger),  # Of the round's first event that names the seed.
    sqlite_with_rowid=False,
)

bet_meta = Table(  # Each pair in the `meta` of each settled bet.
    "api_bet_meta",
    _metadata,
    key("pair", Id),  # As KEY:VALUE.
    key("time"),
    key("table_id", Id),
    key("round"),
    key("player", Id),
    sqlite_with_rowid=False,
)

open_bets = Table(  # A row lasts only until its bet ends, so history does not make this larger.
    "api_open_bets",
    _metadata,
    key("player", Id),
    key("table_id", Id),
    Column("seq", BigInteger),
    Column("time", BigInteger),
    Column("pairs", Id),  # Those of its `meta`, each between two line feeds.
    sqlite_with_rowid=False,
)

unplayed = Table(  # Players' commands that were refused or late, cancelled bets, and withdrawals.
    "api_unplayed",
    _metadata,
    key("term", Id),  # A pair of a bet's `meta`, `lookups.player_term` or `withdrawn_term`.
    key("time"),
    key("table_id", Id),
    key("seq"),  # Of its answer.
    sqlite_with_rowid=False,
)

daily_totals = Table(
    "api_daily_totals",
    _metadata,
    key("player", Id),
    key("day"),  # Since 1970, in UTC.
    key("currency", Text),
    Column("rounds", BigInteger),  # These three leave out void rounds, as the reports do.
    Column("staked", BigInteger),
    Column("payout", BigInteger),
    Column("void_rounds", BigInteger),
    Column("refunded", BigInteger),
    sqlite_with_rowid=False,
)

read_times = Table(  # The database has all that each partition had committed at this time.
    "api_read_times",
    _metadata,
    key("partition"),
    Column("time", BigInteger),
    Column("partitions", BigInteger),
)

# A topic's name is here once the database has caught up with all of its partitions. A file's is
# empty. Replicas that race may each add a row.
_caught_up = Table("api_caught_up", _metadata, Column("topic", Text))

_HAS_CAUGHT_UP = select(exists().where(_caught_up.c.topic == bindparam("topic")))
# No row of these tables is read, but a lock on any of them stops the query as it would a request.
_PROBE = _HAS_CAUGHT_UP.add_columns(
    *(exists().select_from(each).where(false()) for each in _metadata.sorted_tables)
)


def prepare(connection: Connection) -> int:
    """Make the tables of an empty database, or refuse a later version. Returns its version."""
    _format.create(connection, checkfirst=True)
    if (version := version_of(connection)) is None:
        create_tables(connection)
        connection.execute(_format.insert().values(version=VERSION))
    elif version not in (1, VERSION):
        raise CannotRun(
            f"The database has format version {version}, and this release reads {VERSION}. "
            "It was left as it is: upgrade blackjack, or give --database an empty one to fill."
        )
    return version or VERSION


def version_of(connection: Connection) -> int | None:
    version: int | None = connection.scalar(select(_format.c.version))
    return version


def set_version(connection: Connection) -> None:
    connection.execute(_format.update().values(version=VERSION))


def create_tables(connection: Connection) -> None:
    """Make those that are missing."""
    _metadata.create_all(connection)


def probe(connection: Connection, topic: str) -> bool:
    """Return whether the database has caught up once. It fails if any table can't be read."""
    return bool(connection.scalar(_PROBE, {"topic": topic}))


def set_caught_up(connection: Connection, topic: str, has_caught_up: bool) -> None:
    if not has_caught_up:
        connection.execute(_caught_up.delete().where(_caught_up.c.topic == topic))
    elif not connection.scalar(_HAS_CAUGHT_UP, {"topic": topic}):
        connection.execute(_caught_up.insert().values(topic=topic))


def belongs_to_another_program(connection: Connection) -> bool:
    names = inspect(connection).get_table_names()
    return bool(names) and _format.name not in names
