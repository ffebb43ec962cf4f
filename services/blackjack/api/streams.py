"""One stream of server-sent events: what its reader has missed, and then what is new."""

import asyncio
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from blackjack.api.feeds import Feed, Feeds, Reader
from blackjack.api.frames import Viewpoint
from blackjack.common.clock import wall_time
from blackjack.common.http_server import reset_connection
from blackjack.record.follower.projection import Unavailable

# How long a reader whose id is past the table's end waits for this replica to get there. A healthy
# replica is under a second behind another.
AHEAD_SECONDS_MAX = 5
_CHECK_SECONDS = 0.1  # How often the stream checks during that wait.

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"x-accel-buffering", b"no"),  # Without this, nginx would hold events back.
]
_RESTART = (
    b"event: restart\n"
    b'data: {"detail":"The id is past the end of this table. Get its screen, and start again."}\n\n'
)


class EventStream(Response):
    """This replaces Starlette's StreamingResponse, which can't end while a slow reader blocks."""

    media_type = "text/event-stream"

    def __init__(
        self, feeds: Feeds, table: str, seq: int, viewpoint: Viewpoint, after: int | None
    ) -> None:
        """`seq` is the table's latest. Without `after`, the stream begins there."""
        super().__init__()
        self._feeds, self._table, self._seq = feeds, table, seq
        self._reader = Reader(viewpoint, seq if after is None else after)
        # An id alone is no event, but it tells a browser where to resume.
        self._greeting = b"id: %d\n\n" % seq if after is None else b":\n\n"

    def end(self) -> None:
        self._reader.end()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reader = self._reader
        with self._feeds.joined(self._table, self._seq, reader) as feed:
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            async with asyncio.TaskGroup() as group:
                work = self._send_events(send, feed), self._await_hang_up(receive)
                tasks = [group.create_task(each) for each in work]
                await reader.is_over.wait()
                for task in tasks:
                    task.cancel()
        if reader.is_stalled:  # It has stopped reading, so an orderly end would never reach it.
            reset_connection(scope)
            await self._await_hang_up(receive)
        else:
            await send({"type": "http.response.body"})

    async def _send_events(self, send: Send, feed: Feed) -> None:
        reader = self._reader

        async def write(data: bytes) -> None:
            reader.waiting_bytes = len(data)
            await send({"type": "http.response.body", "body": data, "more_body": True})
            reader.waiting_bytes = 0

        await write(self._greeting)
        with suppress(Unavailable):  # The reader will resume, here or at another replica.
            if reader.after > self._seq and not await self._was_only_behind(feed):
                await write(_RESTART)
            else:
                while True:
                    await write(await self._next_data(feed))
        reader.end()

    async def _next_data(self, feed: Feed) -> bytes:
        reader = self._reader
        while not reader.backlog:
            if reader.viewpoint.seq < feed.seq and not reader.is_live:
                reached = reader.viewpoint.seq
                frames = await self._feeds.read_missed(self._table, reached)
                if data := frames.data_for(reader.viewpoint, max(reader.after, reached)):
                    return data
                continue
            reader.is_live = True
            reader.has_news.clear()
            await reader.has_news.wait()
        data = bytes(reader.backlog)
        reader.backlog.clear()
        return data

    async def _was_only_behind(self, feed: Feed) -> bool:
        """Whether the reader's last event arrives soon, and is old enough for them to have seen."""
        after, asked = self._reader.after, wall_time()
        try:
            async with asyncio.timeout(AHEAD_SECONDS_MAX):
                while feed.seq < after:
                    await asyncio.sleep(_CHECK_SECONDS)
        except TimeoutError:
            return False
        return await self._feeds.time_of(self._table, after) <= asked

    async def _await_hang_up(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._reader.end()
