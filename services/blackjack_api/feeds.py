"""New events, from this process's projector or else from the database, to the open streams.

Only what is committed is sent, so every replica sends the same.
"""

import asyncio
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import orjson

from blackjack.common.logs import log, log_error
from blackjack.follower.projection import Unavailable
from blackjack_api import queries
from blackjack_api.database import Database
from blackjack_api.frames import Frames
from blackjack_api.metrics import Metrics
from blackjack_api.postgres import listen, tag_of
from blackjack_api.problems import Refused
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import INTEGER_MAX

STREAMS_MAX = 10_000  # For one process: the bettors of the largest table.
BACKLOG_BYTES_MAX = 262_144  # Unsent to one reader: some fifty rounds. Past it, it is dropped.
READ_EVENTS_MAX = 5000  # Of one table at once: about 2 MB.
POLL_SECONDS = 1  # In case a notification is lost.
KEEP_ALIVE_SECONDS = 15  # Proxies end a connection that is silent for 30 or 60.


@dataclass(eq=False, slots=True)
class Reader:
    viewer: str | None
    after: int  # It wants the events after this seq.
    backlog: bytearray = field(default_factory=bytearray)
    has_backlog: asyncio.Event = field(default_factory=asyncio.Event)
    is_over: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(slots=True)
class _Feed:
    seq: int  # Its readers have been given all up to here.
    readers: set[Reader] = field(default_factory=set)


class Feeds:
    def __init__(self, database: Database, metrics: Metrics) -> None:
        self._database, self._metrics = database, metrics
        self._feeds: dict[str, _Feed] = {}
        self._tags: dict[int, set[str]] = {}
        self._due: set[str] = set()
        self._is_due = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._count = 0

    @contextmanager
    def joined(self, table: str, seq: int, reader: Reader) -> Iterator[int]:
        """The reader is given all after the seq that this yields. `seq` is one that is stored."""
        if self._count >= STREAMS_MAX:
            raise Refused(503, f"This process has its {STREAMS_MAX} streams open. Try another.")
        if table not in self._feeds:
            self._feeds[table] = _Feed(seq)
            self._tags.setdefault(tag_of(table), set()).add(table)
            self._mark([table])
        feed = self._feeds[table]
        feed.readers.add(reader)
        self._recount(1)
        try:
            yield feed.seq
        finally:
            self._recount(-1)
            feed.readers.remove(reader)
            if not feed.readers:
                del self._feeds[table]
                self._tags[tag := tag_of(table)].remove(table)
                if not self._tags[tag]:
                    del self._tags[tag]

    def publish(self, committed: Mapping[str, list[tuple[Json, bytes]]]) -> None:
        """From any thread: events that have just been stored, by table."""
        found = {
            table: Frames([event for event, _ in events])
            for table, events in committed.items()
            if table in self._feeds
        }
        if self._loop and found:
            self._loop.call_soon_threadsafe(self._hand_out, found)

    def stop(self) -> None:
        """From any thread: end every stream in good order, since the process is stopping."""
        if self._loop:
            self._loop.call_soon_threadsafe(self._end_all)

    async def run(self) -> None:
        self._loop, is_over = asyncio.get_running_loop(), threading.Event()
        if self._database.is_shared:
            listening = (self._database.writer, self._tell, is_over)
            threading.Thread(target=listen, args=listening, daemon=True).start()
        try:
            await asyncio.gather(self._pump(), self._poll(), self._keep_alive())
        finally:
            self._loop = None
            is_over.set()

    def read(self, seqs: dict[str, int], last: int = INTEGER_MAX) -> dict[str, Frames]:
        """For each table that has events after its seq, the first of them. It blocks."""
        found = {}
        with self._database.snapshot() as connection:
            for id_, table in queries.table_rows(connection, seqs).items():
                seq = seqs[id_]
                if (end := min(last, table.seq, seq + READ_EVENTS_MAX)) > seq:
                    lines = queries.lines_of(connection, table, seq + 1, end)
                    found[id_] = Frames([orjson.loads(line) for line in lines])
        return found

    async def _pump(self) -> None:
        while await self._is_due.wait():
            seqs = {table: self._feeds[table].seq for table in self._due if table in self._feeds}
            self._due.clear()
            self._is_due.clear()
            with _outlived():
                self._hand_out(await asyncio.to_thread(self.read, seqs))

    def _hand_out(self, found: dict[str, Frames]) -> None:
        """The projector's frames and the database's may overlap, or overtake each other."""
        for table, frames in found.items():
            feed = self._feeds.get(table)
            if feed and frames.first_seq == feed.seq + 1:
                self._give_all(table, feed, frames)
            if feed and (frames.last_seq > feed.seq or frames.count == READ_EVENTS_MAX):
                self._mark([table])

    def _give_all(self, table: str, feed: _Feed, frames: Frames) -> None:
        for reader in feed.readers:
            is_for_them = frames.for_all or reader.viewer in frames.by_player
            if is_for_them and (data := frames.data_for(reader.viewer, reader.after)):
                self._give(table, reader, data)
        feed.seq = frames.last_seq

    def _give(self, table: str, reader: Reader, data: bytes) -> None:
        if reader.is_over.is_set():
            return
        if len(reader.backlog) > BACKLOG_BYTES_MAX:
            reader.is_over.set()
            self._metrics.streams_dropped.inc()
            log.warning("stream_dropped", table=table)
        else:
            reader.backlog += data
            reader.has_backlog.set()

    async def _poll(self) -> None:
        def stored_seqs(tables: list[str]) -> dict[str, int]:
            with self._database.snapshot() as connection:
                return queries.table_seqs(connection, tables)

        while True:
            await asyncio.sleep(POLL_SECONDS)
            if feeds := dict(self._feeds):
                with _outlived():
                    seqs = await asyncio.to_thread(stored_seqs, list(feeds))
                    self._mark([table for table, seq in seqs.items() if seq > feeds[table].seq])

    async def _keep_alive(self) -> None:
        """A share of the streams each second, so that no event waits behind them all."""
        while True:
            for turn in range(KEEP_ALIVE_SECONDS):
                await asyncio.sleep(1)
                for table, feed in self._feeds.items():
                    for reader in feed.readers:
                        if hash(reader) % KEEP_ALIVE_SECONDS == turn:
                            self._give(table, reader, b":\n\n")

    def _end_all(self) -> None:
        for feed in self._feeds.values():
            for reader in feed.readers:
                reader.is_over.set()

    def _tell(self, tags: Collection[int]) -> None:
        """From the listening thread: the tables with these tags have new events."""
        if self._loop and self._feeds:
            self._loop.call_soon_threadsafe(self._mark_tags, tags)

    def _mark_tags(self, tags: Collection[int]) -> None:
        self._mark([table for tag in tags for table in self._tags.get(tag, ())])

    def _mark(self, tables: list[str]) -> None:
        if tables:
            self._due.update(tables)
            self._is_due.set()

    def _recount(self, change: int) -> None:
        self._count += change
        self._metrics.streams.set(self._count)


@contextmanager
def _outlived() -> Iterator[None]:
    """The next poll tries again. The projector logs an outage."""
    try:
        with suppress(Unavailable):
            yield
    except Exception as error:
        log_error("error_ignored", "error", error)
