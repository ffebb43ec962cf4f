"""Passing new events to the open streams, from this process's projector or from the database.

Only what is committed is sent, so every replica sends the same.
"""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from blackjack.api import queries
from blackjack.api.answers import Refused
from blackjack.api.database import Database
from blackjack.api.frames import Frames, Viewpoint
from blackjack.api.metrics import Metrics
from blackjack.api.postgres import listen, tag_of
from blackjack.common.logs import log, log_error
from blackjack.record.follower.projection import Unavailable

CHANNEL = "blackjack_api"  # On it, PostgreSQL tells each replica which tables have new events.
STREAMS_MAX = 10_000  # For one process: the bettors of the largest table.
# Unsent to one reader: some twenty rounds. The server may hold as much again from the last write.
BACKLOG_BYTES_MAX = 131_072
BLOCK_EVENTS = 128  # Read at once for readers who are catching up: about 64 KB.
BLOCKS_MAX = 256  # Kept for other readers: a round of the largest table.
MISSED_READS_MAX = 2  # At once, so that live streams and requests still find threads.
READ_EVENTS_MAX = 5000  # Of one table at once: about 2 MB.
POLL_SECONDS = 1  # In case a notification is lost.
KEEP_ALIVE_SECONDS = 15  # Proxies end a connection that is silent for 30 or 60.


@dataclass(eq=False, slots=True)
class Reader:
    """One stream's reader. It reads from the database until it has caught up. Then it is live,
    and its feed puts each new event in its backlog.
    """

    viewpoint: Viewpoint
    after: int  # It wants the events after this seq.
    is_live: bool = False
    is_stalled: bool = False
    waiting_bytes: int = 0  # The size of a write that is blocked until the reader takes more.
    backlog: bytearray = field(default_factory=bytearray)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    is_over: asyncio.Event = field(default_factory=asyncio.Event)

    def end(self) -> None:
        self.is_stalled |= self.waiting_bytes > 0
        self.is_over.set()


@dataclass(slots=True)
class Feed:
    """The readers of one table."""

    seq: int  # The live readers have been given every event up to this one.
    readers: set[Reader] = field(default_factory=set)


class Feeds:
    def __init__(self, database: Database, metrics: Metrics) -> None:
        self._database, self._metrics = database, metrics
        self._feeds: dict[str, Feed] = {}
        self._tags: dict[int, set[str]] = {}  # The feeds' tables, by their tags in notifications.
        self._due: set[str] = set()  # The tables whose new events must be read from the database.
        self._is_due = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._count = 0
        self._missed_reads = asyncio.Semaphore(MISSED_READS_MAX)
        self._blocks: OrderedDict[tuple[str, int], Frames] = OrderedDict()  # By table and seq.

    @contextmanager
    def joined(self, table: str, seq: int, reader: Reader) -> Iterator[Feed]:
        """Keep the reader in its table's feed. A new feed begins at `seq`, which must be stored."""
        if self._count >= STREAMS_MAX:
            raise Refused(
                503, f"This process already has {STREAMS_MAX} streams open, which is its limit."
            )
        if table not in self._feeds:
            self._feeds[table] = Feed(seq)
            self._tags.setdefault(tag_of(table), set()).add(table)
            self._read_soon([table])
        feed = self._feeds[table]
        feed.readers.add(reader)
        self._recount(1)
        try:
            yield feed
        finally:
            self._recount(-1)
            if reader.is_stalled:
                self._metrics.streams_dropped.inc()
                log.warning("stream_dropped", table=table)
            feed.readers.remove(reader)
            if not feed.readers:
                del self._feeds[table]
                self._tags[tag := tag_of(table)].remove(table)
                if not self._tags[tag]:
                    del self._tags[tag]

    def publish(self, committed: Mapping[str, list[tuple[Any, bytes]]]) -> None:
        """Pass on the events that have just been stored, by table. Any thread may call this."""
        found = {
            table: Frames([event for event, _ in events])
            for table, events in committed.items()
            if table in self._feeds
        }
        if self._loop and found:
            self._loop.call_soon_threadsafe(self._hand_out, found)

    def seq_of(self, table: str) -> int | None:
        """The latest stored event that the table's streams have had, or None if it has none."""
        return feed.seq if (feed := self._feeds.get(table)) else None

    def stop(self) -> None:
        """End every stream cleanly, since the process is stopping. Any thread may call this."""
        if self._loop:
            self._loop.call_soon_threadsafe(self._end_all)

    async def run(self) -> None:
        self._loop, is_over = asyncio.get_running_loop(), threading.Event()
        if (database := self._database).is_shared:
            listening = (database.writer, CHANNEL, database.sender, self._on_notification, is_over)
            threading.Thread(target=listen, args=listening, daemon=True).start()
        try:
            await asyncio.gather(self._read_due(), self._poll(), self._keep_alive())
        finally:
            self._loop = None
            is_over.set()

    def read(self, seqs: dict[str, int]) -> dict[str, Frames]:
        """Read each table's next events after its seq, if it has any. This blocks."""
        found = {}
        with self._database.snapshot() as connection:
            for id_, table in queries.table_rows(connection, seqs).items():
                if (end := min(table.seq, seqs[id_] + READ_EVENTS_MAX)) > seqs[id_]:
                    found[id_] = list(queries.lines_of(connection, table, seqs[id_] + 1, end))
        return {id_: Frames(list(map(orjson.loads, lines))) for id_, lines in found.items()}

    async def read_missed(self, table: str, after: int) -> Frames:
        """Get the block of events that holds the next one after that seq.

        Blocks are shared, since a restart makes all of a table's readers catch up at once.
        """
        key = table, after - after % BLOCK_EVENTS + 1
        if not (frames := self._block_past(key, after)):
            async with self._missed_reads:
                if not (frames := self._block_past(key, after)):  # Another reader may have read it.
                    last = key[1] + BLOCK_EVENTS - 1
                    frames = await asyncio.to_thread(self._read_range, *key, after + 1, last)
                    self._blocks[key] = frames
                    if len(self._blocks) > BLOCKS_MAX:
                        self._blocks.popitem(last=False)
        return frames

    async def time_of(self, table: str, seq: int) -> int:
        async with self._missed_reads:
            return (await asyncio.to_thread(self._read_range, table, seq, seq, seq)).last_time

    def _block_past(self, key: tuple[str, int], after: int) -> Frames | None:
        """A table's last block is short, so the copy that is kept may end too early."""
        if (frames := self._blocks.get(key)) and frames.last_seq > after:
            self._blocks.move_to_end(key)
            return frames
        return None

    def _read_range(self, table: str, first: int, needed: int, last: int) -> Frames:
        with self._database.snapshot() as connection:
            row = queries.table_row(connection, table)
            if row is None or row.seq < needed:
                raise Unavailable("the database has lost events")
            lines = list(queries.lines_of(connection, row, first, min(last, row.seq)))
        return Frames(list(map(orjson.loads, lines)))

    async def _read_due(self) -> None:
        while await self._is_due.wait():
            seqs = {table: self._feeds[table].seq for table in self._due if table in self._feeds}
            self._due.clear()
            self._is_due.clear()
            with _ignoring_errors():
                self._hand_out(await asyncio.to_thread(self.read, seqs))

    def _hand_out(self, found: dict[str, Frames]) -> None:
        """The projector's frames and the database's may overlap, or overtake each other."""
        for table, frames in found.items():
            feed = self._feeds.get(table)
            if feed and frames.first_seq == feed.seq + 1:
                self._give_all(feed, frames)
            if feed and (frames.last_seq > feed.seq or frames.count == READ_EVENTS_MAX):
                self._read_soon([table])

    def _give_all(self, feed: Feed, frames: Frames) -> None:
        for reader in feed.readers:
            viewpoint = reader.viewpoint
            if reader.is_live and (frames.for_all or viewpoint.viewer in frames.by_player):
                before = viewpoint.seq, viewpoint.player, viewpoint.next_player
                data = frames.data_for(viewpoint, max(reader.after, viewpoint.seq))
                if not self._give(reader, data):
                    viewpoint.seq, viewpoint.player, viewpoint.next_player = before
        feed.seq = frames.last_seq

    def _give(self, reader: Reader, data: bytes) -> bool:
        """Add to the reader's backlog, and return whether it had room.

        Without room, a reader that still reads catches up from the database. One that has stopped
        reading is dropped.
        """
        has_room = reader.waiting_bytes + len(reader.backlog) + len(data) <= BACKLOG_BYTES_MAX
        if has_room:
            reader.backlog += data
        else:
            reader.is_live = False
            if reader.waiting_bytes:
                reader.end()
        if data:
            reader.has_news.set()
        return has_room

    async def _poll(self) -> None:
        def stored_seqs(tables: list[str]) -> dict[str, int]:
            with self._database.latest() as connection:
                return queries.table_seqs(connection, tables)

        while True:
            await asyncio.sleep(POLL_SECONDS)
            if feeds := dict(self._feeds):
                with _ignoring_errors():
                    seqs = await asyncio.to_thread(stored_seqs, list(feeds))
                    self._read_soon(
                        [table for table, seq in seqs.items() if seq > feeds[table].seq]
                    )

    async def _keep_alive(self) -> None:
        """Send a comment to a share of the streams each second, so that no event waits long."""
        while True:
            for turn in range(KEEP_ALIVE_SECONDS):
                await asyncio.sleep(1)
                for feed in self._feeds.values():
                    for reader in feed.readers:
                        if hash(reader) % KEEP_ALIVE_SECONDS == turn:
                            self._give(reader, b":\n\n")

    def _end_all(self) -> None:
        for feed in self._feeds.values():
            for reader in feed.readers:
                reader.end()

    def _on_notification(self, tags: Collection[int]) -> None:
        """The listening thread calls this with the tags of tables that have new events."""
        if self._loop and self._feeds:
            self._loop.call_soon_threadsafe(self._read_tagged_soon, tags)

    def _read_tagged_soon(self, tags: Collection[int]) -> None:
        self._read_soon([table for tag in tags for table in self._tags.get(tag, ())])

    def _read_soon(self, tables: list[str]) -> None:
        if tables:
            self._due.update(tables)
            self._is_due.set()

    def _recount(self, change: int) -> None:
        self._count += change
        self._metrics.streams.set(self._count)


@contextmanager
def _ignoring_errors() -> Iterator[None]:
    """The next poll tries again. An outage is not logged here, since the projector logs it."""
    try:
        with suppress(Unavailable):
            yield
    except Exception as error:
        log_error("error_ignored", "error", error)
