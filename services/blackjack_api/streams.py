"""One stream of server-sent events: what its reader has missed, and then what is new."""

import asyncio
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from blackjack.follower.projection import Unavailable
from blackjack_api.feeds import Feeds, Reader

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"x-accel-buffering", b"no"),  # Or nginx would hold events back.
]
_GOODBYE_SECONDS = 1  # A reader that has stopped reading gets no orderly end.


class EventStream(Response):
    """Starlette's own streaming response can't be ended while it waits for a slow reader."""

    media_type = "text/event-stream"

    def __init__(
        self, feeds: Feeds, table: str, seq: int, viewer: str | None, after: int | None
    ) -> None:
        """`seq` is the table's latest, and the place to start without `after`."""
        super().__init__()
        self._feeds, self._table, self._seq = feeds, table, seq
        self._reader = Reader(viewer, seq if after is None else after)
        # An id alone is no event, but gives a browser its place to resume from.
        self._greeting = b"id: %d\n\n" % seq if after is None else b":\n\n"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reader = self._reader
        with self._feeds.joined(self._table, self._seq, reader) as joined_at:
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            async with asyncio.TaskGroup() as group:
                work = self._send_events(send, joined_at), self._await_hang_up(receive)
                tasks = [group.create_task(each) for each in work]
                await reader.is_over.wait()
                for task in tasks:
                    task.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_SECONDS):
                await send({"type": "http.response.body"})

    async def _send_events(self, send: Send, joined_at: int) -> None:
        async def write(data: bytes) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": True})

        reader, seq = self._reader, self._reader.after
        await write(self._greeting)
        while seq < joined_at:
            try:
                found = await asyncio.to_thread(self._feeds.read, {self._table: seq}, joined_at)
            except Unavailable:
                found = {}
            if not found:
                reader.is_over.set()  # It will resume, here or at another replica.
                return
            frames = found[self._table]
            await write(frames.data_for(reader.viewer, seq))
            seq = frames.last_seq
        while await reader.has_backlog.wait():
            data = bytes(reader.backlog)
            reader.backlog.clear()
            reader.has_backlog.clear()
            await write(data)

    async def _await_hang_up(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._reader.is_over.set()
