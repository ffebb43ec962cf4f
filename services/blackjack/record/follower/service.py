"""A follower's process. It runs the feeding and the HTTP server, and stops both if either ends."""

import asyncio
import gc
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from aiokafka.errors import KafkaError
from prometheus_client import generate_latest
from prometheus_client.registry import Collector
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from blackjack.common.clock import wall_time
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import host
from blackjack.common.http_server import HttpServer, health_routes
from blackjack.common.kafka_errors import explained, raise_if_forbidden, why_unreachable
from blackjack.common.signals import STOPPED_EARLY
from blackjack.record.continuity import Fork
from blackjack.record.follower.committer import Committer
from blackjack.record.follower.comparison import compare_file
from blackjack.record.follower.feeder import Feeder, FollowerMetrics
from blackjack.record.follower.options import FollowerSetup
from blackjack.record.follower.pool import WorkerPool
from blackjack.record.follower.projection import Projection, Unavailable
from blackjack.record.lines import Batches
from blackjack.record.progress import IDLE_SECONDS
from blackjack.record.source import EventSource
from blackjack_contracts._kafka.tasks import cancel_until_done

if TYPE_CHECKING:
    from blackjack_contracts._kafka.cluster import Cluster

CHUNK_BYTES = 2_097_152  # Of a file: about 5,000 events, since the api commits each batch.
RETRY_SECONDS = 1
RETRIES_MAX = 10  # For a store that is unavailable, in a run that is meant to end.
START_SECONDS_MAX = 10  # How long a new process stays unready for a Kafka that does not answer.

log = structlog.get_logger()


def run_follower(
    name: str,
    projection: Projection,
    setup: FollowerSetup,
    record: str | None = None,
    *,
    follow: bool = True,
    jobs: int = 1,
    app: ASGIApp | None = None,
    collectors: Iterable[Collector] = (),
) -> None:
    """Feed `projection` from `record`, or else from the topic, until it has caught up.

    With `follow` it goes on until SIGTERM or SIGINT. `app` gets all but health and metrics.
    With more `jobs` than one, that many processes work for a projection that is a Committer.
    """
    if jobs > 1 and isinstance(projection, Committer):
        feeder: Feeder = WorkerPool(name, projection, jobs)
    else:
        feeder = Feeder(name, projection)
    for collector in collectors:
        feeder.metrics.registry.register(collector)
    gc.freeze()  # A collection that visited every module would hold up streams.
    http = None
    if setup.http_port is not None:
        served = with_health(app, feeder.why_not_live, feeder.why_not_ready, feeder.metrics)
        http = HttpServer(served, setup.http_host, setup.http_port)
    host(partial(_run, Following(feeder, setup, record, follow=follow), http))
    log.info("follower_stopped", follower=name, events=feeder.events)


async def _run(
    following: "Following", http: HttpServer | None, stopping: asyncio.Future[None]
) -> None:
    following.log_start(http)
    feeding = asyncio.create_task(following.feed())
    serving = [asyncio.create_task(http.serve_until_stopped())] if http else []
    await asyncio.wait([feeding, stopping, *serving], return_when=asyncio.FIRST_COMPLETED)
    await cancel_until_done([feeding], every=RETRY_SECONDS)
    try:
        await following.finish()
    finally:
        if http:
            http.should_exit = True
        await asyncio.gather(*serving)
    if not feeding.cancelled():
        feeding.result()
    elif not (following.is_endless and stopping.done()):
        raise CannotRun(STOPPED_EARLY)


class Following:
    """The feeding of one projection from a record or the topic, through any outage."""

    def __init__(
        self, feeder: Feeder, setup: FollowerSetup, record: str | None, *, follow: bool = True
    ) -> None:
        self._feeder, self._setup, self._record, self.is_endless = feeder, setup, record, follow

    def log_start(self, http: HttpServer | None) -> None:
        address = {"http_host": http.host, "http_port": http.port} if http else {}
        source = self._source().name
        about = {"follower": self._feeder.name, "version": version("blackjack"), "source": source}
        log.info("follower_started", **about, **address)

    async def finish(self) -> None:
        with suppress(Unavailable):  # It will be read again.
            await self._feeder.finish()

    def _source(self) -> EventSource:
        setup = self._setup
        return EventSource(self._record, setup.connection, None, setup.archive, CHUNK_BYTES)

    def _batches(self, *, follow: bool) -> Batches:
        with self._source() as source:
            yield from source.batches(follow=follow)

    async def feed(self) -> None:
        failures = 0
        while True:
            try:
                await (self._feed_record() if self._record else self._feed_topic())
                return await self._feeder.finish()
            except Fork:
                with suppress(Unavailable):  # The next start meets the same fork.
                    await self._feeder.set_caught_up(False)
                raise
            except Unavailable as error:
                failures += 1
                if self._record == "-" or (failures > RETRIES_MAX and not self.is_endless):
                    raise CannotRun(str(error)) from None
                self._feeder.waits_for(str(error))
                await asyncio.sleep(RETRY_SECONDS)

    async def _feed_record(self) -> None:
        feeder, is_at_the_end, reported = self._feeder, False, 0

        async def at_the_end() -> None:
            nonlocal is_at_the_end, reported
            if not is_at_the_end:
                await feeder.set_caught_up(is_at_the_end := True)
            feeder.has_caught_up()
            feeder.set_lag(0)
            if feeder.projection.tracks_time and (now := wall_time()) - reported > 1000:
                await feeder.call(partial(feeder.projection.has_read_to, reported := now))

        if self._can_be_read_twice() and (self.is_endless or feeder.projection.needs_every_table):
            await compare_file(
                feeder, self._batches(follow=self.is_endless), follow=self.is_endless
            )
        await feeder.feed_record(self._batches(follow=self.is_endless), at_the_end)
        await at_the_end()
        while self.is_endless:  # Nothing more can come, but HTTP goes on.
            await feeder.call(feeder.projection.tick)
            await at_the_end()
            await asyncio.sleep(IDLE_SECONDS)

    def _can_be_read_twice(self) -> bool:
        return self._record != "-" and not Path(self._record or "").is_fifo()

    async def _feed_topic(self) -> None:
        from blackjack_contracts._kafka.cluster import Cluster  # Slow to import.

        feeder, connection, has_answered = self._feeder, self._setup.connection, False
        feeder.serve_within(START_SECONDS_MAX)
        with explained(connection):
            while True:
                try:
                    async with Cluster(connection) as cluster:
                        has_answered = True
                        while not await self._feed_share(cluster):
                            pass  # Its share has changed.
                        return
                except (KafkaError, TimeoutError) as error:
                    raise_if_forbidden(error)
                    # A Kafka that has never answered is more likely a wrong setting than an outage.
                    if not (self.is_endless and (has_answered or await self._can_serve())):
                        raise
                    feeder.serve_within(0)
                    cause = (
                        type(error).__name__ if has_answered else await why_unreachable(connection)
                    )
                    feeder.waits_for(f"Kafka failed: {cause}")
                    await asyncio.sleep(RETRY_SECONDS)

    async def _feed_share(self, cluster: "Cluster") -> bool:
        from blackjack.record.follower.topic import TopicFeed, find_start  # Slow to import.

        feeder = self._feeder
        start = await find_start(feeder, cluster, self._setup.archive)
        if isinstance(feeder, WorkerPool):
            return await feeder.feed_topic(cluster.connection, start, follow=self.is_endless)
        return await TopicFeed(feeder, cluster, start).run(follow=self.is_endless)

    async def _can_serve(self) -> bool:
        return await self._feeder.call(self._feeder.projection.can_serve)


def with_health(
    app: ASGIApp | None,
    why_not_live: Callable[[], str | None],
    why_not_ready: Callable[[], str | None],
    metrics: FollowerMetrics,
) -> ASGIApp:
    routes = health_routes(why_not_live, why_not_ready, lambda: generate_latest(metrics.registry))
    health, paths = Router(routes), {route.path for route in routes}

    async def either(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if app and scope.get("path") not in paths else health)(scope, receive, send)

    return either
