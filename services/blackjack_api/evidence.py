"""What proves a round: its extract, its page and a player's receipt."""

from typing import NamedTuple

from sqlalchemy import Connection

from blackjack.common.errors import CannotRun
from blackjack.common.logs import log_error
from blackjack.log.marks import mark_line
from blackjack.reports.explain.page import page_of
from blackjack.transparency.reader import SignedLog
from blackjack.transparency.receipts import NoReceipt, NotSignedYet, make_receipt
from blackjack_api import queries
from blackjack_api.problems import Refused
from blackjack_api.views import find_round
from blackjack_contracts.fields import Json
from blackjack_contracts.receipts.notes import VerifierKey
from blackjack_contracts.receipts.text import NotProven

ROUND_EVENTS_MAX = 250_000  # About 100 MB to hold. Only a flood of stale commands makes so many.


class LogAddress(NamedTuple):
    location: str
    key: str  # The verifier key, which a log does not hold.


class StoredRound(NamedTuple):
    config: Json
    mark: bytes
    lines: list[bytes]  # To the end of the command that ended it.

    @property
    def extract(self) -> list[bytes]:
        return [self.mark, *self.lines]


def stored_round(connection: Connection, round_id: str) -> StoredRound:
    table, row = find_round(connection, round_id)
    last = row.last_seq + 1 if row.last_seq else table.seq  # The next opens, or the table closes.
    if last - row.first_seq >= ROUND_EVENTS_MAX:
        raise Refused(422, f"The round has over {ROUND_EVENTS_MAX} events. Use: blackjack audit")
    rules = queries.rules_at(connection, row.table_id, row.rules_seq)
    config = {"mode": table.mode, "currency": table.currency, "rules": rules}
    lines = list(queries.lines_of(connection, table, row.first_seq, last))
    return StoredRound(config, mark_line(row.table_id, row.first_seq, config), lines)


def receipt_for(round_: StoredRound, player: str, log: LogAddress | None) -> bytes:
    if log is None:
        raise Refused(404, "This service has no signed log. Start it with --log and --log-key.")
    try:
        signed = SignedLog(log.location, VerifierKey.parse(log.key))
        return make_receipt(round_.extract, player, signed)
    except NotSignedYet:
        raise Refused(409, "The round is still open, or not signed yet. Try again.") from None
    except NoReceipt:
        raise Refused(404, "The player has no part in this round.", "player") from None
    except (CannotRun, NotProven) as error:
        log_error("receipt_failed", "error", error)
        raise Refused(503, "The signed log can't be read, or does not hold this history.") from None


def page_for(round_: StoredRound, player: str | None, log: LogAddress | None) -> str:
    """With the player's receipt, if there is one to be had."""
    try:
        proof = (receipt_for(round_, player, log).decode(), log.key) if player and log else ()
    except Refused:
        proof = ()
    return page_of(round_.lines, round_.config, player, *proof)
