"""A whole casino for a browser: tables, a wallet, and a gateway behind a proxy's path prefix.

It runs on a thread of its own, since Playwright keeps the test's thread from running async code.
"""

import json
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial

import aiohttp
from aiohttp import web
from anyio.from_thread import start_blocking_portal

from blackjack.embedded.in_process import InProcess
from blackjack.gateway.sweeper import new_id
from blackjack.playground.local_kafka.broker import LOOPBACK
from blackjack.serve.runtime.keys import Keyring
from blackjack_contracts.client import Client
from blackjack_contracts.commands import Expire
from tests.gateway.books import WalletServer
from tests.gateway.playing import in_process
from tests.support.story import Stacked

GAMES = """
[games.solo]
mode = "single"
currency = "EUR"
rules = { max_stake = 50000, currencies = { JPY = { min_stake = 100, max_stake = 90000 } } }

[games.paced]
mode = "single"
currency = "GBP"
rules = { min_round_ms = 600000 }

[games.roma]
table = "roma"
"""
LONG_MS = 600_000  # No window ends until a test ends it.


class Shoes(Stacked):
    """The shuffle is honest until a test stacks the cards."""

    def shoe(self, round_, decks):
        return self.cards or Keyring.shoe(self, round_, decks)


class Venue:
    def __init__(self, portal, folder):
        self.call, self._folder, self._shoes = portal.call, folder, Shoes("")
        self._gateway, self.operator = AsyncExitStack(), None

    def stack(self, cards):
        """All later cards are tens."""
        self._shoes.cards = Stacked(cards + " T" * 40).cards

    def launch(self, name="p7", currency="EUR", **more):
        """Return the table's address for a new session."""
        player = self.call(partial(self.operator.player, name, currency, **more))
        return f"{self.url}/casino/play/#token={player.token}"

    def order(self, method, path, **options):
        self.call(partial(self.operator.http.request, method, path, **options)).raise_for_status()

    def expire(self):
        """End the latest window, as the table's own timer would."""
        window = self.events("window_opened")[-1]
        fields = {name: window[name] for name in ("table", "round_id", "window")}
        self.call(self.tables.take, Expire(id=new_id(), **fields).to_json())

    def events(self, kind):
        return [each for each in map(json.loads, list(self.tables.events)) if each["type"] == kind]

    def debits(self):
        return [(each["kind"], each["amount"]) for each in list(self.wallet.debits.values())]

    async def start_gateway(self):
        ledger = f"sqlite:///{self._folder}/ledger.db"
        running = in_process(self._folder, self.tables, self.wallet, ledger, GAMES)
        self.operator = await self._gateway.enter_async_context(running)

    async def stop_gateway(self):
        await self._gateway.aclose()

    @asynccontextmanager
    async def running(self):
        async with (
            InProcess(self._folder / "events.jsonl", seeds=self._shoes) as self.tables,
            Client(self.tables.transport()) as self.client,
            WalletServer() as self.wallet,
            self._proxy(),
            self._gateway,
        ):
            rules = {"bet_ms": LONG_MS, "decision_ms": LONG_MS}
            self.roma = await self.client.open_table("roma", "live", "EUR", rules)
            await self.start_gateway()
            yield self

    @asynccontextmanager
    async def _proxy(self):
        app = web.Application()
        app.router.add_route("*", "/casino/{path:play.*}", self._forward)
        app.router.add_get("/site", _site)
        runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await runner.setup()
        await web.TCPSite(runner, LOOPBACK, 0).start()
        self.port = runner.addresses[0][1]
        self.url = f"http://{LOOPBACK}:{self.port}"
        async with aiohttp.ClientSession() as self._upstream:
            try:
                yield
            finally:
                await runner.cleanup()

    async def _forward(self, request):
        url = self.operator.url + request.raw_path.removeprefix("/casino")
        sent = {"headers": request.headers, "data": await request.read(), "allow_redirects": False}
        answer = web.Response(status=502, text="Bad gateway")
        with suppress(aiohttp.ClientError, ConnectionError):
            async with self._upstream.request(request.method, url, **sent) as upstream:
                answer = web.StreamResponse(status=upstream.status, headers=upstream.headers)
                await answer.prepare(request)
                async for chunk in upstream.content.iter_any():
                    await answer.write(chunk)
        return answer


async def _site(_):
    """A casino's page, with the frame that docs/table.md shows. A test sets its `src`."""
    frame = '<iframe sandbox="allow-scripts allow-same-origin allow-downloads" '
    frame += 'width="800" height="600"></iframe>'
    return web.Response(text=f'<link rel="icon" href="data:,">{frame}', content_type="text/html")


@contextmanager
def open_venue(folder):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Venue(portal, folder).running()) as venue,
    ):
        yield venue
