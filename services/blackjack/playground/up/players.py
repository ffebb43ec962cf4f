"""The guest's session, and the bots at the live table. They use the gateway as a browser does."""

import asyncio
import itertools
import json
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp

from blackjack.common.errors import CannotRun
from blackjack.playground.bots import CURRENCY, ROUND_COST_MAX, Bot
from blackjack.playground.parts import PATIENCE_SECONDS
from blackjack.playground.up.games import LIVE, SINGLE
from blackjack_contracts.client.table import new_id
from blackjack_contracts.fields import Json

GUEST = "guest"
# The first bet starts the countdown, so the bots leave a person time to see the last result.
BET_PAUSE_SECONDS = 5.0, 9.0
CALL_SECONDS_MAX = 15  # Also the longest that a bot waits for news before it looks again.
RETRY_SECONDS = 0.5

_FAILURES = aiohttp.ClientError, TimeoutError
_CUES = ("round_opened", "window_opened")


class Casino:
    """The operator's side of the gateway, which begins sessions."""

    def __init__(self, http: aiohttp.ClientSession, token: str) -> None:
        self._http, self._token = http, token

    async def begin_session(self, player: str) -> "Session":
        who, headers = {"player": player, "currency": CURRENCY}, _bearer(self._token)
        async with self._http.post("/v1/sessions", json=who, headers=headers) as answer:
            return Session(self._http, await answer.json())


class Session:
    def __init__(self, http: aiohttp.ClientSession, launch: Json) -> None:
        self._http, self._headers = http, _bearer(launch["token"])
        self.url: str = launch["url"]

    async def screen(self, game: str) -> Any:
        async with self._http.get(f"/play/v1/games/{game}", headers=self._headers) as answer:
            return await answer.json()

    async def post(self, route: str, **body: object) -> None:
        path, body["id"] = f"/play/v1/games/{LIVE}/{route}", new_id()
        async with self._http.post(path, json=body, headers=self._headers) as answer:
            await answer.read()

    async def await_cue(self, after: int) -> None:
        """Wait until a round or a window opens at the live table."""
        path = f"/play/v1/games/{LIVE}/stream?after={after}"
        async with self._http.get(path, headers=self._headers) as stream:
            async for line in stream.content:
                if line.startswith(b"data: ") and json.loads(line[6:]).get("type") in _CUES:
                    return


@asynccontextmanager
async def casino_at(url: str, token: str) -> AsyncIterator[Casino]:
    timeout = aiohttp.ClientTimeout(total=CALL_SECONDS_MAX)
    async with aiohttp.ClientSession(url, timeout=timeout, raise_for_status=True) as http:
        yield Casino(http, token)


async def guests_address(casino: Casino) -> str:
    """Return a launch URL, once both games and the balance can be seen with it."""
    cause, guest = "the wallet gives no balance", None
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                try:
                    guest = guest or await casino.begin_session(GUEST)
                    screens = [await guest.screen(game) for game in (SINGLE, LIVE)]
                    if all(screen["balance"] is not None for screen in screens):
                        return guest.url
                except _FAILURES as error:
                    cause = str(error) or "the gateway does not answer"
                await asyncio.sleep(RETRY_SECONDS / 5)
    raise CannotRun(f"The games did not open in {PATIENCE_SECONDS:g} seconds: {cause}.")


async def keep_playing(bot: Bot, casino: Casino) -> None:
    """Play until cancelled. When Fox is short of money, Fox-2 takes over, with a new account."""
    await _play_until_short(bot, bot.name, casino)
    for number in itertools.count(2):
        await _play_until_short(bot, f"{bot.name}-{number}", casino)


async def _play_until_short(bot: Bot, player: str, casino: Casino) -> None:
    """Each move follows from the screen alone, so a bot goes on from any failure or restart."""
    session = None
    while True:
        try:
            session = session or await casino.begin_session(player)
            screen = await session.screen(LIVE)
            round_, balance = screen["round"], screen["balance"]
            if round_ and round_["bet"]:
                await _answer(bot, session, round_)
            elif balance is not None and balance < ROUND_COST_MAX:
                return
            elif round_ and not round_["hands"]:
                await asyncio.sleep(random.uniform(*BET_PAUSE_SECONDS))
                await session.post("bets", round_id=round_["round_id"], stakes=bot.stakes())
            await session.await_cue(screen["seq"])
        except _FAILURES as error:
            if isinstance(error, aiohttp.ClientResponseError) and error.status == 401:
                session = None
            await asyncio.sleep(RETRY_SECONDS)


async def _answer(bot: Bot, session: Session, round_: Json) -> None:
    """Answer at once, since the window stays open until every stake has answered."""
    window, bet = round_["window"], round_["bet"]
    staked = {wager["hand"] for wager in bet["wagers"] if wager["kind"] in ("bet", "split")}
    for hand, offer in window["hands"].items() if window else ():
        if hand in staked and hand not in bet["answered"]:
            action = bot.answer(window["kind"], offer.get("price"))
            about = {"round_id": round_["round_id"], "window": window["window"], "hand": hand}
            await session.post("actions", **about, action=action)


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}
