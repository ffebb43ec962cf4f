"""The routes that prove a round: its page, its events and a player's receipt."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse

from blackjack.api.evidence import Evidence
from blackjack.api.parameters import Backed, RoundId, Viewer, refuse_unknown_parameters
from blackjack_contracts.fields import Name

router = APIRouter(dependencies=[Depends(refuse_unknown_parameters)])


class JsonLines(StreamingResponse):
    media_type = "application/jsonl"


async def _evidence(request: Request, backing: Backed) -> Evidence:
    """One for the whole application, since its threads are what all requests share."""
    state = request.app.state
    if not hasattr(state, "evidence"):
        state.evidence = Evidence(backing.database, backing.log)
    shared: Evidence = state.evidence
    return shared


Shared = Annotated[Evidence, Depends(_evidence)]


@router.get("/v1/rounds/{round_id}/page", summary="Its page", response_class=HTMLResponse)
async def page(evidence: Shared, round_id: RoundId, player: Viewer = None) -> Response:
    """One HTML file that replays the round, and checks its shuffle in the browser."""
    html = await evidence.page(round_id, player)
    # The page states the rest of its policy itself, with the hash of its script.
    return HTMLResponse(html, headers={"Content-Security-Policy": "base-uri 'none'"})


@router.get("/v1/rounds/{round_id}/events", summary="Its events", response_class=JsonLines)
async def events(
    evidence: Shared,
    round_id: RoundId,
    player: Annotated[Name | None, Query(description="If it is given, the status is 403.")] = None,
) -> Response:
    """An extract for `blackjack audit verify`. Not for players: it holds every bettor's bets."""
    return JsonLines(await evidence.extract(round_id, player))


@router.get(
    "/v1/rounds/{round_id}/receipt", summary="A player's receipt", response_class=PlainTextResponse
)
async def receipt(
    evidence: Shared, round_id: RoundId, player: Annotated[Name, Query(description="Whose.")]
) -> Response:
    """For `blackjack audit verify-receipt`. The status is 409 until the round is signed."""
    return PlainTextResponse(await evidence.receipt(round_id, player))
