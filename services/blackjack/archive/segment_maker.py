"""The archive's worker. It gathers commands into segments, and compresses and checks each one."""

import math
import time
from collections.abc import Collection, Mapping
from itertools import chain
from typing import NamedTuple, Protocol

import cramjam

from blackjack.archive.entries import Change, Pending, as_pending, changes_in
from blackjack.common.errors import CannotRun
from blackjack.record.archive import segment
from blackjack.record.continuity import Bookmark, Continuity, TableHead
from blackjack.record.follower.committer import Worker
from blackjack.record.follower.projection import EventBatch
from blackjack.record.gate import typed
from blackjack.record.stored import parse_line

ZSTD_LEVEL = 9
DAY_MS = 86_400_000
HEADS_KEPT_MAX = 50_000  # About 12 MB, and more than a segment has tables.


class NewSegment(NamedTuple):
    """A segment that has no number yet."""

    data: bytes  # Compressed.
    events: int
    earliest: int
    latest: int
    changes: list[Change]


class _Writer(Protocol):
    """What a worker asks of its committer."""

    def stored_heads(self, tables: Collection[str]) -> dict[str, TableHead]: ...
    def hashes_at(self, seqs: Mapping[str, int]) -> Mapping[str, str]: ...
    def append(self, segment: NewSegment | None, bookmarks: dict[int, Bookmark]) -> bool: ...


class SegmentMaker(Worker):
    reads_events = False  # So the archive keeps a later release's events too.
    batch_lines_max = 200  # A batch costs it nothing, and so few events stay in the CPU's cache.

    def __init__(self, segment_bytes: int, flush_seconds: float | None, writer: _Writer) -> None:
        self._segment_bytes, self._writer = segment_bytes, writer
        self._flush_seconds, self._flushed = flush_seconds, -math.inf
        self._pending: list[Pending] = []
        self._pending_bytes = 0
        self._heads: dict[str, TableHead] = {}  # Of the pending tables, and of other recent ones.
        self._bookmarks: dict[int, Bookmark] = {}  # Those that the writer has not been given.

    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        if len(self._heads) > HEADS_KEPT_MAX:
            self._heads = {each.table: self._heads[each.table] for each in self._pending}
        heads = self._heads
        if missing := [table for table in tables if table not in heads]:
            heads |= self._writer.stored_heads(missing)
        return {table: heads[table] for table in tables if table in heads}

    def hashes_at(self, seqs: Mapping[str, int]) -> Mapping[str, str]:
        return self._writer.hashes_at(seqs)

    def take(self, batch: EventBatch) -> None:
        self._pending += (commands := list(map(as_pending, batch.commands)))
        self._pending_bytes += sum(each.size for each in commands)
        self._heads |= batch.heads
        self._bookmarks = with_moved(self._bookmarks, batch.bookmarks)
        while self._pending_bytes > self._segment_bytes:
            self._flush()

    def tick(self) -> None:
        seconds = self._flush_seconds
        if seconds is not None and time.monotonic() - self._flushed >= seconds:
            self.finish()

    def finish(self) -> None:
        while self._pending or self._bookmarks:
            self._flush()

    def _flush(self) -> None:
        # After a fork, or any other error here, nothing is left for `finish` to write.
        pending, bookmarks, heads = self._pending, self._bookmarks, self._heads
        self._pending, self._pending_bytes, self._bookmarks, self._heads = [], 0, {}, {}
        commands = _first_segment(pending, self._segment_bytes)
        is_all = len(commands) == len(pending)  # A bookmark vouches for all that is before it.
        if self._writer.append(
            _made_of(commands) if commands else None, bookmarks if is_all else {}
        ):
            pending, bookmarks = pending[len(commands) :], {} if is_all else bookmarks
            self._flushed = time.monotonic()
        else:
            pending = self._not_yet_stored(pending)
            heads = {each.table: heads[each.table] for each in pending}
        self._pending, self._bookmarks, self._heads = pending, bookmarks, heads
        self._pending_bytes = sum(each.size for each in pending)

    def _not_yet_stored(self, pending: list[Pending]) -> list[Pending]:
        """Drop the events that another writer has stored, or raise Fork if its events differ."""
        stored = Continuity(self._writer.stored_heads({each.table for each in pending}))
        parsed = ([(typed(parse_line(line)), line) for line in each.lines] for each in pending)
        new = [as_pending(events) for events in map(stored.new_among, parsed) if events]
        stored.prove(self.hashes_at)
        return new


def compressed(content: bytes | bytearray) -> bytes:
    return bytes(cramjam.zstd.compress(content, ZSTD_LEVEL))


def with_moved(bookmarks: dict[int, Bookmark], moved: dict[int, Bookmark]) -> dict[int, Bookmark]:
    """Merge in the moved bookmarks. Those from a topic with another partition count are dropped."""
    counts = {bookmark.partitions for bookmark in moved.values()}
    return {
        n: bookmark for n, bookmark in bookmarks.items() if counts <= {bookmark.partitions}
    } | moved


def _made_of(commands: list[Pending]) -> NewSegment:
    lines = list(chain.from_iterable(each.lines for each in commands))
    data = compressed(segment.pack(each[:2] for each in commands))
    if not segment.holds(bytes(cramjam.zstd.decompress(data)), lines):
        raise CannotRun(
            "A new segment did not decompress to the events that it was made of, so it was not "
            "stored. This machine's memory, or its copy of blackjack, may be damaged."
        )
    earliest, latest = min(each.time for each in commands), max(each.last_time for each in commands)
    return NewSegment(data, len(lines), earliest, latest, changes_in(commands))


def _first_segment(pending: list[Pending], size_max: int) -> list[Pending]:
    """The commands that fill the next segment. A new UTC day ends it too, for day exports' sake."""
    size, day = 0, pending[0].time // DAY_MS if pending else 0
    for count, command in enumerate(pending):
        if size >= size_max or command.time // DAY_MS > day:
            return pending[:count]
        size += command.size
    return pending
