"""Connecting to the ledger, in SQLite or PostgreSQL. A commit is on the disk before it returns.

Work on the ledger is a plain function of a connection, which runs off the event loop. `write` runs
it as one transaction. `read` and `write_once` save two round trips: there, each statement is a
transaction of its own. A write that raises `Unavailable` may still have committed.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, NullPool, event, exc

from blackjack.api import postgres, sqlite
from blackjack.api.database import WAIT_SECONDS_MAX, cause_of, name_of
from blackjack.api.engines import POOLING, autocommitting
from blackjack.common.clock import wall_time
from blackjack.common.errors import CannotRun
from blackjack.gateway import schema
from blackjack.record.follower.projection import Unavailable

THREADS = 4  # For reads, and as many for PostgreSQL's writes. Each has a connection.
CALL_SECONDS_MAX = 10  # For one transaction, with its wait for a thread.

_SQLITE_SETTINGS = ("PRAGMA synchronous = FULL", "PRAGMA fullfsync = ON")
_POSTGRES_SETTINGS = (
    # A replica that freezes must not keep its locks on other players' rows.
    f"SET idle_in_transaction_session_timeout = '{postgres.SILENCE_SECONDS_MAX}s'",
    "SET default_transaction_isolation = 'read committed'",
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'",
)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Ledger:
    def __init__(self, url: URL, now: Callable[[], int] = wall_time) -> None:
        self.now = now
        self.is_shared, self.name = url.get_backend_name() == "postgresql", name_of(url)
        make = postgres.engine if self.is_shared else sqlite.engine
        engine = partial(make, url, WAIT_SECONDS_MAX)
        self.unpooled = engine(writes=True, poolclass=NullPool)
        pool = POOLING | {"pool_size": THREADS}
        self._writer = engine(writes=True, **pool)
        self._lone_writer = autocommitting(self._writer)
        self._reader = autocommitting(engine(writes=False, **pool))
        self.sender = postgres.new_sender()
        for each in (self.unpooled, self._writer):
            event.listen(each, "connect", self._make_durable)
        # SQLite has one writer at a time, and would make the others sleep and try again.
        self.turn: AbstractContextManager[object] = (
            nullcontext() if self.is_shared else threading.Lock()
        )
        self._writing = ThreadPoolExecutor(THREADS if self.is_shared else 1, "ledger-write")
        self._reading = ThreadPoolExecutor(THREADS, "ledger-read")

    def prepare(self, *steps: Callable[[Connection], object]) -> None:
        """Make the tables if they are missing, and take these steps, one replica at a time."""
        try:
            with self.unpooled.begin() as connection:
                if self.is_shared:
                    postgres.lock_schema(connection)
                elif schema.belongs_to_another_program(connection):
                    raise CannotRun(
                        f"{self.name} is not a ledger. Give --ledger a file of its own."
                    )
                for step in (schema.prepare, *steps):
                    step(connection)
        except (exc.DBAPIError, OSError) as error:
            raise CannotRun(f"Can't use the ledger {self.name}: {cause_of(error)}") from None

    async def read(
        self,
        work: Callable[Concatenate[Connection, _Arguments], _Result],
        *arguments: _Arguments.args,
        **named: _Arguments.kwargs,
    ) -> _Result:
        def statements() -> _Result:
            with self.failures(), self._reader.connect() as connection:
                return work(connection, *arguments, **named)

        return await self._run(self._reading, statements)

    async def write(
        self,
        work: Callable[Concatenate[Connection, _Arguments], _Result],
        *arguments: _Arguments.args,
        **named: _Arguments.kwargs,
    ) -> _Result:
        def transaction() -> _Result:
            with self.failures(), self.turn, self._writer.begin() as connection:
                return work(connection, *arguments, **named)

        return await self._run(self._writing, transaction)

    async def write_once(
        self,
        work: Callable[Concatenate[Connection, _Arguments], _Result],
        *arguments: _Arguments.args,
        **named: _Arguments.kwargs,
    ) -> _Result:
        """This is only for work that locks no rows, and makes its change in one statement."""

        def statements() -> _Result:
            with self.failures(), self.turn, self._lone_writer.connect() as connection:
                return work(connection, *arguments, **named)

        return await self._run(self._writing, statements)

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, OSError) as error:
            raise Unavailable(f"{self.name}: {cause_of(error)}") from None

    def close(self) -> None:
        for threads in (self._writing, self._reading):
            threads.shutdown(wait=False, cancel_futures=True)
        self._reader.dispose()
        self._writer.dispose()

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[], _Result]) -> _Result:
        try:
            async with asyncio.timeout(CALL_SECONDS_MAX):
                return await asyncio.wrap_future(threads.submit(work))
        except TimeoutError:
            raise Unavailable(f"{self.name}: no answer for {CALL_SECONDS_MAX} seconds") from None

    def _make_durable(self, connection: Any, _: object) -> None:
        for setting in _POSTGRES_SETTINGS if self.is_shared else _SQLITE_SETTINGS:
            connection.execute(setting)
