"""Players who make the requests that the table in a browser makes, at little cost in CPU.

Each has a stream, and bets every 30 seconds by the clock. A request is timed from the moment at
which it was due, so a slow gateway can't lower the load or hide a wait.
"""

import asyncio
import itertools
import secrets
import time
from collections import Counter, defaultdict
from contextlib import suppress
from random import Random

import aiohttp
import orjson

from tests.gateway.playing import TOKEN

ROUND_SECONDS = 30
GROUP = 100  # Players come in groups. Half of a group plays alone, and half at the live tables.
LIVE_TABLES = 5  # They take turns to begin their rounds.
BETTING_SECONDS = 10  # A live table's bets are spread over this much of its window of 15 seconds.
THINKING_SECONDS = 0.5, 2.5  # Before each decision.
ANSWER_SECONDS_MAX = 20  # As in the browser.
STAKES = {"1": 100, "2": 100}
_GOLDEN = 0.6180339887  # Its multiples are spread evenly over a round, however many there are.


class Tally:
    """What the players have seen since it was made."""

    def __init__(self):
        self.seconds = defaultdict(list)  # By route.
        self.stream_lags = []  # In seconds, from the table's playing a bet to its player's stream.
        self.errors = Counter()


class Crowd:
    def __init__(self, http, url):
        self.http, self.url, self.tally, self.began = http, url, Tally(), time.monotonic()
        self._seated = []

    async def resize(self, count):
        """Seat new players, or let the last ones finish their rounds and leave."""
        leaving, self._seated = self._seated[count:], self._seated[:count]
        coming = iter(range(len(self._seated), count))

        async def usher():
            for number in coming:
                self._seated.append(browser := _Browser(self, number))
                await browser.sit()

        await asyncio.gather(*(each.leave() for each in leaving), *(usher() for _ in range(16)))


class _Browser:
    def __init__(self, crowd, number):
        self._crowd, self._name, self._chance = crowd, f"player-{number}", Random(number)
        pair, self._is_live = divmod(number, 2)
        self._game, self._phase = "solo", ROUND_SECONDS * (_GOLDEN * pair % 1)
        if self._is_live:
            seat, table = divmod(pair, LIVE_TABLES)
            self._game = f"live-{table}"
            self._phase = ROUND_SECONDS * table / LIVE_TABLES
            self._phase += BETTING_SECONDS * (_GOLDEN * seat % 1)
        self._tasks, self._latest = set(), {}
        self._is_free, self._takes_bet = asyncio.Event(), asyncio.Event()
        self._is_free.set()
        self._totals = {}

    async def sit(self):
        http, url = self._crowd.http, self._crowd.url
        new = {"json": {"player": self._name, "currency": "EUR"}, "raise_for_status": True}
        async with http.post(f"{url}/v1/sessions", headers=_bearer(TOKEN), **new) as answer:
            self._headers = _bearer((await answer.json())["token"])
        path, ours = f"{url}/play/v1/games/{self._game}", {"headers": self._headers}
        async with http.get(path, raise_for_status=True, **ours) as answer:
            screen = await answer.json()
        self._round_id = screen["round_id"]
        if not screen["round"]["hands"]:
            self._takes_bet.set()
        stream = await http.get(f"{path}/stream?after={screen['seq']}", **ours)
        stream.raise_for_status()
        self._start(self._follow(stream))
        self._only("betting", self._keep_betting())

    async def leave(self):
        self._latest["betting"].cancel()
        with suppress(TimeoutError):  # A play has failed, which was counted.
            await asyncio.wait_for(self._is_free.wait(), 2 * ROUND_SECONDS)
        for task in self._tasks:
            task.cancel()

    async def _keep_betting(self):
        wait = (self._crowd.began + self._phase - time.monotonic()) % ROUND_SECONDS
        for due in itertools.count(time.monotonic() + wait, ROUND_SECONDS):
            await asyncio.sleep(due - time.monotonic())
            if self._takes_bet.is_set():  # A bet that is left out shows in the count of bets.
                self._takes_bet.clear()
                self._is_free.clear()
                self._start(self._play("bets", due, stakes=STAKES, client_seed=secrets.token_hex()))

    async def _follow(self, stream):
        async with stream:
            with suppress(aiohttp.ClientError):
                async for line in stream.content:
                    if line.startswith(b"data: "):
                        self._take(orjson.loads(line[6:]))
        self._crowd.tally.errors["a stream ended"] += 1

    def _take(self, event):
        has_bet = not self._is_free.is_set()
        match event["type"]:
            case "round_opened":
                self._round_id = event["round_id"]
                self._takes_bet.set()
            case "bet_placed":
                self._crowd.tally.stream_lags.append(time.time() - event["time"] / 1000)
                self._only("account", self._settle_account())
                if self._is_live:
                    self._only("counting", self._count_bettors())
            case "card_dealt":
                self._takes_bet.clear()
                self._totals[event["hand"]] = event["total"]
            case "window_opened" if event["kind"] == "bets":
                self._only("counting", self._count_bettors())
            case "window_opened" if has_bet:
                self._start(self._decide(event))
            case "window_closed" if "counting" in self._latest:
                self._latest.pop("counting").cancel()
            case "round_ended" if has_bet:
                self._is_free.set()
                self._only("account", self._settle_account())

    async def _decide(self, window):
        """A single player hits below 15. Everyone declines every offer."""
        for hand in window["hands"]:
            if hand[0] in STAKES and "b" not in hand:  # Who declines a split is on its first half.
                due = time.monotonic() + self._chance.uniform(*THINKING_SECONDS)
                await asyncio.sleep(due - time.monotonic())
                action = "decline"
                if window["kind"] == "turn":
                    action = "hit" if self._totals[hand] < 15 else "stand"
                await self._play("actions", due, window=window["window"], hand=hand, action=action)

    async def _settle_account(self):
        """As account.js does, ask until the wallet has all that it is due."""
        for tries in itertools.count():
            await asyncio.sleep(0)  # The rest of the command's events arrive first.
            account = await self._get("session")
            staked = set() if self._is_free.is_set() else {self._round_id}
            if not (account and (account["in_play"].keys() - staked or account["is_owed"])):
                return
            await asyncio.sleep(min(0.25 * 2**tries, 5) * self._chance.uniform(0.5, 1))

    async def _count_bettors(self):
        """As bettors.js does, while a live table takes bets."""
        await asyncio.sleep(self._chance.uniform(0, 0.25))  # The page's next tick.
        while offered := await self._get("games"):
            bettors = next(
                each["bettors"] for each in offered["games"] if each["game"] == self._game
            )
            await asyncio.sleep(2 + 0.05 * bettors)

    async def _play(self, route, due, **fields):
        body = orjson.dumps({"id": secrets.token_hex(16), "round_id": self._round_id, **fields})
        await self._ask(route, "POST", f"games/{self._game}/{route}", due, body)

    async def _get(self, route):
        """A browser does not break a request off when it no longer needs the answer."""
        return await asyncio.shield(self._start(self._ask(route, "GET", route, time.monotonic())))

    async def _ask(self, route, method, path, due, body=None):
        crowd, found = self._crowd, None
        url, ours = f"{crowd.url}/play/v1/{path}", {"data": body, "headers": self._headers}
        try:
            async with (
                asyncio.timeout(ANSWER_SECONDS_MAX),
                crowd.http.request(method, url, **ours) as answer,
            ):
                found = orjson.loads(await answer.read())
            error = answer.status != 200 and f"{answer.status} {found.get('reason') or ''}"
        except (TimeoutError, aiohttp.ClientError) as failure:
            error = type(failure).__name__
        crowd.tally.seconds[route].append(time.monotonic() - due)
        if error:
            crowd.tally.errors[f"{route}: {error}".strip()] += 1
        return None if error else found

    def _start(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def _only(self, kind, work):
        """Start the work in place of the last of its kind."""
        if kind in self._latest:
            self._latest[kind].cancel()
        self._latest[kind] = self._start(work)


def _bearer(token):
    return {"Authorization": f"Bearer {token}"}
