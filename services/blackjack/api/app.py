"""The process: a follower that fills the database, with the routes on its HTTP port."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp

from blackjack.api import routes
from blackjack.api.database import Database, parse_url
from blackjack.api.errors import KINDS, refusal_for
from blackjack.api.evidence import Evidence, LogAddress
from blackjack.api.feeds import Feeds
from blackjack.api.folds import Folds
from blackjack.api.guard import Guard, Tokens
from blackjack.api.metrics import Metrics
from blackjack.api.office.app import with_office
from blackjack.api.office.signed_log import LogReader
from blackjack.api.office.visit import Office
from blackjack.api.paging import prefix_of
from blackjack.api.projector import Projector
from blackjack.api.reference import openapi_document, reference_page
from blackjack.record.follower.options import FollowerSetup
from blackjack.record.follower.service import run_follower


def run_api(
    setup: FollowerSetup,
    record: str | None,
    database_url: str,
    tokens: Tokens | None,
    log_address: LogAddress | None,
) -> None:
    topic = "" if record else setup.connection.topics.events
    with closing(Database(parse_url(database_url), topic)) as database:
        database.prepare()
        database.watch()
        metrics = Metrics()
        feeds = Feeds(database, metrics)
        app = http_app(database, feeds, log_address, tokens, metrics)
        projector = Projector(database, feeds, tracks_time=True)
        run_follower("api", projector, setup, record, app=app, collectors=metrics.collectors)


def http_app(
    database: Database,
    feeds: Feeds,
    log_address: LogAddress | None,
    tokens: Tokens | None,
    metrics: Metrics,
) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        feeding = asyncio.create_task(feeds.run())
        yield
        feeding.cancel()

    app = FastAPI(
        title="Blackjack queries",
        version=version("blackjack"),
        lifespan=lifespan,
        openapi_url=None,  # FastAPI's own pages load their scripts from the network.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    evidence = Evidence(database, log_address)
    app.state.backing = backing = routes.Backing(database, feeds, Folds(database), evidence)
    app.include_router(routes.router)
    document = openapi_document(app, needs_token=tokens is not None)
    page = reference_page(document)

    async def openapi(request: Request) -> Response:
        prefix = prefix_of(request)
        return JSONResponse(document | ({"servers": [{"url": prefix}]} if prefix else {}))

    app.add_route("/openapi.json", openapi)
    for path in ("/", "/docs"):
        app.add_route(path, lambda _: page)
    for kind in KINDS:
        app.add_exception_handler(kind, _answer_error)
    office = Office(backing, tokens, log_address and LogReader(log_address))
    return Guard(with_office(app, office), tokens, metrics)


async def _answer_error(_: Request, error: Exception) -> Response:
    return refusal_for(error).response()
