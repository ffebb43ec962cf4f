"""The gateway beside the Python client, with a wallet that answers at once."""

import asyncio
import itertools
import json
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median, quantiles

import aiohttp

from blackjack.common.event_loop import allow_open_files
from blackjack.gateway.allowances import PLAYER_STREAMS_MAX
from blackjack_contracts.client import Client
from tests.benchmarks.driver import cpu_seconds_of
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.gateway.books import WalletServer
from tests.gateway.playing import start_process
from tests.support.casino import Casino
from tests.support.postgres import Postgres
from tests.support.tools import memory_of

CLICKS = 200  # For each side in each repeat.
PLAYERS = 20
STREAMS = 2000
STAKES = {"1": 100, "2": 100}
IDLE_SECONDS = 0.03  # Before each click, so that the last round's work is over.


class _Browser:
    """A player who acts only on what the stream shows, as the table in a browser does."""

    def __init__(self, http, url, player):
        self._http, self._url, self._headers = http, f"{url}/play/v1/games/solo", player.headers
        self._ids, self.posts = itertools.count(), 0

    async def sit(self, stack):
        async with self._http.get(self._url, headers=self._headers) as answer:
            screen = await answer.json()
        stream = self._http.get(f"{self._url}/stream?after={screen['seq']}", headers=self._headers)
        lines = (await stack.enter_async_context(stream)).content
        self._round_id = screen["round_id"]
        self._events = (json.loads(line[6:]) async for line in lines if line.startswith(b"data: "))
        return self

    async def play(self):
        """Play one round, and return the seconds from the click to the first card."""
        clicked, seconds = time.perf_counter(), None
        async with asyncio.timeout(120), asyncio.TaskGroup() as posts:
            posts.create_task(self._post("bets", self._round_id, stakes=STAKES))
            while (event := await anext(self._events))["type"] != "round_opened":
                if event["type"] == "card_dealt":
                    seconds = seconds or time.perf_counter() - clicked
                for hand in event["hands"] if event["type"] == "window_opened" else ():
                    action = "stand" if event["kind"] == "turn" else "decline"
                    answer = {"window": event["window"], "hand": hand, "action": action}
                    posts.create_task(self._post("actions", self._round_id, **answer))
        self._round_id = event["round_id"]
        return seconds

    async def _post(self, route, round_id, **fields):
        body = {"id": str(next(self._ids)), "round_id": round_id, **fields}
        self.posts += 1
        async with self._http.post(f"{self._url}/{route}", json=body, headers=self._headers) as r:
            assert r.status == 200, await r.text()


async def _play_directly(seat):
    clicked = time.perf_counter()
    await seat.bet(STAKES)  # It returns when the view has the cards.
    seconds = time.perf_counter() - clicked
    async for decision in seat.decisions():
        await seat.act(decision, "stand" if decision.kind == "turn" else "decline")
    await seat.settlement()
    return seconds


async def gateway(bootstrap):
    """From a click to its card, the CPU for each bet, and the memory for each stream"""
    allow_open_files()
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        shared = postgres.new_database()
        stores = {"SQLite": (), "PostgreSQL": ("--ledger", shared, "--database", shared)}
        for name, flags in stores.items():
            print(f"  With {name}:")
            async with Casino(bootstrap, Path(folder)) as casino, WalletServer() as wallet:
                await casino.serve()
                await _measure(casino, wallet, await start_process(casino, wallet, *flags).ready())


async def _measure(casino, wallet, service):
    operator, pid = service.operator, service.process.pid
    async with AsyncExitStack() as stack:
        unbounded = {"connector": aiohttp.TCPConnector(limit=0), "timeout": aiohttp.ClientTimeout()}
        http = await stack.enter_async_context(aiohttp.ClientSession(**unbounded))
        client = await stack.enter_async_context(Client(casino.connection))
        await client.open_table("roma", "live", "EUR")
        seat = await (await client.open_table("direct", "single", "EUR")).seat("p")
        players = [await operator.player(f"p{number}") for number in range(PLAYERS)]
        browsers = [await _Browser(http, operator.url, each).sit(stack) for each in players]
        await _compare_clicks(itertools.cycle(browsers), seat)

        async def play_for_a_while(browser):
            for _ in range(10):
                await browser.play()
                await asyncio.sleep(0.3)

        cpu, posts = cpu_seconds_of(service.process), sum(each.posts for each in browsers)
        await asyncio.gather(*map(play_for_a_while, browsers))
        await wallet.all_closed()
        bets, posts = 10 * PLAYERS, sum(each.posts for each in browsers) - posts
        label = f"CPU for each bet, with its round's {posts / bets:.1f} requests"
        tell(label, [1000 * (cpu_seconds_of(service.process) - cpu) / bets], "ms")

        before = memory_of(pid, "VmRSS")
        for number in range(STREAMS // PLAYER_STREAMS_MAX):
            headers = (await operator.player(f"watcher{number}")).headers
            for _ in range(PLAYER_STREAMS_MAX):
                stream = http.get(f"{operator.url}/play/v1/games/roma/stream", headers=headers)
                (await stack.enter_async_context(stream)).raise_for_status()
        growth = memory_of(pid, "VmRSS") - before
        tell(f"memory for each of {STREAMS:,} open streams", [growth / STREAMS], "KB")


async def _compare_clicks(browsers, seat):
    """The sides take turns, click by click."""
    sides = {"gateway": lambda: next(browsers).play(), "client": lambda: _play_directly(seat)}
    repeats = []
    for clicks in (CLICKS // 4, *[CLICKS] * REPEATS):  # The first warms everything up.
        repeats.append({side: [] for side in sides})
        for _, side in itertools.product(range(clicks), sides):
            await asyncio.sleep(IDLE_SECONDS)
            repeats[-1][side].append(1000 * await sides[side]())
    p99 = {side: [quantiles(each[side], n=100)[98] for each in repeats[1:]] for side in sides}
    for side in sides:
        tell(f"{side}: median", [median(each[side]) for each in repeats[1:]], "ms")
        tell(f"{side}: p99", p99[side], "ms")
    compare("p99 against the client", p99["gateway"], p99["client"], at_most=3)
