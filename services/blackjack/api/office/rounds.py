"""A round: the auditor's view, which is for staff alone, and what can be handed to a player.

The auditor's view is one of the office's own pages, and looks nothing like a player's page. A
player's page and receipt are exactly those of /v1 with `player`.
"""

import asyncio
import re
from typing import Annotated, NamedTuple

import orjson
from fastapi import APIRouter, Query
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from blackjack.api import queries, views
from blackjack.api.answers import Refused
from blackjack.api.evidence import ANSWER_SECONDS_MAX
from blackjack.api.office.pages import Id
from blackjack.api.office.visit import FRAMING_POLICY, TheVisit, Visit
from blackjack.record import search
from blackjack.record.events import player_of
from blackjack.record.gate import typed
from blackjack.reports.explain import signed
from blackjack.reports.explain.language import language_codes
from blackjack.reports.explain.narrator import AUDITOR
from blackjack.reports.explain.story import Story, tell
from blackjack.reports.money import money_brought
from blackjack_contracts.fields import Name

router = APIRouter(prefix="/office")
_Round = Annotated[Name, Query(alias="round")]


class Check(NamedTuple):
    name: str
    standing: str  # As in a story, it is verified, unproved or faulty.
    says: list[object]


@router.get("/round")
async def auditors_view(visit: TheVisit, id_: Id) -> Response:
    try:
        async with asyncio.timeout(ANSWER_SECONDS_MAX), visit.office.whole_rounds:
            chunks = await visit.office.backing.evidence.extract(id_, None)
            lines = [line async for chunk in chunks for line in chunk.split(b"\n")[:-1]]
            log_check = await _log_check(visit, lines)
            return await run_in_threadpool(_audited, visit, id_, lines, log_check)
    except TimeoutError:
        raise Refused(503, "Too many rounds are being read. Try again.") from None


async def _log_check(visit: Visit, extract: list[bytes]) -> Check:
    if visit.office.log is None:
        return Check("Signed log", "unproved", ["This service was started without --log."])
    result = await run_in_threadpool(signed.claim_to_check, extract, None)
    if not isinstance(result, signed.LogResult):
        result = await visit.office.log.check(result)
    return Check("Signed log", result.standing, [result.says])


def _audited(visit: Visit, id_: str, extract: list[bytes], log_check: Check) -> Response:
    round_ = views.one_round(visit.database, visit.office.backing.folds, id_, None)
    with visit.database.snapshot() as connection:
        table, row = views.find_round(connection, id_)
        late = list(queries.late_lines(connection, table, id_, None))
        is_reused = queries.is_seed_reused(connection, row, round_.commitment)
    found = search.find_round(enumerate(extract + late, 1), search.Wanted(round=id_))
    story = tell(found, AUDITOR, visit.period)
    seed = Check("Fresh seed", "verified", ["No earlier round that has been read had this seed."])
    if is_reused:
        says = "Another round had the same seed, so the cards could be known in advance."
        seed = Check(seed.name, "faulty", [says])
    return visit.render(
        "round",
        round=round_,
        checks=[Check("Play", story.standing, [story.judgement, *story.findings]), seed, log_check],
        steps=story.steps,
        players=_players_of(story, late),
        wagers={e["cause"]: e["seq"] for e in story.round.events if money_brought(typed(e)) > 0},
        languages=language_codes(),
    )


def _players_of(story: Story, late: list[bytes]) -> dict[str, object]:
    """Each player who sent the round a command, with their payout if they have one."""
    own = [event for event in story.round.events if event["type"] != "command_stale"]
    named = (player_of(event) for event in (*own, *map(orjson.loads, late)))
    players: dict[str, object] = {each.player: each for each in story.payouts}
    return players | {each: None for each in named if type(each) is str and each not in players}


@router.get("/player-page")
async def players_page(
    visit: TheVisit, round_id: _Round, player: Name, language: str = "", save: bool = False
) -> Response:
    html = await visit.office.backing.evidence.page(round_id, player, language or None)
    saved = _attachment(round_id, player, "html") if save else {}
    return HTMLResponse(html, headers={"Content-Security-Policy": FRAMING_POLICY} | saved)


@router.get("/player-receipt")
async def players_receipt(visit: TheVisit, round_id: _Round, player: Name) -> Response:
    receipt = await visit.office.backing.evidence.receipt(round_id, player)
    return PlainTextResponse(receipt, headers=_attachment(round_id, player, "txt"))


def _attachment(round_id: str, player: str, suffix: str) -> dict[str, str]:
    """The file's name says whose it is, so that it is not sent to another player."""
    kind = "page" if suffix == "html" else "receipt"
    name = re.sub(r"[^A-Za-z0-9-]", "_", f"{kind}-for-{player[:64]}-round-{round_id[:12]}")
    return {"Content-Disposition": f'attachment; filename="{name}.{suffix}"'}
