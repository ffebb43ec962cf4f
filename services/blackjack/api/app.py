"""The HTTP application: the routes, their errors and their reference."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp

from blackjack.api import evidence_routes, routes
from blackjack.api.folds import Folds
from blackjack.api.guard import Guard
from blackjack.api.metrics import Metrics
from blackjack.api.paging import prefix_of
from blackjack.api.parameters import Backing
from blackjack.api.problems import Refused, bad_parameter
from blackjack.api.reference import openapi_document, reference_page
from blackjack.api.tokens import Tokens
from blackjack.common.logs import Kind, log
from blackjack.record.follower.projection import Unavailable

ROUTES = [*routes.router.routes, *evidence_routes.router.routes]
_FEW = Kind(lines_max=3)


def http_app(backing: Backing, tokens: Tokens | None, metrics: Metrics) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        feeding = asyncio.create_task(backing.feeds.run())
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
    app.state.backing, app.state.folds = backing, Folds(backing.database)
    app.include_router(routes.router)
    app.include_router(evidence_routes.router)
    document = openapi_document(app, needs_token=tokens is not None)
    page = reference_page(document)

    async def openapi(request: Request) -> Response:
        prefix = prefix_of(request)
        return JSONResponse(document | ({"servers": [{"url": prefix}]} if prefix else {}))

    app.add_route("/openapi.json", openapi)
    for path in ("/", "/docs"):
        app.add_route(path, lambda _: HTMLResponse(page))
    for kind in (Refused, RequestValidationError, HTTPException, Unavailable, Exception):
        app.add_exception_handler(kind, _answer_error)
    return Guard(app, tokens, metrics)


async def _answer_error(_: Request, error: Exception) -> Response:
    return _refusal_for(error).response()


def _refusal_for(error: Exception) -> Refused:
    match error:
        case Refused():
            return error
        case RequestValidationError():
            first = error.errors()[0]
            return bad_parameter(first["loc"][1], first["msg"])
        case HTTPException():
            return Refused(error.status_code, "Only GET is served, on the routes of /openapi.json.")
        case Unavailable():
            log.warning("query_failed", detail=str(error), rate_limit=_FEW)
            return Refused(503, "The database is away or busy. Try again.")
    return Refused(500, "The service has a fault, and has logged it.")  # uvicorn does.
