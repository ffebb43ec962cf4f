"""The routes that prove a round: its page, its events and a player's receipt."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import HTMLResponse, PlainTextResponse, Response

from blackjack_api import evidence
from blackjack_api.parameters import Backed, Backing, RoundId, Viewer, refuse_unknown_parameters
from blackjack_contracts.fields import Name

router = APIRouter(dependencies=[Depends(refuse_unknown_parameters)])


class JsonLines(Response):
    media_type = "application/jsonl"


@router.get("/v1/rounds/{round_id}/page", summary="Its page", response_class=HTMLResponse)
def page(backing: Backed, round_id: RoundId, player: Viewer = None) -> Response:
    """One HTML file that replays the round, and checks its shuffle in the browser."""
    html = evidence.page_for(_stored(backing, round_id), player, backing.log)
    # The page states the rest of its policy itself, with the hash of its script.
    return HTMLResponse(html, headers={"Content-Security-Policy": "base-uri 'none'"})


@router.get("/v1/rounds/{round_id}/events", summary="Its events", response_class=JsonLines)
def events(backing: Backed, round_id: RoundId) -> Response:
    """An extract for `blackjack audit verify`. Not for players: it holds every bettor's bets."""
    return JsonLines(b"\n".join([*_stored(backing, round_id).extract, b""]))


@router.get(
    "/v1/rounds/{round_id}/receipt", summary="A player's receipt", response_class=PlainTextResponse
)
def receipt(
    backing: Backed, round_id: RoundId, player: Annotated[Name, Query(description="Whose.")]
) -> Response:
    """For `blackjack audit verify-receipt`. The status is 409 until the round is signed."""
    return PlainTextResponse(evidence.receipt_for(_stored(backing, round_id), player, backing.log))


def _stored(backing: Backing, round_id: str) -> evidence.StoredRound:
    with backing.database.snapshot() as connection:
        return evidence.stored_round(connection, round_id)
