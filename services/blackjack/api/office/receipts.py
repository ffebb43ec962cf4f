"""Checking a receipt that a player sent. It holds, it does not, or it could not be checked."""

from hashlib import sha256
from typing import NamedTuple

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from blackjack.api import queries
from blackjack.api.office import access
from blackjack.api.office.visit import TheVisit, Visit
from blackjack.audit.cli.verify_receipt import receipt_lines
from blackjack.common.logs import log, without_none
from blackjack.notary.signed_log.entries import head_hash
from blackjack.record.follower.projection import Unavailable
from blackjack_contracts.receipts import (
    CheckedReceipt,
    NotCosigned,
    NotProven,
    Unreadable,
    check_receipt,
)
from blackjack_contracts.receipts.receipt import RECEIPT_BYTES_MAX
from blackjack_contracts.versions import UpgradeNeeded

_FORM_BYTES_MAX = 3 * RECEIPT_BYTES_MAX + 100  # A form may spell each byte as three.
_UNCHECKED = "The receipt could not be checked"

router = APIRouter(prefix="/office")


class Outcome(NamedTuple):
    tone: str
    title: str
    says: str
    receipt: CheckedReceipt | None = None


@router.get("/receipt")
def receipt_form(visit: TheVisit) -> Response:
    return visit.render("receipt", pasted="", outcome=None)


@router.post("/receipt")
async def receipt_check(visit: TheVisit) -> Response:
    pasted = (await access.form_of(visit.request, _FORM_BYTES_MAX)).get("receipt", "")
    return await run_in_threadpool(_page, visit, pasted)


def _page(visit: Visit, pasted: str) -> Response:
    outcome, lines = _check(visit, pasted), []
    about = {"token": visit.staff, "result": outcome.title}
    if receipt := outcome.receipt:
        lines = list(receipt_lines(receipt))
        about |= {"round_id": receipt.entry.round_id, "player": receipt.slip.player}
    log.info("office_receipt_checked", **without_none(about))
    return visit.render("receipt", pasted=pasted, outcome=outcome, lines=lines)


def _check(visit: Visit, pasted: str) -> Outcome:
    if visit.office.log is None:
        return Outcome("warn", _UNCHECKED, "This service was started without --log and --log-key.")
    try:
        _, key, witness_keys = visit.office.log.address
        receipt = check_receipt(pasted, key, witness_keys)
    except NotCosigned as error:
        says = f"The house signed it, but {error}. Give the player a new receipt for the round."
        return Outcome("warn", "The receipt lacks a witness's cosignature", says)
    except Unreadable as error:
        says = f"The text is not a receipt, or is a damaged one: {error}. Ask for the file itself."
        return Outcome("warn", _UNCHECKED, says)
    except UpgradeNeeded as error:
        return Outcome("warn", _UNCHECKED, str(error))
    except NotProven as error:
        return Outcome("bad", "The receipt does not hold", f"It fails because {error}.")
    return _beside_the_record(visit, receipt)


def _beside_the_record(visit: Visit, receipt: CheckedReceipt) -> Outcome:
    """A sound receipt that the record contradicts proves that the record was rewritten."""
    entry, lines = receipt.entry, []
    title = "The receipt holds" if entry.seed else "The receipt holds, but proves only the refund"
    try:
        with visit.database.snapshot() as connection:
            if table := queries.table_row(connection, entry.table):
                lines = list(queries.lines_of(connection, table, entry.seq, entry.seq))
    except Unavailable:
        says = "The house signed it. The database is away, so it was not compared with the record."
        return Outcome("warn", title, says, receipt)
    if not lines:
        says = "The house signed it, but this service has not read that round."
        return Outcome("warn", title, says, receipt)
    if head_hash(sha256(lines[0]).digest()) != entry.head_hash:
        says = "The house signed it, but the record has another history. Tell an auditor at once."
        return Outcome("bad", "The receipt holds, and the record differs from it", says, receipt)
    return Outcome("good", title, "The house signed it, and the record agrees with it.", receipt)
