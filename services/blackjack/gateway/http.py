"""The gateway's HTTP application: its routes, the limits on a request, and its errors."""

import codecs
from functools import cache, partial
from http import HTTPMethod
from importlib.metadata import version

import orjson
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blackjack.api.answers import Refused, bad_parameter
from blackjack.api.errors import refusal_for
from blackjack.api.guard import Guard, Tokens
from blackjack.api.metrics import Metrics
from blackjack.api.paging import prefix_of
from blackjack.api.reference import reference_page
from blackjack.api.request_body import read_body
from blackjack.gateway import admission, operator_routes, player_routes, table_files
from blackjack.gateway.parts import Gateway
from blackjack.gateway.reference import gateway_document, wallet_calls
from blackjack.record.follower.projection import Unavailable
from blackjack_contracts.limits import NAME_CHARS_MAX

BODY_BYTES_MAX = 16_384  # The largest real body, a session with all of its `meta`, is half of it.
REQUESTS_MAX = 2000  # Under way in one process, not counting streams that have begun.


def routed_app() -> FastAPI:
    app = FastAPI(
        title="Blackjack gateway",
        version=version("blackjack"),
        openapi_url=None,  # FastAPI's own pages load their scripts from the network.
        redirect_slashes=False,
        webhooks=wallet_calls(),
        generate_unique_id_function=lambda route: route.name,
    )
    app.include_router(operator_routes.router)
    app.include_router(player_routes.router)
    app.include_router(table_files.router)
    return app


def http_app(gateway: Gateway, tokens: Tokens, public_url: str | None, metrics: Metrics) -> ASGIApp:
    app = routed_app()
    app.state.gateway, app.state.public_url = gateway, public_url
    _add_reference(app)
    for kind in (Refused, RequestValidationError, HTTPException, Unavailable, Exception):
        app.add_exception_handler(kind, _answer_error)
    return Guard(_Limits(app), tokens, metrics)


def _add_reference(app: FastAPI) -> None:
    document = cache(partial(gateway_document, app))  # At the first request, for a quick start.
    page = cache(lambda: reference_page(document()))

    async def openapi(request: Request) -> Response:
        prefix = prefix_of(request)
        return JSONResponse(document() | ({"servers": [{"url": prefix}]} if prefix else {}))

    async def reference(_: Request) -> Response:
        return page()

    app.add_route("/openapi.json", openapi)
    app.add_route("/", reference)


class _Limits:
    """This bounds the requests under way, and reads each body before any route does."""

    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._under_way: set[int] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_and_leave(message: Message) -> None:
            self._under_way.discard(id(scope))
            await send(message)

        try:
            if scope["method"] in ("POST", "PUT"):
                receive = _giving(_as_json(await _body(scope, receive)), receive)
                # A token is never in a cookie, so a form of another site can do nothing here.
                MutableHeaders(scope=scope)["content-type"] = "application/json"
            elif scope["method"] == "DELETE":
                _require_empty(await _body(scope, receive))
            if len(self._under_way) >= REQUESTS_MAX:
                raise admission.busy("requests")
        except Refused as refusal:
            await (_off_the_routes(self._app, scope) or refusal.response())(scope, receive, send)
            return
        self._under_way.add(id(scope))
        try:
            await self._app(scope, receive, send_and_leave)
        finally:
            self._under_way.discard(id(scope))


async def _body(scope: Scope, receive: Receive) -> bytes:
    return await read_body(Request(scope, receive), BODY_BYTES_MAX)


def _require_empty(body: bytes) -> None:
    """If a body that names one game were ignored, every game's pause would end."""
    if body.strip() not in (b"", b"{}", b"null"):
        raise bad_parameter(
            "body", "a DELETE request takes no body, so put its parameters in the URL"
        )


def _as_json(body: bytes) -> bytes:
    try:
        orjson.loads(body := body.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise bad_parameter(
            "body", f"it is not JSON in UTF-8, at character {error.pos + 1}"
        ) from None
    return body


def _giving(body: bytes, receive: Receive) -> Receive:
    messages: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return messages.pop() if messages else await receive()

    return again


async def _answer_error(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            faults = error.errors()
            # A misspelt field is also a missing one, and the misspelling is the one to mend.
            fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
            path = [str(part)[:NAME_CHARS_MAX] for part in fault["loc"][1:] if part != "[key]"]
            name = path[0] if path else "body"
            why = _no_such_field(request) if fault["type"] == "extra_forbidden" else fault["msg"]
            return Refused(400, f"{'.'.join(path) or name}: {why}.", name).response()
        case HTTPException(status_code=400):  # FastAPI's parser gives up before orjson does.
            return bad_parameter("body", "it is nested too deeply").response()
        case HTTPException():
            refusal = Refused(error.status_code, "There is nothing at this path.")
            return _off_the_routes(request.app, request.scope) or refusal.response()
    return refusal_for(error).response()


def _no_such_field(request: Request) -> str:
    body = request.scope["route"].body_field.field_info.annotation
    return f"this request has no such field. Its fields are {', '.join(body.model_fields)}"


def _off_the_routes(app: FastAPI, scope: Scope) -> Response | None:
    """A 404 or a 405, if one is due. Starlette's 405 names only one of a path's methods."""

    def is_served(method: str) -> bool:
        asked = {"type": "http", "path": scope["path"], "method": method, "headers": []}
        return any(route.matches(asked)[0] is Match.FULL for route in app.routes)

    if is_served(scope["method"]):
        return None
    if not (methods := ", ".join(filter(is_served, HTTPMethod))):
        return Refused(404, "There is no such route.").response()
    answer = Refused(405, f"This route takes only {methods}.").response()
    answer.headers["Allow"] = methods
    return answer
