"""The routes under /play/v1, which a player's browser calls. The session says who the player is."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, Response
from starlette.concurrency import run_in_threadpool

from blackjack.api import answers, paging, routes, views
from blackjack.api.answers import Refused
from blackjack.gateway import bodies, calls, sessions
from blackjack.gateway.game_facts import decimals_by_code
from blackjack.gateway.operator_routes import TheGateway
from blackjack.gateway.parts import Gateway
from blackjack.gateway.requests import ACCEPTED
from blackjack.gateway.sessions import Session


async def _session(request: Request) -> Session:
    gateway: Gateway = request.app.state.gateway
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    session, is_get = None, request.method == "GET"
    if scheme.lower() == "bearer":
        async with gateway.lookups.place() if is_get else nullcontext():
            session = await gateway.ledger.read(sessions.find, token.strip(), gateway.ledger.now())
    if session is None:
        raise Refused(
            401,
            "The token is missing or wrong, or its session has ended. Send it as a Bearer token.",
        )
    (gateway.gets if is_get else gateway.posts).spend(session.player)
    return session


_Shown = TypeVar("_Shown")
_Session = Annotated[Session, Depends(_session)]
_Game = Annotated[str, Path(description="The game's name, as `/games` gives it.")]
_PLAYED: dict[str, Any] = {
    "responses": {202: {"model": bodies.Outcome, "description": "The table has not answered yet."}}
}

router = APIRouter(
    prefix="/play/v1", dependencies=[Depends(_session), Depends(routes.refuse_unknown_parameters)]
)


@router.get("/session", summary="The session, and the player's money")
async def account(gateway: TheGateway, session: _Session) -> bodies.Account:
    """After a round, ask again until it has left `in_play` and `is_owed` is false."""
    # The ledger is read before the wallet, so the balance has every credit that is no longer owed.
    async with gateway.lookups.place():
        tally = await gateway.ledger.read(sessions.tally, session)
    return bodies.Account(
        currency=session.currency,
        decimals=decimals_by_code([session.currency]),
        language=session.language,
        began=session.began,
        balance=await _balance(gateway, session),
        now=gateway.ledger.now(),
        **tally._asdict(),
    )


@router.get("/games", summary="The games")
async def games(gateway: TheGateway, session: _Session) -> bodies.Games:
    """Those that can be played in the session's currency, with their limits in it."""
    async with gateway.lookups.place():
        return bodies.Games(games=await gateway.lobby.offered(session))


@router.get("/games/{game}", summary="A game's screen")
async def screen(
    gateway: TheGateway,
    session: _Session,
    game: _Game,
    events: Annotated[bool, Query(description="Also give the two rounds' events.")] = False,
) -> bodies.Screen:
    """The open round, the last one and the balance. Stream from its `seq` to miss nothing."""
    table, player = await gateway.lobby.enter(session, game), session.player
    balance = await _balance(gateway, session)
    shown = await _of_the_table(routes.table_screen, gateway.screens, table, player)
    bets = [each.bet for each in (shown.round, shown.last_round) if each and each.bet]
    return bodies.Screen(
        **dict(shown),
        balance=balance,
        decimals=decimals_by_code([shown.currency, *shown.currencies, *(b.currency for b in bets)]),
        events=await run_in_threadpool(gateway.lobby.events_of, shown, player) if events else None,
    )


@router.get("/games/{game}/stream", summary="A game's events, as they happen", **routes.STREAM)
async def stream(
    gateway: TheGateway,
    session: _Session,
    game: _Game,
    after: routes.After = None,
    last_id: routes.LastId = None,
    last_id_header: routes.LastIdHeader = None,
) -> Response:
    """Server-sent events, with `seq` as the id. Other bettors' events are left out."""
    table = await gateway.lobby.enter(session, game)
    events = await _of_the_table(
        routes.table_stream, gateway.screens, table, session.player, after, last_id, last_id_header
    )
    return gateway.streams.admit(session, events)


@router.post("/games/{game}/bets", summary="Place a bet", **_PLAYED)
async def bet(
    gateway: TheGateway, session: _Session, game: _Game, play: bodies.Bet, response: Response
) -> bodies.Outcome:
    """It takes the sum of the stakes from the wallet. A single table deals at once."""
    return await _outcome(gateway, session, game, play, response)


@router.post("/games/{game}/actions", summary="Answer a window", **_PLAYED)
async def action(
    gateway: TheGateway, session: _Session, game: _Game, play: bodies.Action, response: Response
) -> bodies.Outcome:
    """The gateway works out what a double, a split or insurance costs, and takes that."""
    return await _outcome(gateway, session, game, play, response)


@router.post("/games/{game}/cancel", summary="Take a live bet back", **_PLAYED)
async def cancel(
    gateway: TheGateway, session: _Session, game: _Game, play: bodies.Cancel, response: Response
) -> bodies.Outcome:
    """It works until the cards are dealt. The player may then bet again."""
    return await _outcome(gateway, session, game, play, response)


@router.get("/rounds", summary="The player's rounds")
async def history(
    gateway: TheGateway,
    session: _Session,
    request: Request,
    limit: routes.Limit = paging.PAGE_ROWS,
    cursor: routes.Cursor = None,
) -> bodies.History:
    """Those that have ended, the newest first, with what the player staked and was paid."""
    found = await run_in_threadpool(
        routes.history, gateway.screens, request, session.player, None, limit, cursor
    )
    codes = [each.currency for each in found.rounds if isinstance(each, answers.PlayerResult)]
    games = await gateway.lobby.games_by_table(session)
    return bodies.History(**dict(found), decimals=decimals_by_code(codes), games=games)


@router.get("/rounds/{round_id}", summary="One of the player's rounds")
def one_round(gateway: TheGateway, session: _Session, round_id: routes.RoundId) -> answers.Round:
    """Its cards and the player's money. A round in which they have no bet is not found."""
    screens = gateway.screens
    round_ = views.one_round(screens.database, screens.folds, round_id, session.player)
    if round_.bet is None:
        raise views.unknown_round()
    return round_


_OwnRound = Annotated[answers.Round, Depends(one_round)]


@router.get("/rounds/{round_id}/page", summary="Its page", response_class=HTMLResponse)
async def page(gateway: TheGateway, session: _Session, round_: _OwnRound) -> Response:
    """One HTML file that replays the round, and checks its shuffle in the browser."""
    return await routes.page(gateway.screens, round_.round_id, session.player, session.language)


@router.get("/rounds/{round_id}/receipt", summary="Its receipt", response_class=PlainTextResponse)
async def receipt(gateway: TheGateway, session: _Session, round_: _OwnRound) -> Response:
    """For `blackjack audit verify-receipt`. The status is 409 until the round is signed."""
    return await routes.receipt(gateway.screens, round_.round_id, session.player)


async def _of_the_table(route: Callable[..., _Shown], *arguments: object) -> _Shown:
    """Call a route of the query service, whose 404 would name a parameter that ours lack."""
    try:
        return await run_in_threadpool(route, *arguments)
    except Refused as refusal:
        if refusal.parameter != "table":
            raise
        raise Refused(
            404,
            "This game's table has not been opened, or is reserved for another player. "
            "An operator opens a table with: blackjack table open",
            "game",
        ) from None


async def _balance(gateway: Gateway, session: Session) -> int | None:
    call = calls.Balance(player=session.player, currency=session.currency)
    return (await gateway.wallet.call(call)).balance


async def _outcome(
    gateway: Gateway, session: Session, game: str, play: bodies.Play, response: Response
) -> bodies.Outcome:
    row = await gateway.cashier.play(session, game, play)
    if row.answer not in (None, ACCEPTED):
        raise Refused(409, row.detail or "", reason=row.answer)
    if row.answer is None:
        response.status_code = 202
        return bodies.Outcome(id=row.key, state="pending", command=row.id, seq=None)
    return bodies.Outcome(id=row.key, state="accepted", command=row.id, seq=row.seq)
