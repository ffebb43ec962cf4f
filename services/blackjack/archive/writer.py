"""The archive's committer. A segment counts once the manifest names it, and that comes last:

1. A worker compresses the segment, and checks that it gives back every event.
2. The writer numbers it, and puts it and its index under names that no other content has.
3. It reads both back, and compares their hashes.
4. It replaces the manifest, unless another writer has. If so, the worker drops what that one has
   stored, and makes the segment again.

A crash leaves at most files that nothing names. While a bucket fails, the step that needs it waits,
so the workers keep the events that they hold and take no more.
"""

import math
import time
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from hashlib import sha256

import structlog

from blackjack.archive.entries import Entries
from blackjack.archive.original import Original
from blackjack.archive.segment_maker import NewSegment, SegmentMaker, compressed, with_moved
from blackjack.archive.store import open_store
from blackjack.common.errors import CannotRun
from blackjack.common.storage import shown
from blackjack.record.archive.manifest import Manifest, Part, pack_index
from blackjack.record.archive.reader import PARTS, Archive, Kind, file_name
from blackjack.record.continuity import Bookmark, TableHead
from blackjack.record.follower.committer import Committer

SEGMENT_BYTES = 8_388_608  # Before compression. Making one takes about five times that memory.
VOLUME_SEGMENTS = 256  # The most indexes that anyone reads to learn every table's head.
COPY_SECONDS = 2  # How often a copy that follows its original looks for new bookmarks.

log = structlog.get_logger()


class ArchiveWriter(Committer):
    def __init__(
        self, url: str, flush_seconds: float | None = None, copy_of: Archive | None = None
    ) -> None:
        """A writer with `flush_seconds` follows its record, and no event waits longer than that.

        `copy_of` is the archive that the events will come from, if they come from one.
        """
        super().__init__(partial(SegmentMaker, SEGMENT_BYTES, flush_seconds))
        self._follows = flush_seconds is not None
        self._store = open_store(url, waits_for_ever=self._follows)
        self.archive, self.is_new = Archive(url, self._store.location), self._store.is_new
        self.added = 0
        self._entries = Entries(self.archive.each_entry())
        self._original = Original(copy_of, self.archive) if copy_of else None
        self._compared = -math.inf
        self._theirs: dict[int, Bookmark] = {}  # Those that another writer has just moved.
        self._failure: Exception | None = None  # Why it no longer knows what the archive holds.

    def why_not_ready(self) -> str | None:
        return self._store.location.trouble

    def known_seqs(self) -> Iterator[tuple[str, int]]:
        self._renew_worker()
        return ((table, entry.seq) for table, entry in self._entries.items())

    def bookmarks(self) -> Mapping[int, Bookmark]:
        self._renew_worker()
        return self.archive.bookmarks

    def hashes_at(self, seqs: Mapping[str, int]) -> Mapping[str, str]:
        return self.archive.hashes_at(seqs)

    def tick(self) -> None:
        super().tick()
        if self._follows and time.monotonic() - self._compared >= COPY_SECONDS:
            self._copy_bookmarks()

    def finish(self) -> None:
        super().finish()
        self._copy_bookmarks()

    def stored_heads(self, tables: Collection[str]) -> dict[str, TableHead]:
        return self._entries.heads(tables)

    def append(self, segment: NewSegment | None, bookmarks: dict[int, Bookmark]) -> bool:
        """Store a worker's segment and bookmarks, or return False if another writer was first."""
        if self._failure:
            raise self._failure
        before = manifest = self.archive.manifest
        entries = self._entries.after(segment.changes if segment else [], before.segment_count + 1)
        if entries is None:
            return False
        if segment:
            manifest = self._with_segment(manifest, segment, entries)
        later = {
            number: ours
            for number, ours in bookmarks.items()
            if number not in self._theirs or self._theirs[number].offset < ours.offset
        }
        manifest = manifest.model_copy(update={"bookmarks": with_moved(before.bookmarks, later)})
        if segment or manifest.bookmarks != before.bookmarks:
            stored = manifest.as_bytes()
            if not self._store.swap_manifest(self.archive.manifest_bytes, stored):
                self._yield_to_the_other_writer()
                return False
            self.archive.manifest, self.archive.manifest_bytes = manifest, stored
        self._entries.merge(entries)
        self._theirs = {n: theirs for n, theirs in self._theirs.items() if n not in bookmarks}
        if segment:
            self.added += segment.events
            log.info("segment_written", segment=manifest.segment_count, events=segment.events)
        return True

    def _copy_bookmarks(self) -> None:
        if self._original and not self._failure:
            while not self.append(None, self._original.bookmarks(self._entries)):
                pass
            self._compared = time.monotonic()

    def _with_segment(self, manifest: Manifest, new: NewSegment, entries: Entries) -> Manifest:
        number = manifest.segment_count + 1
        part = Part(
            number=number,
            before=manifest.events,
            events=new.events,
            earliest=new.earliest,
            latest=new.latest,
            data=self._put("segments", number, new.data),
            index=self._put("indexes", number, compressed(pack_index(entries.items()))),
        )
        segments = (*manifest.segments, part)
        if len(segments) < VOLUME_SEGMENTS:
            return manifest.model_copy(update={"segments": segments})
        every_table = self._entries.items_with(entries)
        volume = Part(
            number=number,
            before=segments[0].before,
            events=sum(each.events for each in segments),
            earliest=min(each.earliest for each in segments),
            latest=max(each.latest for each in segments),
            data=self._put("volumes", number, compressed(PARTS.dump_json(segments))),
            index=self._put("indexes", number, compressed(pack_index(every_table))),
        )
        return manifest.model_copy(update={"volumes": (*manifest.volumes, volume), "segments": ()})

    def _put(self, kind: Kind, number: int, data: bytes) -> str:
        digest = sha256(data).hexdigest()
        self._store.put(file_name(kind, number, digest), data)
        self.archive.fetch(kind, number, digest)
        return digest

    def _yield_to_the_other_writer(self) -> None:
        """Learn what the other writer has stored. If that fails, no worker may append again."""
        before, self._entries = self.archive.manifest, Entries()
        try:
            self.archive.refresh()
            if self.archive.manifest.events < before.events:
                raise CannotRun(
                    f"The manifest of {shown(self.archive.url)} was replaced by an older one. "
                    "Put the latest one back, or run this again to add the events that it lacks."
                )
            self._entries.update(self.archive.each_entry())
        except Exception as error:
            self._failure = error
            raise
        self._theirs |= dict(self.archive.bookmarks.items() - before.bookmarks.items())
