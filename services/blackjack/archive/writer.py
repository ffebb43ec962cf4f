"""Writing the archive. A segment counts once the manifest names it, and that comes last:

1. Put the segment and its index, under names that no other content has.
2. Read both back, and compare every event.
3. Replace the manifest, unless another writer has. If so, drop what it has stored, and go again.

A crash leaves at most files that nothing names. While a bucket fails, the step that needs it waits,
so the writer keeps the events that it holds and takes no more.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from hashlib import sha256
from itertools import chain

import cramjam
import structlog

from blackjack.archive.entries import Entries, Pending, as_pending
from blackjack.archive.original import Original
from blackjack.archive.store import open_store
from blackjack.common.errors import CannotRun
from blackjack.common.storage import shown
from blackjack.record.archive import segment
from blackjack.record.archive.manifest import Manifest, Part, pack_index
from blackjack.record.archive.reader import PARTS, Archive, Kind, file_name
from blackjack.record.continuity import Bookmark, Continuity, TableHead
from blackjack.record.follower.projection import EventBatch, Projection
from blackjack.record.gate import typed
from blackjack.record.stored import parse_line

SEGMENT_BYTES = 8_388_608  # Before compression. Writing one takes about five times that memory.
VOLUME_SEGMENTS = 256  # The most indexes that anyone reads to learn every table's head.
ZSTD_LEVEL = 9
DAY_MS = 86_400_000
COPY_SECONDS = 2  # How often a copy that follows its original looks for new bookmarks.

log = structlog.get_logger()


class ArchiveWriter(Projection):
    reads_events = False  # So it keeps a later release's events too.
    batch_lines_max = 200  # A batch costs it nothing, and so few events stay in the CPU's cache.

    def __init__(
        self, url: str, flush_seconds: float | None = None, copy_of: Archive | None = None
    ) -> None:
        """A writer with `flush_seconds` follows its record, and no event waits longer than that.

        `copy_of` is the archive that the events will come from, if they come from one.
        """
        self._store = open_store(url, waits_for_ever=flush_seconds is not None)
        self.archive, self.is_new = Archive(url, self._store.location), self._store.is_new
        self.added = 0
        self._entries = Entries(self.archive.each_entry())
        self._original = Original(copy_of, self.archive) if copy_of else None
        self._compared = float("-inf")
        self._flush_seconds, self._flushed = flush_seconds, float("-inf")
        self._pending: list[Pending] = []
        self._pending_bytes = 0
        self._heads: dict[str, TableHead] = {}  # Of the tables with pending events.
        self._bookmarks = dict(self.archive.bookmarks)

    def why_not_ready(self) -> str | None:
        return self._store.location.trouble

    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        heads = self._entries.heads(table for table in tables if table not in self._heads)
        return heads | {table: self._heads[table] for table in tables if table in self._heads}

    def known_seqs(self) -> Iterator[tuple[str, int]]:
        yield from ((table, head.seq) for table, head in self._heads.items())
        yield from ((t, entry.seq) for t, entry in self._entries.items() if t not in self._heads)

    def bookmarks(self) -> Mapping[int, Bookmark]:
        return self._bookmarks

    def hashes_at(self, seqs: Mapping[str, int]) -> Mapping[str, str]:
        return self.archive.hashes_at(seqs)

    def take(self, batch: EventBatch) -> None:
        self._pending += (commands := list(map(as_pending, batch.commands)))
        self._pending_bytes += sum(each.size for each in commands)
        self._heads |= batch.heads
        self._bookmarks = _moved(self._bookmarks, batch.bookmarks)
        while self._pending_bytes > SEGMENT_BYTES:
            self._flush()

    def tick(self) -> None:
        seconds = self._flush_seconds
        if seconds is not None and time.monotonic() - self._flushed >= seconds:
            self._flush_all()
        if seconds is not None and time.monotonic() - self._compared >= COPY_SECONDS:
            self._copy_bookmarks()

    def finish(self) -> None:
        self._flush_all()
        self._copy_bookmarks()
        self._flush_all()

    def _copy_bookmarks(self) -> None:
        if self._original:
            self._bookmarks = _moved(self._bookmarks, self._original.bookmarks(self._entries))
            self._compared = time.monotonic()

    def _flush_all(self) -> None:
        while self._pending or self._bookmarks != self.archive.bookmarks:
            self._flush()

    def _flush(self) -> None:
        commands, manifest = _first_segment(self._pending), self.archive.manifest
        entries = self._entries.after(commands, manifest.segment_count + 1)
        if commands:
            manifest = self._with_segment(manifest, commands, entries)
        if len(commands) == len(self._pending):  # A bookmark vouches for all that is before it.
            manifest = manifest.model_copy(update={"bookmarks": self._bookmarks})
        stored = manifest.as_bytes()
        if not self._store.swap_manifest(self.archive.manifest_bytes, stored):
            self._yield_to_the_other_writer()
            return
        added = manifest.events - self.archive.manifest.events
        self.archive.manifest, self.archive.manifest_bytes = manifest, stored
        self._entries.update(entries.items())
        self._keep(self._pending[len(commands) :])
        self._flushed = time.monotonic()
        self.added += added
        if added:
            log.info("segment_written", segment=manifest.segment_count, events=added)

    def _with_segment(
        self, manifest: Manifest, commands: list[Pending], entries: Entries
    ) -> Manifest:
        number = manifest.segment_count + 1
        lines = list(chain.from_iterable(each.lines for each in commands))
        part = Part(
            number=number,
            before=manifest.events,
            events=len(lines),
            earliest=min(each.time for each in commands),
            latest=max(each.last_time for each in commands),
            data=self._put("segments", number, segment.pack(each[:2] for each in commands)),
            index=self._put("indexes", number, pack_index(entries.items())),
        )
        if not segment.holds(self.archive.read("segments", number, part.data), lines):
            name = file_name("segments", number, part.data)
            raise CannotRun(f"{name} in {shown(self.archive.url)} does not read back as written.")
        segments = (*manifest.segments, part)
        if len(segments) < VOLUME_SEGMENTS:
            return manifest.model_copy(update={"segments": segments})
        volume = Part(
            number=number,
            before=segments[0].before,
            events=sum(each.events for each in segments),
            earliest=min(each.earliest for each in segments),
            latest=max(each.latest for each in segments),
            data=self._put("volumes", number, PARTS.dump_json(segments)),
            index=self._put("indexes", number, pack_index(self._entries.items_with(entries))),
        )
        return manifest.model_copy(update={"volumes": (*manifest.volumes, volume), "segments": ()})

    def _put(self, kind: Kind, number: int, content: bytes | bytearray) -> str:
        data = bytes(cramjam.zstd.compress(content, ZSTD_LEVEL))
        digest = sha256(data).hexdigest()
        self._store.put(file_name(kind, number, digest), data)
        if kind != "segments":  # That is fetched when its events are compared.
            self.archive.fetch(kind, number, digest)
        return digest

    def _yield_to_the_other_writer(self) -> None:
        pending, ours, old = self._pending, self._bookmarks, self.archive.bookmarks
        known = self.archive.manifest.events
        # After a fork, or any other error here, nothing is left for `finish` to write.
        self._pending, self._bookmarks, self._entries = [], old, Entries()
        self.archive.refresh()
        self._bookmarks = self.archive.bookmarks
        if self.archive.manifest.events < known:
            raise CannotRun(
                f"The manifest of {shown(self.archive.url)} was replaced by an older one. "
                "Put the latest one back, or run this again to add the events that it lacks."
            )
        self._entries.update(self.archive.each_entry())
        stored = Continuity(self._entries.heads(self._heads))
        parsed = ([(typed(parse_line(line)), line) for line in each.lines] for each in pending)
        new = [as_pending(events) for events in map(stored.new_among, parsed) if events]
        stored.prove(self.archive.hashes_at)
        self._keep(new)
        for number, bookmark in ours.items():
            theirs = self._bookmarks.get(number)
            if theirs is None or theirs == old.get(number) or theirs.offset < bookmark.offset:
                self._bookmarks = _moved(self._bookmarks, {number: bookmark})

    def _keep(self, pending: list[Pending]) -> None:
        self._pending, self._pending_bytes = pending, sum(each.size for each in pending)
        self._heads = {each.table: self._heads[each.table] for each in pending}


def _first_segment(pending: list[Pending]) -> list[Pending]:
    """The commands that fill the next segment. A new UTC day ends it too, for day exports' sake."""
    size, day = 0, pending[0].time // DAY_MS if pending else 0
    for count, command in enumerate(pending):
        if size >= SEGMENT_BYTES or command.time // DAY_MS > day:
            return pending[:count]
        size += command.size
    return pending


def _moved(bookmarks: dict[int, Bookmark], moved: dict[int, Bookmark]) -> dict[int, Bookmark]:
    """Merge in the moved bookmarks. Those from a topic with another partition count are dropped."""
    counts = {bookmark.partitions for bookmark in moved.values()}
    return {
        n: bookmark for n, bookmark in bookmarks.items() if counts <= {bookmark.partitions}
    } | moved
