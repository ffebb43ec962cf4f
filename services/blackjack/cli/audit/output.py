"""Writing a result to a file, whole or not at all, and never over the record."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from blackjack.cli.audit.source import Record
from blackjack.errors import CannotRun


@contextmanager
def output_to(target: str, record: Record) -> Iterator[TextIO]:
    """UTF-8 text to the file `target`, or for '-' to standard output."""
    path = Path(target)
    if target == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        record.progress.enabled &= not sys.stdout.isatty()
        yield sys.stdout
    elif record.is_at(path):
        raise CannotRun(f"{target} is the record itself. Name another file to write.")
    elif path.exists() and not path.is_file():  # A device or a pipe, which must not be replaced.
        with path.open("w", encoding="utf-8", newline="") as out:
            yield out
    else:
        with _replacing(path.resolve()) as out:
            yield out


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        out = draft.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise CannotRun(f"Can't write {path}: {error.strerror}.") from None
    try:
        with out:
            yield out
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
