"""The ledger's tables. Unlike the query service's, they can't be rebuilt from the events."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    inspect,
    select,
)

from blackjack.api.schema import Id, key
from blackjack.common.errors import CannotRun

VERSION = 1  # Raise it with any change to a table here, or to what a column means, and migrate.

_metadata = MetaData()

# Every release finds the version here, so this table never changes.
_format = Table("gateway_format", _metadata, key("version"))

sessions = Table(
    "gateway_sessions",
    _metadata,
    key("hash", LargeBinary),  # The token's SHA-256.
    Column("player", Id, index=True),
    Column("currency", Text),
    Column("language", Text),
    Column("meta", JSON),
    Column("expires", BigInteger, index=True),
)

pauses = Table(
    "gateway_pauses",
    _metadata,
    key("game", Text),  # It is empty for a pause of every game.
    Column("reason", Id),
)

games = Table(  # The latest rules of each game with personal tables.
    "gateway_games",
    _metadata,
    key("game", Text),
    key("currency", Text),
    Column("version", BigInteger),
    Column("rules", JSON),  # A rule that only an earlier version named is null.
)

tables = Table(  # `personal_tables.PersonalTable` explains the columns.
    "gateway_tables",
    _metadata,
    key("player", Id),
    key("game", Text),
    key("currency", Text),
    Column("table_id", Id, unique=True),
    Column("version", BigInteger),
    Column("answers", BigInteger),
)

requests = Table(  # `requests.RequestRow` explains the columns.
    "gateway_requests",
    _metadata,
    key("id", Id),
    Column("player", Id),
    Column("key", Id),
    Column("digest", LargeBinary),
    Column("game", Text),
    Column("table_id", Id),
    Column("round_id", Id),
    Column("command", LargeBinary),
    Column("currency", Text),
    Column("amount", BigInteger),
    Column("created", BigInteger),
    Column("state", Text),
    Column("since", BigInteger),
    Column("due", BigInteger),
    Column("tries", BigInteger),
    Column("answer", Text),
    Column("detail", Id),
    Column("seq", BigInteger),
    Column("payout", BigInteger),
    Column("rollback", Text),
    Index("gateway_requests_by_key", "player", "key", unique=True),
    Index("gateway_requests_by_round", "round_id"),
    Index("gateway_requests_by_due", "state", "due"),
    Index("gateway_requests_by_age", "state", "since"),
)

heads = Table(
    "gateway_heads",
    _metadata,
    key("table_id", Id),
    Column("seq", BigInteger),
    Column("hash", Text),
    Column("time", BigInteger),
)

bookmarks = Table(
    "gateway_bookmarks",
    _metadata,
    key("partition"),
    Column("offset", BigInteger),
    Column("hash", Text),
    Column("partitions", BigInteger),
)

read_times = Table(  # The ledger has every event that the partition had committed at that time.
    "gateway_read_times",
    _metadata,
    key("partition"),
    Column("time", BigInteger),
    Column("partitions", BigInteger),
)


def prepare(connection: Connection) -> None:
    """Make the tables of a new ledger, or refuse one of another version."""
    _format.create(connection, checkfirst=True)
    version = connection.scalar(select(_format.c.version))
    if version is None:
        _metadata.create_all(connection)
        connection.execute(_format.insert().values(version=VERSION))
    elif version != VERSION:
        raise CannotRun(
            f"The ledger has format version {version}, and this release reads {VERSION}. "
            "It was left as it is: upgrade blackjack."
        )


def belongs_to_another_program(connection: Connection) -> bool:
    names = inspect(connection).get_table_names()
    return bool(names) and _format.name not in names
