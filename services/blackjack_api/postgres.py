"""How processes on one PostgreSQL share the partitions, and tell each other of new events.

Neither bears on correctness: a write checks each table's head, and streams also poll.
"""

import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from math import ceil
from typing import Any
from zlib import crc32

from sqlalchemy import Connection, Engine, exc, func, select, text

from blackjack_api import schema

SILENCE_SECONDS_MAX = 10  # Then the server ends a projector's session, and so frees its locks.

_CHANNEL = "blackjack_api"
_TAGS_MAX = 700  # In one notification, which holds 8,000 bytes.
_MEMBER = 2**31 - 1  # The lock that every projector shares. Any other is a partition's.
_OURS = f"'{schema.tables.name}'::regclass::oid::int"  # Apart from any other schema's locks.
_HELD = text(
    f"""SELECT objid::int, pid = pg_backend_pid() FROM pg_locks
    WHERE locktype = 'advisory' AND classid = {_OURS} AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
)


def lock_schema(connection: Connection) -> None:
    """Until the transaction ends, so that replicas that start together make the tables once."""
    connection.execute(select(func.pg_advisory_xact_lock(tag_of(_CHANNEL))))


def limit_silence(connection: Connection, setting: str) -> None:
    connection.execute(select(func.set_config(setting, f"{SILENCE_SECONDS_MAX}s", False)))


def claim_partitions(connection: Connection, partitions: int) -> set[int]:
    """Take or give up partitions until this session has its share. They end with the session."""

    def call(function: str, number: int) -> object:
        return connection.scalar(text(f"SELECT {function}({_OURS}, {number:d})"))

    held = [(number, is_mine) for number, is_mine in connection.execute(_HELD)]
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
    """Stands for a table in a notification. Two that share one only cost a needless look."""
    return crc32(table.encode())


def announce(connection: Connection, tables: Iterable[str]) -> None:
    """Listeners hear of it when the transaction commits."""
    tags = [str(tag_of(table)) for table in tables]
    for at in range(0, len(tags), _TAGS_MAX):
        connection.execute(select(func.pg_notify(_CHANNEL, " ".join(tags[at : at + _TAGS_MAX]))))


def listen(engine: Engine, tell: Callable[[Collection[int]], None], stop: threading.Event) -> None:
    """Pass on the tags that any process announces, until `stop`."""
    while not stop.is_set():
        # The projector logs an outage.
        with suppress(exc.DBAPIError, engine.dialect.loaded_dbapi.Error), engine.connect() as ours:
            ours.execution_options(isolation_level="AUTOCOMMIT")
            ours.exec_driver_sql(f"LISTEN {_CHANNEL}")
            driver: Any = ours.connection.driver_connection
            try:
                while not stop.is_set():
                    for notice in driver.notifies(timeout=0.5):
                        tell([int(tag) for tag in notice.payload.split() if tag.isdecimal()])
            finally:
                ours.invalidate()  # It may be broken, and SQLAlchemy would try to roll it back.
        stop.wait(1)
