"""The process. It follows the events twice: for the screens, and for the ledger.

Other followers exit at a gap or a fork. The gateway only stops reading, because the wallet must
still get the credits and rollbacks that were decided before.
"""

import asyncio
import gc
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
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
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import host, run_on_kafka
from blackjack.common.http_server import HttpServer
from blackjack.common.logs import log
from blackjack.gateway import bookkeeper, personal_tables
from blackjack.gateway.games import Game
from blackjack.gateway.http import http_app
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.parts import Gateway
from blackjack.gateway.sender import Sender
from blackjack.gateway.sweeper import BEHIND_MS_MAX
from blackjack.gateway.wallet import HttpWallet
from blackjack.record.continuity import Fork, Gap
from blackjack.record.follower.feeder import Feeder, FollowerMetrics
from blackjack.record.follower.options import FollowerSetup
from blackjack.record.follower.projection import Unavailable
from blackjack.record.follower.service import Following, with_health
from blackjack.record.topic import event_partitions
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts._kafka.tasks import cancel_until_done
from blackjack_contracts.client.kafka import KafkaTransport
from blackjack_contracts.client.transport import Transport
from blackjack_contracts.connection import Connection

RETRY_SECONDS = 10  # After a failure that an operator can mend outside, such as a missing ACL.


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
    transport = partial(KafkaTransport, setup.connection, reads_events=False)
    gc.freeze()  # A collection that visited every module would hold up streams.
    host(partial(serve, settings, setup, None, transport))


def rewind(url: URL, connection: Connection) -> None:
    """Rewind only for topics that hold a record. Against none, every stake would be given back."""

    async def has_events() -> bool:
        async with Cluster(connection) as cluster:
            return any((await cluster.ends(await event_partitions(cluster))).values())

    if not run_on_kafka(connection, has_events()):
        raise CannotRun(
            f"The topic {connection.topics.events} has no events. "
            "Finish the restore and start the service before you rewind."
        )
    with closing(Ledger(url)) as ledger:
        ledger.prepare(partial(bookkeeper.rewind, now=ledger.now()))
    log.warning("ledger_rewound")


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
            process = _Process(settings, ledger, database, wallet, Sender(new_transport))
            await process.run(setup, record, stopping)


class _Process:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        database: Database,
        wallet: HttpWallet,
        sender: Sender,
    ) -> None:
        requests, self._metrics = Metrics(), FollowerMetrics()
        feeds = Feeds(database, requests)
        screens = Backing(database, feeds, Folds(database), Evidence(database, settings.log))
        self._gateway = gateway = Gateway(
            settings.games, ledger, screens, wallet, sender, self._why_not_following
        )
        keeper = bookkeeper.Bookkeeper(ledger, gateway.news.tell)
        self._screens = Feeder("gateway", Projector(database, feeds), self._metrics)
        self._money = Feeder("gateway-ledger", keeper, self._metrics)
        for collector in (*requests.collectors, *gateway.metrics.collectors):
            self._metrics.registry.register(collector)
        self._app = http_app(gateway, settings.tokens, settings.public_url, requests)
        self._stopped: dict[str, str] = {}  # The cause, by the feeder's name.
        self._serves_from = time.monotonic() + BEHIND_MS_MAX / 1000

    async def run(
        self, setup: FollowerSetup, record: str | None, stopping: asyncio.Future[None]
    ) -> None:
        app = with_health(self._app, self._why_not_live, self._why_not_ready, self._metrics)
        is_used = await self._gateway.ledger.read(bookkeeper.has_been_used)
        http = HttpServer(app, setup.http_host, setup.http_port or 0)
        followings = {each: Following(each, setup, record) for each in (self._screens, self._money)}
        followings[self._screens].log_start(http)
        work = self._gateway.start()
        work += [asyncio.create_task(self._follow(*pair, is_used)) for pair in followings.items()]
        serving = asyncio.create_task(http.serve_until_stopped())
        await asyncio.wait([*work, serving, stopping], return_when=asyncio.FIRST_COMPLETED)
        self._gateway.screens.feeds.stop()
        http.should_exit = True
        await serving  # The requests under way get a moment to finish.
        await cancel_until_done(work, every=1)
        for following in followings.values():
            await following.finish()
        for task in work:
            if not task.cancelled():
                task.result()
        log.info("follower_stopped", follower="gateway", events=self._screens.events)

    async def _follow(self, feeder: Feeder, following: Following, is_used: bool) -> None:
        while True:
            try:
                await following.feed()
            except CannotRun as error:
                is_final = isinstance(error, Fork | Gap)
                if not (is_used or is_final or self._gateway.sweeper.read_time):
                    raise  # A first start: the settings are wrong, and no money is owed.
                self._stopped[feeder.name] = str(error)
                log.error("reading_stopped", follower=feeder.name, detail=str(error))
                if is_final:
                    with suppress(Unavailable):  # The other replicas stop taking bets too.
                        await feeder.set_caught_up(False)
                await following.finish()
                await (asyncio.Future() if is_final else asyncio.sleep(RETRY_SECONDS))
                feeder.waits_for(self._stopped.pop(feeder.name))

    def _why_not_following(self) -> str | None:
        """Nobody may bet on cards that they could not see, so the screens count too."""
        stopped = next(iter(self._stopped.values()), None)
        return stopped or self._money.why_not_ready() or self._screens.why_not_ready()

    def _why_not_live(self) -> str | None:
        return self._screens.why_not_live() or self._money.why_not_live()

    def _why_not_ready(self) -> str | None:
        """It stays ready without Kafka, so that the casino can still end a player's sessions."""
        sweeper = self._gateway.sweeper
        if cause := next(iter(self._stopped.values()), None) or sweeper.outage:
            return cause
        if not (cause := sweeper.why_not_current()):
            self._serves_from = 0
        has_served = sweeper.read_time and time.monotonic() >= self._serves_from
        return self._screens.why_not_ready() if has_served else cause
