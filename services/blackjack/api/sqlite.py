"""SQLite: its files are closed to other users, and its write-ahead log (WAL) is bounded."""

import sqlite3
import stat
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from blackjack.api.engines import begin_with
from blackjack.common.durable import create_private

WAL_BYTES_MAX = 33_554_432  # A larger WAL is emptied. A lower limit would repeat more writes.
EMPTYING_SECONDS_MAX = 5  # How long the projector waits for readers that still use the WAL.
TRY_SECONDS = 0.05  # Each try is short, since newer readers may keep taking the lock it needs.

_WRITER_SETTINGS = (
    "journal_mode = WAL",  # Readers and the writer don't wait for each other.
    "synchronous = NORMAL",  # A power cut may lose the last batches, whole. They are read again.
    "cache_size = -8000",  # KB: room for the pages that a large batch changes.
    "wal_autocheckpoint = 0",  # WalLimit does it instead.
)


def engine(url: URL, wait_seconds: int, *, writes: bool, **pool: Any) -> Engine:
    made = create_engine(url, hide_parameters=True, **pool)

    @event.listens_for(made, "do_connect")
    def connect(dialect: Any, _: object, arguments: list[Any], options: dict[str, Any]) -> Any:
        # The driver would begin a transaction only at a write, and so give readers no snapshot.
        options |= {"isolation_level": None, "timeout": wait_seconds}
        if writes:
            _close_to_others(Path(arguments[0]))
        connection = dialect.connect(*arguments, **options)
        for setting in _WRITER_SETTINGS if writes else ():
            connection.execute(f"PRAGMA {setting}")
        return connection

    begin_with(made, "BEGIN IMMEDIATE" if writes else "BEGIN")
    return made


def _close_to_others(path: Path) -> None:
    """SQLite gives a new -wal or -shm file the mode of the database."""
    if not path.exists():  # Closing a descriptor would release the locks that SQLite holds on it.
        create_private(path)
    for suffix in ("", "-wal", "-shm") if path.is_file() else ():
        with suppress(FileNotFoundError, PermissionError):  # Only its owner may change it.
            file = Path(f"{path.resolve()}{suffix}")
            file.chmod(stat.S_IMODE(file.stat().st_mode) & ~stat.S_IRWXO)


class WalLimit:
    """Empties the WAL when it has grown too large.

    SQLite reuses its WAL only at a moment when no reader uses it, and under constant polling
    there is no such moment. So the projector stops writing until the older readers have finished.
    """

    def __init__(self, database: Path) -> None:
        self._database, self._wal = database, Path(f"{database.resolve()}-wal")
        self._limit = WAL_BYTES_MAX

    def enforce(self) -> None:
        """Call this between transactions. It never makes a reader wait."""
        if self._size() <= self._limit:
            return
        deadline = time.monotonic() + EMPTYING_SECONDS_MAX
        # A full disk fails the next batch too, which reports it.
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(self._database, timeout=TRY_SECONDS)) as own,
        ):
            while self._size() and time.monotonic() < deadline:
                own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        # Another program may read for long, as a backup does. That must not hold up every batch.
        self._limit = self._size() + WAL_BYTES_MAX

    def _size(self) -> int:
        return self._wal.stat().st_size if self._wal.exists() else 0
