"""The routes under /v1, which the casino's own servers call."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request

from blackjack.api.answers import bad_parameter
from blackjack.api.paging import prefix_of
from blackjack.api.routes import refuse_unknown_parameters
from blackjack.common.logs import log, without_none
from blackjack.gateway import bodies, sessions
from blackjack.gateway.parts import Gateway
from blackjack_contracts.fields import Name


async def _gateway(request: Request) -> Any:
    return request.app.state.gateway


TheGateway = Annotated[Gateway, Depends(_gateway)]

router = APIRouter(prefix="/v1", dependencies=[Depends(refuse_unknown_parameters)])


@router.post("/sessions", summary="Begin a session", status_code=201)
async def begin_session(
    gateway: TheGateway, request: Request, new: bodies.NewSession
) -> bodies.Launch:
    """Call it when a player who has logged in opens the game, and send them to its `url`."""
    base = request.app.state.public_url or str(request.base_url).rstrip("/") + prefix_of(request)
    token, expires = sessions.new_token(), gateway.ledger.now() + sessions.SESSION_HOURS * 3_600_000
    session = sessions.Session(sessions.hash_of(token), **dict(new), expires=expires)
    async with gateway.new_sessions.place():
        await gateway.ledger.write(sessions.add, session)
    log.info("session_begun", player=new.player, currency=new.currency)
    # A browser sends a fragment to no server, so the token reaches no access log.
    return bodies.Launch(token=token, expires=expires, url=f"{base}/play/#token={token}")


@router.delete("/sessions", summary="End a player's sessions", status_code=204)
async def end_sessions(
    gateway: TheGateway, player: Annotated[Name, Query(description="The player.")]
) -> None:
    """Their streams end too. A round in play ends by silence, and is paid."""
    count = await gateway.ledger.write(sessions.end_all, player)
    gateway.streams.end_all(player)
    log.info("sessions_ended", player=player, count=count)


@router.put("/pause", summary="Refuse new bets", status_code=204)
async def pause(gateway: TheGateway, order: bodies.Pause) -> None:
    """It holds at every replica and across restarts. Rounds in play finish."""
    _require_game(gateway, order.game)
    await gateway.ledger.write(sessions.pause, order.game or sessions.EVERY_GAME, order.reason)
    log.warning("bets_paused", **without_none(dict(order)))


@router.delete("/pause", summary="Take bets again", status_code=204)
async def resume(
    gateway: TheGateway,
    game: Annotated[Name | None, Query(description="End only this game's own pause.")] = None,
) -> None:
    """Without `game` it ends every pause."""
    _require_game(gateway, game)
    await gateway.ledger.write(sessions.resume, game)
    log.info("bets_resumed", **without_none({"game": game}))


def _require_game(gateway: Gateway, game: str | None) -> None:
    if game is not None and game not in gateway.lobby.games:
        raise bad_parameter("game", "the games file has no game of that name")
