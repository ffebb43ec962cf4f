"""Connecting to SQLite or PostgreSQL, for one writer and many readers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, exc, make_url

from blackjack.common.errors import CannotRun
from blackjack.common.printable import printable
from blackjack.follower.projection import Unavailable
from blackjack_api import postgres, schema

READERS_MAX = 8  # Connections for requests and streams. One process can keep no more busy.
WAIT_SECONDS_MAX = 5  # For a connection or a lock. Then the database counts as away.

_DRIVERS = {"sqlite": "sqlite+pysqlite", "postgresql": "postgresql+psycopg"}
_SQLITE_SETTINGS = (
    "journal_mode = WAL",  # Readers and the writer don't wait for each other.
    "synchronous = NORMAL",  # A power cut may lose the last batches, whole. They are read again.
    "cache_size = -8000",  # KB: room for the pages that a large batch changes.
    "wal_autocheckpoint = 10000",  # Pages. A large batch alone passes the usual 1,000.
)


def parse_url(text: str) -> URL:
    """No error quotes it, since it may hold a password."""
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if (driver := _DRIVERS.get(url.get_backend_name())) is None:
        raise CannotRun("--database must be sqlite:///FILE or postgresql://USER@HOST/NAME.")
    if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
        raise CannotRun("--database needs a file, as in sqlite:///FILE: readers share it.")
    return url.set(drivername=driver)


class Database:
    def __init__(self, url: URL) -> None:
        self.is_shared = url.get_backend_name() == "postgresql"
        self.name = printable(url.set(query={}).render_as_string(hide_password=True))
        make = _postgres_engines if self.is_shared else _sqlite_engines
        self.writer, self._readers = make(url)

    def prepare(self) -> None:
        try:
            with self.writer.begin() as connection:
                if self.is_shared:
                    postgres.lock_schema(connection)
                schema.prepare(connection)
        except exc.DBAPIError as error:
            raise CannotRun(f"Can't use the database {self.name}: {cause_of(error)}") from None

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For reading: every query sees the same batches."""
        try:
            with self._readers.begin() as connection:
                yield connection
        except exc.TimeoutError:
            raise Unavailable("every connection is busy") from None
        except exc.DBAPIError as error:
            raise Unavailable(cause_of(error)) from None

    def close(self) -> None:
        self._readers.dispose()


def cause_of(error: exc.DBAPIError) -> str:
    """The driver's first line. The rest may quote a row."""
    return printable(str(error.orig).partition("\n")[0])


def _engines(url: URL, writer: dict[str, Any], readers: dict[str, Any]) -> tuple[Engine, Engine]:
    pool = {"pool_size": READERS_MAX, "max_overflow": 0, "pool_timeout": WAIT_SECONDS_MAX}
    return (
        create_engine(url, hide_parameters=True, poolclass=NullPool, **writer),
        create_engine(url, hide_parameters=True, **pool, **readers),
    )


def _postgres_engines(url: URL) -> tuple[Engine, Engine]:
    # Without the last three, a server that vanishes would hold its callers for many minutes.
    limits = {
        "connect_timeout": WAIT_SECONDS_MAX,
        "tcp_user_timeout": 2000 * WAIT_SECONDS_MAX,
        "keepalives_idle": WAIT_SECONDS_MAX,
        "keepalives_interval": 1,
    }
    return _engines(
        url,
        {"connect_args": limits, "paramstyle": "format"},
        {
            "connect_args": limits,
            "pool_pre_ping": True,
            "isolation_level": "REPEATABLE READ",
            "execution_options": {"postgresql_readonly": True},
        },
    )


def _sqlite_engines(url: URL) -> tuple[Engine, Engine]:
    # The driver would begin a transaction only at a write, and so give readers no snapshot.
    options = {"connect_args": {"isolation_level": None, "timeout": WAIT_SECONDS_MAX}}
    writer, readers = _engines(url, options, options)

    @event.listens_for(writer, "connect")
    def configure(connection: Any, _: object) -> None:
        for setting in _SQLITE_SETTINGS:
            connection.execute(f"PRAGMA {setting}")

    event.listen(writer, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    event.listen(readers, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return writer, readers
