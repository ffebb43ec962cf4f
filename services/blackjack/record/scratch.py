"""Scratch storage on the disk, so that a reader's memory stays bounded however long the record."""

import sqlite3
import weakref
from collections.abc import Iterator
from typing import Any

from blackjack.common.errors import CannotRun


class Scratch:
    """One SQLite table, in a file without a name. It is in memory while it is under 2 MB."""

    def __init__(self, table: str) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self.run(f"CREATE TABLE {table} WITHOUT ROWID")

    def run(self, statement: str, *values: object) -> Any:
        """Run the statement, and return its first row if it has one."""
        try:
            return self._database.execute(statement, values).fetchone()
        except sqlite3.OperationalError as error:
            raise no_room(error) from None

    def rows(self, statement: str, *values: object) -> Iterator[Any]:
        try:
            yield from self._database.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise no_room(error) from None


def no_room(error: Exception) -> CannotRun:
    return CannotRun(f"Can't write a temporary file ({error}). Set TMPDIR to a folder with room.")
