"""PostgreSQL: its time limits, and how replicas share the partitions and announce new events.

A lost lock or notification does no harm: a write checks each table's head, and streams also poll.
"""

import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from math import ceil
from typing import Any
from zlib import crc32

import psycopg
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    bindparam,
    create_engine,
    event,
    exc,
    func,
    select,
    text,
)

from blackjack.api.engines import autocommitting, begin_with, ping_after_idling
from blackjack.api.statements import Statement
from blackjack.common.errors import CannotRun

SILENCE_SECONDS_MAX = 10  # Then the server ends a projector's session, and so frees its locks.
GRACE_SECONDS = 2  # For the server's own error about a slow statement to arrive.
UPGRADE_SECONDS_MAX = 3600  # Replicas that start wait for the one that upgrades the tables.

_READER_SETTINGS = (
    "SET default_transaction_isolation = 'repeatable read'",
    "SET default_transaction_read_only = on",
)

_SCHEMA_LOCK = "blackjack_api"
_TAGS_MAX = 700  # In one notification, which holds 8,000 bytes.
_NOTIFY = Statement(select(func.pg_notify(bindparam("channel"), bindparam("payload"))))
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
    made = create_engine(url, hide_parameters=True, paramstyle="format", **pool)
    begin_with(made, "BEGIN")
    ping_after_idling(made)

    @event.listens_for(made, "do_connect")
    def connect(_: object, __: object, arguments: list[Any], options: dict[str, Any]) -> Any:
        ours: dict[str, Any] = {
            "autocommit": True,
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
        for setting in () if writes else _READER_SETTINGS:
            connection.execute(setting)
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


def new_sender() -> str:
    """A name for one replica's notifications. It is no number, so nobody takes it for a tag."""
    return f"from-{secrets.token_hex(8)}"


def announce(connection: Connection, channel: str, sender: str, names: Iterable[str]) -> None:
    """Tell the other replicas, when the transaction commits, that there is news of these names."""
    tags = [str(tag_of(name)) for name in names]
    for at in range(0, len(tags), _TAGS_MAX):
        payload = " ".join([sender, *tags[at : at + _TAGS_MAX]])
        _NOTIFY.rows(connection, channel=channel, payload=payload)


def listen(
    writer: Engine,
    channel: str,
    own_sender: str,
    notify: Callable[[Collection[int]], None],
    stop: threading.Event,
) -> None:
    """Call `notify` with the tags that the other replicas announce, until `stop` is set."""
    while not stop.is_set():
        # An outage is not logged here, since the projector logs it.
        with suppress(exc.DBAPIError, psycopg.Error), autocommitting(writer).connect() as ours:
            ours.exec_driver_sql(f"LISTEN {channel}")
            driver: Any = ours.connection.driver_connection
            try:
                while not stop.is_set():
                    for notice in driver.notifies(timeout=0.5):
                        if own_sender not in (words := notice.payload.split()):
                            notify([int(word) for word in words if word.isdecimal()])
            finally:
                ours.invalidate()  # It may be broken, and SQLAlchemy would try to roll it back.
        stop.wait(1)
