"""What SQLite's and PostgreSQL's engines share, so that a lone statement takes one round trip.

Both drivers are in autocommit mode, and a transaction is begun here. A statement is atomic by
itself, so work that needs no more leaves out BEGIN and COMMIT, which would triple its cost.
"""

import time
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, event, exc

TRUSTED_SECONDS = 0.5  # A pooled connection that has been idle for longer is tested before use.

POOLING: dict[str, Any] = {
    "pool_use_lifo": True,  # The connection that was used last needs no test.
    "pool_reset_on_return": None,  # Closing a `Connection` has already ended its transaction.
}

_Target = TypeVar("_Target", Engine, Connection)


def begin_with(engine: Engine, statement: str) -> None:
    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if not connection.get_execution_options().get("autocommits"):
            connection.exec_driver_sql(statement)


def autocommitting(target: _Target, is_on: bool = True) -> _Target:
    """Make each statement its own transaction. An engine is copied, and shares its pool."""
    return target.execution_options(autocommits=is_on)


def ping_after_idling(engine: Engine) -> None:
    """SQLAlchemy's `pool_pre_ping` would spend a round trip on every use of a busy connection."""

    @event.listens_for(engine, "checkin")
    def note_the_time(_: object, record: Any) -> None:
        record.info["used"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def ping(connection: Any, record: Any, _: object) -> None:
        now = time.monotonic()
        if now - record.info.get("used", now) > TRUSTED_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise exc.InvalidatePoolError from error  # The pool then connects anew.
