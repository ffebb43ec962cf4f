"""Writing a result to a file, whole or not at all, and never over the record."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from blackjack.common.durable import writing_whole
from blackjack.common.errors import CannotRun
from blackjack.log.source import EventSource


@contextmanager
def output_to(target: str, record: EventSource) -> Iterator[TextIO]:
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
        with path.open("w", encoding="utf-8", newline="") as device:
            yield device
    else:
        with ExitStack() as stack:
            try:
                out = stack.enter_context(writing_whole(path))
            except OSError as error:
                raise CannotRun(f"Can't write {path.resolve()}: {error.strerror}.") from None
            yield out
