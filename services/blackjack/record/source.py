"""Where a record comes from: files, standard input, an archive, or the events topic."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING, Self

from blackjack.common.errors import CannotRun
from blackjack.common.storage import is_one_file, shown
from blackjack.record.files import CHUNK_BYTES, files_in, read_file
from blackjack.record.lines import Batches, NumberedLine
from blackjack.record.progress import IDLE_SECONDS, Progress

if TYPE_CHECKING:
    from blackjack.record.archive.reader import Archive
    from blackjack.record.extract import Selection
    from blackjack_contracts.connection import Connection

REFRESH_SECONDS = 2  # How often a followed archive's manifest is fetched.


class EventSource:
    """A record to read once: the named `files` in turn, or the topic if none is named.

    An `archive` is read before either, and the events that it has are then skipped.
    """

    def __init__(
        self,
        files: str | Sequence[str] | None,
        connection: "Connection",
        progress: Progress | None = None,
        archive: str | None = None,
        chunk_bytes: int = CHUNK_BYTES,
    ) -> None:
        self._names = [files] if isinstance(files, str) else list(files or ())
        self._connection, self._archive, self._chunk_bytes = connection, archive, chunk_bytes
        self._stack = ExitStack()
        self.progress = progress or Progress()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        self.progress.hide()

    @property
    def name(self) -> str:
        names = ["standard input" if name == "-" else shown(name) for name in self._names]
        own = ", ".join(names) or f"the topic {self._connection.topics.events}"
        return f"{shown(self._archive)} and {own}" if self._archive else own

    @cached_property
    def whole_archive(self) -> "Archive | None":
        """The archive, if the record is just one archive. Each process can then read its share."""
        return None if self._archive or len(self._names) != 1 else _archive_at(self._names[0])

    def lines(self, selection: "Selection | None" = None) -> Iterator[NumberedLine]:
        """The record's lines. An archive leaves out what an extract of `selection` won't need."""
        if selection and self.whole_archive:
            from blackjack.record.archive.selecting import lines_for

            yield from lines_for(self.whole_archive, selection)
            return
        for batch in self.batches():
            yield from batch

    def batches(self, *, follow: bool = False) -> Batches:
        """The lines as they come, numbered on from file to file.

        With `follow` it waits for more from the last source, and gives empty batches while it
        waits.
        """
        before = last = 0
        for part in self._parts(follow):
            for batch in self._stack.enter_context(closing(part)):
                last = before + batch[-1][0] if batch else last
                yield [(before + number, line) for number, line in batch] if before else batch
            before = last
        self.progress.hide()

    def _parts(self, follow: bool) -> Iterator[Batches]:
        if not self._archive:
            yield from self._own_parts(follow, None)
            return
        from blackjack.record.archive.reader import Archive, Overlap  # Slow to import.

        archive = Archive(self._archive)
        yield self._read_archive(archive, follow=False)
        yield from map(Overlap(archive).removed_from, self._own_parts(follow, archive))

    def _own_parts(self, follow: bool, archive: "Archive | None") -> Iterator[Batches]:
        if not self._names:
            from blackjack.record.topic import read_topic  # Slow to import.

            after = archive.bookmarks if archive else None
            yield read_topic(self._connection, self.progress, follow=follow, after=after)
        for number, name in enumerate(self._names, 1):
            follows = follow and number == len(self._names)
            if found := _archive_at(name):
                yield self._read_archive(found, follows)
                continue
            for file in (files := files_in(name)):
                is_followed = follows and file == files[-1]
                yield read_file(file, self.progress, self._chunk_bytes, follow=is_followed)

    def _read_archive(self, archive: "Archive", follow: bool) -> Batches:
        done = 0
        while True:
            for batch in archive.batches(after=done):
                yield batch
                self.progress.show(batch[-1][0], archive.manifest.events)
            if not follow:
                return
            done = archive.manifest.segment_count
            for _ in range(int(REFRESH_SECONDS / IDLE_SECONDS)):
                yield []
                time.sleep(IDLE_SECONDS)
            archive.refresh()
            if archive.manifest.segment_count < done:
                raise CannotRun(f"{self.name} was cut short while it was followed.")


def _archive_at(name: str) -> "Archive | None":
    if is_one_file(name):
        return None
    from blackjack.record.archive.reader import Archive, is_archive  # Slow to import.

    return Archive(name) if is_archive(name) else None
