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
THINKING_SECONDS = 0.5, 2.5  # Before each decision, and before a bet that had to wait.
ANSWER_SECONDS_MAX = 20  # As in the browser.
USHERS = 32  # How many players take their seats at once.
SEATING_SECONDS_MAX = 300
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

    @property
    def size(self):
        return len(self._seated)

    async def resize(self, count):
        """Seat new players, or let the last ones finish their rounds and leave."""
        leaving, self._seated = self._seated[count:], self._seated[:count]

        async def usher():
            while self.size < count:
                self._seated.append(browser := _Browser(self, self.size))
                await browser.sit()

        await asyncio.gather(*(each.leave() for each in leaving))
        async with asyncio.timeout(SEATING_SECONDS_MAX), asyncio.TaskGroup() as ushers:
            for _ in range(USHERS):
                ushers.create_task(usher())

    def hang_up(self):
        for browser in self._seated:
            browser.hang_up()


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
        self._is_free = asyncio.Event()  # It is set while the player has no bet.
        self._is_free.set()
        self._totals = {}

    async def sit(self):
        new = {"player": self._name, "currency": "EUR"}
        answer = await self._patiently("POST", "v1/sessions", headers=_bearer(TOKEN), json=new)
        self._headers = _bearer((await answer.json())["token"])
        path, ours = f"play/v1/games/{self._game}", {"headers": self._headers}
        screen = await (await self._patiently("GET", path, **ours)).json()
        self._round_id, self._is_dealt = screen["round_id"], bool(screen["round"]["hands"])
        stream = await self._patiently("GET", f"{path}/stream?after={screen['seq']}", **ours)
        self._start(self._follow(stream))
        self._only("betting", self._keep_betting())

    async def leave(self):
        self._latest["betting"].cancel()
        with suppress(TimeoutError):  # A play has failed, which was counted.
            await asyncio.wait_for(self._is_free.wait(), 2 * ROUND_SECONDS)
        self.hang_up()

    def hang_up(self):
        for task in self._tasks:
            task.cancel()

    async def _patiently(self, method, path, **options):
        """A gateway that is overloaded answers 503, and a browser then asks again."""
        crowd = self._crowd
        while True:
            with suppress(aiohttp.ClientConnectionError):
                answer = await crowd.http.request(method, f"{crowd.url}/{path}", **options)
                if answer.status != 503:
                    answer.raise_for_status()
                    return answer
                answer.release()
            await asyncio.sleep(1)

    async def _keep_betting(self):
        while True:
            now = time.monotonic()
            due = now + (self._crowd.began + self._phase - now) % ROUND_SECONDS
            await asyncio.sleep(due - now)
            # A live round can run long. If rounds are often late, the count of bets shows it.
            while self._is_dealt or not self._is_free.is_set():
                due = time.monotonic() + (pause := self._chance.uniform(*THINKING_SECONDS))
                await asyncio.sleep(pause)
            self._is_free.clear()
            self._start(self._bet(due))
            await asyncio.sleep(1)  # A timer may fire a moment early.

    async def _bet(self, due):
        if await self._play("bets", due, stakes=STAKES, client_seed=secrets.token_hex()) != 200:
            self._is_free.set()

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
                self._round_id, self._is_dealt = event["round_id"], False
            case "bet_placed":
                self._crowd.tally.stream_lags.append(time.time() - event["time"] / 1000)
                self._only("account", self._settle_account())
                if self._is_live:
                    self._only("counting", self._count_bettors())
            case "card_dealt":
                self._is_dealt = True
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
        """Return the status. A play is repeated until it is answered, and each failure counts."""
        body = orjson.dumps({"id": secrets.token_hex(16), "round_id": self._round_id, **fields})
        while True:
            status, _ = await self._ask(route, "POST", f"games/{self._game}/{route}", due, body)
            if status in (200, 409):
                return status
            await asyncio.sleep(1)

    async def _get(self, route):
        """A browser does not break a request off when it no longer needs the answer."""
        asking = self._start(self._ask(route, "GET", route, time.monotonic()))
        status, found = await asyncio.shield(asking)
        return found if status == 200 else None

    async def _ask(self, route, method, path, due, body=None):
        crowd, found = self._crowd, {}
        url, ours = f"{crowd.url}/play/v1/{path}", {"data": body, "headers": self._headers}
        try:
            async with (
                asyncio.timeout(ANSWER_SECONDS_MAX),
                crowd.http.request(method, url, **ours) as answer,
            ):
                status, found = answer.status, orjson.loads(await answer.read())
        except (TimeoutError, aiohttp.ClientError) as failure:
            status = type(failure).__name__
        crowd.tally.seconds[route].append(time.monotonic() - due)
        if status != 200:
            crowd.tally.errors[f"{route}: {status} {found.get('reason') or ''}".strip()] += 1
        return status, found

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
