"""PostgreSQL: its time limits, and how replicas share the partitions and announce new events.

A lost lock or notification does no harm: a write checks each table's head, and streams also poll.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from math import ceil
from typing import Any
from zlib import crc32

import psycopg
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, func, select, text

from blackjack.common.errors import CannotRun

SILENCE_SECONDS_MAX = 10  # Then the server ends a projector's session, and so frees its locks.
GRACE_SECONDS = 2  # For the server's own error about a slow statement to arrive.
UPGRADE_SECONDS_MAX = 3600  # Replicas that start wait for the one that upgrades the tables.

_WRITER: dict[str, Any] = {"paramstyle": "format"}
_READERS: dict[str, Any] = {
    "pool_pre_ping": True,
    "isolation_level": "REPEATABLE READ",
    "execution_options": {"postgresql_readonly": True},
}

_SCHEMA_LOCK = "blackjack_api"
_TAGS_MAX = 700  # In one notification, which holds 8,000 bytes.
_MEMBER = 2**31 - 1  # Every projector shares this lock. Any other lock is a partition's number.
_HELD = """SELECT objid::int, pid = pg_backend_pid() FROM pg_locks
    WHERE locktype = 'advisory' AND classid = {} AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


class _LimitedConnection(psycopg.Connection[Any]):
    """A connection that gives up waiting for an answer by itself.

    A frozen server enforces no time limit, and its kernel still answers TCP's keepalives.
    """

    seconds_max: float

    def wait(self, gen: Any, *arguments: Any, timeout: float | None = None, **more: Any) -> Any:
        if timeout is not None:  # The caller has its own limit, and expects to reach it.
            return super().wait(gen, *arguments, **more | {"timeout": timeout})
        began = time.monotonic()
        try:
            return super().wait(gen, *arguments, **more | {"timeout": self.seconds_max})
        except psycopg.OperationalError:
            if time.monotonic() - began < self.seconds_max:
                raise
            self.close()  # The answer may still come, and would be taken for the next one's.
            raise psycopg.OperationalError(f"no answer for {self.seconds_max} seconds") from None


def engine(url: URL, wait_seconds: int, *, writes: bool, **pool: Any) -> Engine:
    made = create_engine(url, hide_parameters=True, **pool, **(_WRITER if writes else _READERS))

    @event.listens_for(made, "do_connect")
    def connect(_: object, __: object, arguments: list[Any], options: dict[str, Any]) -> Any:
        ours: dict[str, Any] = {
            "client_encoding": "utf8",  # A SQL_ASCII database would give its text as bytes.
            "connect_timeout": wait_seconds,
            # These let the connection that only listens notice a server that has vanished.
            "tcp_user_timeout": 2000 * wait_seconds,
            "keepalives_idle": wait_seconds,
            "keepalives_interval": 1,
        }
        connection = _LimitedConnection.connect(*arguments, **options | ours)
        connection.seconds_max = wait_seconds + GRACE_SECONDS
        connection.execute(f"SET statement_timeout = '{wait_seconds:d}s'")
        connection.commit()
        return connection

    return made


def lock_schema(connection: Connection) -> None:
    """Lock until the transaction ends, so that only one replica makes or upgrades the tables."""
    deadline = time.monotonic() + UPGRADE_SECONDS_MAX
    while not connection.scalar(select(func.pg_try_advisory_xact_lock(tag_of(_SCHEMA_LOCK)))):
        if time.monotonic() > deadline:
            raise CannotRun("Another replica has been upgrading the database for an hour.")
        time.sleep(0.1)


def limit_silence(connection: Connection, setting: str) -> None:
    connection.execute(select(func.set_config(setting, f"{SILENCE_SECONDS_MAX}s", False)))


def claim_partitions(connection: Connection, partitions: int, heads: Table) -> set[int]:
    """Lock or unlock partitions until this session has its share. Locks end with their session."""
    ours = f"'{heads.name}'::regclass::oid::int"  # This keeps each store's locks apart.

    def call(function: str, number: int) -> object:
        return connection.scalar(text(f"SELECT {function}({ours}, {number:d})"))

    held = [(number, is_mine) for number, is_mine in connection.execute(text(_HELD.format(ours)))]
    if (_MEMBER, True) not in held:
        limit_silence(connection, "idle_session_timeout")
        call("pg_advisory_lock_shared", _MEMBER)
        held.append((_MEMBER, True))
    share = ceil(partitions / sum(number == _MEMBER for number, _ in held))
    mine = sorted(number for number, is_mine in held if is_mine and number != _MEMBER)
    while len(mine) > share or (mine and mine[-1] >= partitions):
        call("pg_advisory_unlock", mine.pop())
    for number in sorted(set(range(partitions)) - {number for number, _ in held}):
        if len(mine) < share and call("pg_try_advisory_lock", number):
            mine.append(number)
    return set(mine)


def tag_of(table: str) -> int:
    """The number that names a table in a notification. A collision only costs a needless read."""
    return crc32(table.encode())


def announce(connection: Connection, channel: str, names: Iterable[str]) -> None:
    """Tell every replica, when the transaction commits, that there is news of these names."""
    tags = [str(tag_of(name)) for name in names]
    for at in range(0, len(tags), _TAGS_MAX):
        connection.execute(select(func.pg_notify(channel, " ".join(tags[at : at + _TAGS_MAX]))))


def listen(
    writer: Engine, channel: str, notify: Callable[[Collection[int]], None], stop: threading.Event
) -> None:
    """Call `notify` with the tags that any replica announces, until `stop` is set."""
    while not stop.is_set():
        # An outage is not logged here, since the projector logs it.
        with suppress(exc.DBAPIError, psycopg.Error), writer.connect() as ours:
            ours.execution_options(isolation_level="AUTOCOMMIT")
            ours.exec_driver_sql(f"LISTEN {channel}")
            driver: Any = ours.connection.driver_connection
            try:
                while not stop.is_set():
                    for notice in driver.notifies(timeout=0.5):
                        notify([int(tag) for tag in notice.payload.split() if tag.isdecimal()])
            finally:
                ours.invalidate()  # It may be broken, and SQLAlchemy would try to roll it back.
        stop.wait(1)
