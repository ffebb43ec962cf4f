"""The office's HTTP application: the login, the log of look-ups, and errors as pages."""

import re

from fastapi import APIRouter, Depends, FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from blackjack.api.answers import Refused
from blackjack.api.errors import KINDS, refusal_for
from blackjack.api.guard import log_refused_token
from blackjack.api.office import access, pages, receipts, rounds, tables
from blackjack.api.office.visit import Office, TheVisit, Visit
from blackjack.common.logs import log, without_none

LOGIN_BYTES_MAX = 65_536  # A token, and the address to return to.
QUERY_CHARS_MAX = 8192  # Every look-up is logged whole. Real ones have under half as many.

_OWN_PAGE = re.compile(r"[a-z-]*(\?[!-~]*)?")  # A login can lead to no other site.

_doors = APIRouter()


class _NotLoggedIn(Exception):
    pass


def with_office(rest: ASGIApp, office: Office) -> ASGIApp:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.office = office
    app.include_router(_doors)
    for part in (pages, rounds, tables, receipts):
        app.include_router(part.router, dependencies=[Depends(_admit)])
    app.add_exception_handler(_NotLoggedIn, _ask_for_token)
    for kind in KINDS:
        app.add_exception_handler(kind, _answer_error)

    async def either(scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = f"{scope.get('path')}/".startswith("/office/")
        await (app if is_ours else rest)(scope, receive, send)

    return either


async def _admit(visit: TheVisit) -> None:
    """Every page but the login passes here, before it reads anything."""
    request, tokens = visit.request, visit.office.tokens
    if tokens:
        visit.staff = request.state.staff = access.staff_of(request, tokens)
        if visit.staff is None:
            raise _NotLoggedIn
    if len(request.scope["query_string"]) > QUERY_CHARS_MAX:
        raise Refused(414, "The address is too long. An id has at most 128 characters.")
    asked = {name: value for name, value in visit.given.items() if value}
    log.info("office_lookup", page=visit.page or "search", query=asked, **_who(visit))


def _who(visit: Visit) -> dict[str, object]:
    client = visit.request.client
    return without_none({"token": visit.staff, "client": client and client.host})


@_doors.get("/office")
async def to_the_folder() -> Response:
    return RedirectResponse("office/", 308)


@_doors.get("/office/login")
async def login_page(visit: TheVisit) -> Response:
    return visit.render("login", target="") if visit.office.tokens else visit.redirect("./")


@_doors.post("/office/login")
async def log_in(visit: TheVisit) -> Response:
    form = await access.form_of(visit.request, LOGIN_BYTES_MAX)
    target = form.get("next", "") if _OWN_PAGE.fullmatch(form.get("next", "")) else ""
    response = visit.redirect(f"./{target}")
    if tokens := visit.office.tokens:
        visit.staff = tokens.fingerprint_of(form.get("token", "").strip().encode())
        if visit.staff is None:
            log_refused_token(visit.request.scope)
            return _login_form(visit, target, is_wrong=True)
        log.info("office_login", **_who(visit))
        access.log_in(visit.request, response, tokens, visit.staff)
    return response


@_doors.post("/office/logout")
async def log_out(visit: TheVisit) -> Response:
    await access.form_of(visit.request, LOGIN_BYTES_MAX)
    access.log_out(visit.request, response := visit.redirect("./"))
    return response


async def _ask_for_token(request: Request, _: Exception) -> Response:
    visit, query = Visit(request), request.scope["query_string"].decode("latin-1")
    return _login_form(visit, f"{visit.page}?{query}" if query else visit.page)


def _login_form(visit: Visit, target: str, *, is_wrong: bool = False) -> Response:
    response = visit.render("login", 401, target=target, is_wrong=is_wrong)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _answer_error(request: Request, error: Exception) -> Response:
    refusal = refusal_for(error)
    detail = "The office has no such page." if isinstance(error, HTTPException) else refusal.detail
    return Visit(request).render("error", refusal.status, detail=detail)
