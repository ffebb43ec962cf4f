"""Connecting to SQLite or PostgreSQL, for one writer and many readers. No call waits for ever."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, Connection, NullPool, exc, make_url

from blackjack.api import migration, postgres, schema, sqlite
from blackjack.api.engines import POOLING, autocommitting
from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.record.follower.projection import Unavailable

READERS_MAX = 8  # Connections for requests and streams. One process can keep no more busy.
WAIT_SECONDS_MAX = 5  # For a connection, a lock or a statement. Then the database counts as away.
PROBE_SECONDS = 0.25  # Between the checks that decide readiness.

_POSTGRES = re.compile(r"postgres(ql)?(\+\w+)?://")
# libpq parses a URL with several hosts or a socket's folder, which SQLAlchemy can't read.
# SQLAlchemy parses the rest, since it allows more characters in a password.
_LIBPQ_HOSTS = re.compile(r"([^@/]*@)?[^@/?]*[,%][^@/?]*([/?][^@]*)?")


class Database:
    def __init__(self, url: URL, topic: str = "") -> None:
        """`topic` is the one that fills it, and is empty for a file or an archive."""
        self.topic = topic
        self.is_shared, self.name = url.get_backend_name() == "postgresql", name_of(url)
        pool = POOLING | {"max_overflow": 0, "pool_timeout": WAIT_SECONDS_MAX}
        engine = postgres.engine if self.is_shared else sqlite.engine
        self.writer = engine(url, WAIT_SECONDS_MAX, writes=True, poolclass=NullPool)
        readers = partial(engine, url, WAIT_SECONDS_MAX, writes=False, **pool)
        # The probe has a connection of its own, so that a crowd of requests is not an outage.
        self._prober = autocommitting(readers(pool_size=1))
        self._readers = readers(pool_size=READERS_MAX)
        self._lone_readers = autocommitting(self._readers)
        self.sender = postgres.new_sender()
        self._wal = None if self.is_shared else sqlite.WalLimit(Path(url.database or ""))
        self._closed = threading.Event()
        self._outage: str | None = None
        self._has_caught_up = False
        self._probed: float | None = None

    def prepare(self) -> None:
        try:
            with self.writer.connect() as connection:
                with self._alone(connection):
                    if not self.is_shared and schema.belongs_to_another_program(connection):
                        raise CannotRun(
                            f"{self.name} holds another program's tables. Name a new file."
                        )
                    version = schema.prepare(connection)
                if version == 1:
                    migration.upgrade(connection, partial(self._alone, connection))
        except (exc.DBAPIError, OSError) as error:
            raise CannotRun(f"Can't use the database {self.name}: {cause_of(error)}") from None

    @contextmanager
    def _alone(self, connection: Connection) -> Iterator[None]:
        """A transaction in which no other process makes or upgrades the tables."""
        with connection.begin():
            if self.is_shared:
                postgres.lock_schema(connection)
            yield
        self.limit_wal()

    def limit_wal(self) -> None:
        """The writer calls this between its transactions."""
        if self._wal:
            self._wal.enforce()

    def snapshot(self) -> AbstractContextManager[Connection]:
        """A read transaction, in which every query sees the same batches."""
        return self._reading(self._readers.begin)

    def latest(self) -> AbstractContextManager[Connection]:
        """A connection on which each query sees the latest batch. It is cheaper for one query."""
        return self._reading(self._lone_readers.connect)

    @contextmanager
    def _reading(
        self, connect: Callable[[], AbstractContextManager[Connection]]
    ) -> Iterator[Connection]:
        if outage := self._known_outage():  # Requests would only queue up, each to time out.
            raise Unavailable(outage)
        try:
            with connect() as connection:
                yield connection
        except exc.TimeoutError:
            raise Unavailable("every connection is busy") from None
        except exc.DBAPIError as error:
            raise Unavailable(cause_of(error)) from None

    def watch(self) -> None:
        """Keep `why_not_ready` up to date, until the database is closed."""
        self._probed = time.monotonic()
        threading.Thread(target=self._keep_probing, name="probe", daemon=True).start()

    def why_not_ready(self) -> str | None:
        if outage := self._known_outage():
            return f"the database is away or locked: {outage}"
        return None if self._has_caught_up else "the database has not caught up yet"

    def close(self) -> None:
        self._closed.set()
        self._readers.dispose()

    def _known_outage(self) -> str | None:
        is_silent = self._probed and time.monotonic() - self._probed > WAIT_SECONDS_MAX
        return self._outage or (f"no answer for {WAIT_SECONDS_MAX} seconds" if is_silent else None)

    def _keep_probing(self) -> None:
        while not self._closed.is_set():
            try:
                with self._prober.begin() as connection:
                    self._has_caught_up = schema.probe(connection, self.topic)
                self._probed, self._outage = time.monotonic(), None
            except (exc.DBAPIError, OSError) as error:
                self._outage = cause_of(error)
            self._closed.wait(PROBE_SECONDS)
        self._prober.dispose()


def cause_of(error: exc.DBAPIError | OSError) -> str:
    """The first line of the driver's message. Its other lines may quote a row."""
    cause = error.strerror if isinstance(error, OSError) else error.orig
    return printable(str(cause).partition("\n")[0])


def parse_url(text: str, flag: str = "--database") -> URL:
    """Read the flag's value. No error quotes the text, since it may hold a password."""
    forms = f"{flag} must be sqlite:///FILE or postgresql://USER@HOST/NAME."
    text = text.strip()  # A secret that was made from a file ends in a line feed.
    try:
        if scheme := _POSTGRES.match(text):
            return _postgres_url(text[scheme.end() :])
        url = make_url(text)
    except (exc.ArgumentError, ValueError, ProgrammingError):
        raise CannotRun(forms) from None
    if url.get_backend_name() != "sqlite" or "uri" in url.query:
        raise CannotRun(forms)
    if url.database in (None, "", ":memory:"):
        raise CannotRun(f"{flag} needs a file, as in sqlite:///FILE: readers share it.")
    return url.set(drivername="sqlite+pysqlite")


def name_of(url: URL) -> str:
    """The URL as messages show it, without a password or other parameters."""
    hosts = ",".join(url.normalized_query.get("host", ()))
    return printable(url.set(host=url.host or hosts or None, query={}).render_as_string())


def _postgres_url(rest: str) -> URL:
    if _LIBPQ_HOSTS.fullmatch(rest):
        given = {key: str(value) for key, value in conninfo_to_dict(f"postgres://{rest}").items()}
        if "," in given.get("host", ""):  # libpq could otherwise choose a read-only standby.
            given.setdefault("target_session_attrs", "read-write")
        user, password, name = (given.pop(key, None) for key in ("user", "password", "dbname"))
        url = URL.create("postgresql+psycopg", user, password, database=name, query=given)
    else:
        url = make_url(f"postgresql+psycopg://{rest}")
    password = os.environ.get("PGPASSWORD", "").rstrip("\r\n")
    if password and not (url.password or "password" in url.query):
        return url.update_query_dict({"password": password})
    return url
