"""How much each player may ask of one process: requests in a second, and open streams."""

import asyncio
import time
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from blackjack.api.answers import Refused
from blackjack.api.streams import EventStream
from blackjack.gateway import sessions
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.sessions import Session
from blackjack.record.follower.projection import Unavailable


class Rate(NamedTuple):
    each_second: int
    at_once: int


POSTS = Rate(10, 60)  # A fast player clicks twice in a second.
GETS = Rate(30, 150)
PLAYERS_MAX = 100_000  # Whose rates are remembered. The one who has been idle longest is dropped.
PLAYER_STREAMS_MAX = 8
SESSION_CHECK_SECONDS = 1  # A stream ends this soon after its session.


class RateLimit:
    """A token bucket for each player. It is kept as the time at which it will be full again."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._full_at: OrderedDict[str, float] = OrderedDict()

    def spend(self, player: str) -> None:
        now, (each_second, at_once) = time.monotonic(), self._rate
        full_at = max(now, self._full_at.get(player, now)) + 1 / each_second
        if full_at - now > at_once / each_second:
            raise Refused(429, f"A player may make {each_second} such requests in a second.")
        self._full_at[player] = full_at
        self._full_at.move_to_end(player)
        if len(self._full_at) > PLAYERS_MAX:
            self._full_at.popitem(last=False)


class OpenStreams:
    """The players' streams. Each ends with its session, whichever replica has ended that."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._by_player: dict[str, dict[EventStream, bytes]] = {}  # With each session's hash.

    def admit(self, session: Session, stream: EventStream) -> Response:
        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            if len(self._by_player.get(session.player, ())) >= PLAYER_STREAMS_MAX:
                raise Refused(429, f"A player may have {PLAYER_STREAMS_MAX} streams open.")
            theirs = self._by_player.setdefault(session.player, {})
            theirs[stream] = session.hash
            try:
                await stream(scope, receive, send)
            finally:
                del theirs[stream]
                if not theirs:
                    del self._by_player[session.player]

        return _Served(serve)

    def end_all(self, player: str) -> None:
        for stream in self._by_player.get(player, ()):
            stream.end()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(SESSION_CHECK_SECONDS)
            if streams := [pair for each in self._by_player.values() for pair in each.items()]:
                with suppress(Unavailable):  # The sweeper logs it.
                    hashes = {hash_ for _, hash_ in streams}
                    live = await self._ledger.read(sessions.live_among, hashes, self._ledger.now())
                    for stream, hash_ in streams:
                        if hash_ not in live:
                            stream.end()


class _Served(Response):
    def __init__(self, serve: ASGIApp) -> None:
        super().__init__()
        self._serve = serve

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._serve(scope, receive, send)
