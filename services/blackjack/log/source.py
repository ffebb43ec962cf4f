"""Where a record comes from: a file, standard input, or the events topic."""

import io
import os
import select
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from blackjack.common.errors import CannotRun
from blackjack.log.lines import Batches, LineSplitter, NumberedLine
from blackjack.log.progress import IDLE_SECONDS, Progress

if TYPE_CHECKING:
    from blackjack_contracts.connection import Connection

CHUNK_BYTES = 262_144


class EventSource:
    """A record to read once."""

    def __init__(
        self, file: str | None, connection: "Connection", progress: Progress | None = None
    ) -> None:
        self._file, self._connection = file, connection
        self._stack = ExitStack()
        self.progress = progress or Progress()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self.progress.hide()

    @property
    def name(self) -> str:
        if self._file is None:
            return f"the topic {self._connection.topics.events}"
        return "standard input" if self._file == "-" else self._file

    def is_at(self, path: Path) -> bool:
        """Whether writing to `path` would overwrite the record."""
        if self._file is None or not path.is_file():
            return False
        read = os.fstat(0) if self._file == "-" else Path(self._file).stat()
        return os.path.samestat(read, path.stat())

    def lines(self) -> Iterator[NumberedLine]:
        for batch in self.batches():
            yield from batch

    def batches(self, *, follow: bool = False) -> Iterator[list[NumberedLine]]:
        """Lines as they come. With `follow` it waits for more, and gives none while it waits."""
        if self._file is None:
            from blackjack.log.topic import read_topic  # Slow to import.

            batches = read_topic(self._connection, self.progress, follow=follow)
        else:
            batches = self._read(self._open(self._file), follow)
        yield from self._stack.enter_context(closing(batches))
        self.progress.hide()

    def _open(self, file: str) -> io.BufferedReader:
        if file == "-":
            return cast("io.BufferedReader", sys.stdin.buffer)
        try:
            return self._stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise CannotRun(f"Can't read the record {file}: {error.strerror}.") from None

    def _read(self, stream: io.BufferedReader, follow: bool) -> Batches:
        status = os.fstat(stream.fileno())
        is_file = stat.S_ISREG(status.st_mode)
        splitter, done = LineSplitter(), 0
        while True:
            if follow and not select.select([stream], [], [], IDLE_SECONDS)[0]:
                yield []
            elif chunk := stream.read1(CHUNK_BYTES):
                done += len(chunk)
                yield splitter.feed(chunk)
                self.progress.show(done, status.st_size if is_file else None)
            elif follow and is_file:
                if os.fstat(stream.fileno()).st_size < done:
                    raise CannotRun(f"{self.name} was cut short while it was followed.")
                yield []
                time.sleep(IDLE_SECONDS)
            else:
                yield splitter.feed(b"")
                return
