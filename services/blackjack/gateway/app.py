"""The gateway's process: it joins the parts, runs them until it is stopped, and says how it is."""

import asyncio
import gc
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from sqlalchemy import URL

from blackjack.api.database import Database
from blackjack.api.evidence import Evidence, LogAddress
from blackjack.api.feeds import Feeds
from blackjack.api.folds import Folds
from blackjack.api.guard import Tokens
from blackjack.api.metrics import Metrics
from blackjack.api.projector import Projector
from blackjack.api.routes import Backing
from blackjack.common.event_loop import host
from blackjack.common.http_server import HttpServer
from blackjack.common.logs import log
from blackjack.gateway import bookkeeper, personal_tables
from blackjack.gateway.games import Game
from blackjack.gateway.http import http_app
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.parts import Gateway
from blackjack.gateway.reading import LEDGER, SCREENS, Reading
from blackjack.gateway.sender import Sender
from blackjack.gateway.sweeper import BEHIND_MS_MAX
from blackjack.gateway.transport import CheckedTransport
from blackjack.gateway.wallet import HttpWallet
from blackjack.record.follower.feeder import Feeder, FollowerMetrics
from blackjack.record.follower.options import FollowerSetup
from blackjack.record.follower.service import with_health
from blackjack_contracts._kafka.tasks import cancel_until_done
from blackjack_contracts.client.transport import Transport

# While the event loop is busy, a thread waits this long for the interpreter after each of the
# database's answers. Python's default is five times as long.
SWITCH_SECONDS = 0.001


@dataclass(frozen=True)
class Settings:
    games: Mapping[str, Game]
    wallet_url: str
    wallet_keys: Sequence[bytes]
    tokens: Tokens
    ledger: URL
    database: URL
    log: LogAddress | None = None
    public_url: str | None = None


def run_gateway(settings: Settings, setup: FollowerSetup) -> None:
    transport = partial(CheckedTransport, setup.connection, settings.games)
    gc.freeze()  # A collection that visited every module would hold up streams.
    sys.setswitchinterval(SWITCH_SECONDS)
    host(partial(serve, settings, setup, None, transport))


async def serve(
    settings: Settings,
    setup: FollowerSetup,
    record: str | None,
    new_transport: Callable[[], Transport],
    stopping: asyncio.Future[None],
) -> None:
    """Serve until `stopping` is done. The events come from `record`, or else from the topic."""
    topic = "" if record else setup.connection.topics.events
    with (
        closing(Ledger(settings.ledger)) as ledger,
        closing(Database(settings.database, topic)) as database,
    ):
        ledger.prepare(partial(personal_tables.store_rules, offered=settings.games))
        database.prepare()
        database.watch()
        async with HttpWallet(settings.wallet_url, settings.wallet_keys) as wallet:
            sender = Sender(new_transport)
            await _Process(settings, setup, record, ledger, database, wallet, sender).run(stopping)


class _Process:
    def __init__(
        self,
        settings: Settings,
        setup: FollowerSetup,
        record: str | None,
        ledger: Ledger,
        database: Database,
        wallet: HttpWallet,
        sender: Sender,
    ) -> None:
        requests, metrics = Metrics(), FollowerMetrics()
        feeds = Feeds(database, requests)
        screens = Backing(database, feeds, Folds(database), Evidence(database, settings.log))
        keeper = bookkeeper.Bookkeeper(ledger, lambda names: gateway.news.tell(names))
        self._reading = reading = Reading(
            Feeder(SCREENS, Projector(database, feeds), metrics),
            Feeder(LEDGER, keeper, metrics),
            setup,
            record,
        )
        gateway = Gateway(
            settings.games, ledger, screens, wallet, sender, reading.why_not_following
        )
        gateway.metrics.ledger_up.set_function(lambda: gateway.sweeper.outage is None)
        for collector in (*requests.collectors, *gateway.metrics.collectors):
            metrics.registry.register(collector)
        routes = http_app(gateway, settings.tokens, settings.public_url, requests)
        app = with_health(routes, reading.why_not_live, self._why_not_ready, metrics)
        self._gateway, self._http = gateway, HttpServer(app, setup.http_host, setup.http_port or 0)
        self._has_been_current, self._began = False, time.monotonic()

    async def run(self, stopping: asyncio.Future[None]) -> None:
        gateway, reading, http = self._gateway, self._reading, self._http
        is_used = await gateway.ledger.read(bookkeeper.has_been_used)
        reading.log_start(http)
        following = reading.run(lambda: is_used or bool(gateway.sweeper.read_time))
        work = [*gateway.start(), asyncio.create_task(following)]
        serving = asyncio.create_task(http.serve_until_stopped())
        await asyncio.wait([*work, serving, stopping], return_when=asyncio.FIRST_COMPLETED)
        gateway.screens.feeds.stop()
        http.should_exit = True
        await serving  # The requests under way get a moment to finish.
        await cancel_until_done(work, every=1)
        await reading.finish()
        for task in work:
            if not task.cancelled():
                task.result()
        log.info("follower_stopped", follower=SCREENS, events=reading.screens.events)

    def _why_not_ready(self) -> str | None:
        """It is ready without Kafka too, so that the casino can still end a player's sessions."""
        sweeper, reading = self._gateway.sweeper, self._reading
        if cause := reading.why_stopped() or sweeper.outage:
            return cause
        cause = sweeper.why_not_current()
        self._has_been_current |= cause is None
        has_waited = time.monotonic() - self._began > BEHIND_MS_MAX / 1000
        starts_in_an_outage = has_waited and sweeper.read_time and reading.ledger.why_not_ready()
        is_serving = self._has_been_current or starts_in_an_outage
        return reading.screens.why_not_ready() if is_serving else cause
