"""The postings that the wallet's rule expects: for each id, the money to take and to release."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, get_args

from pydantic import ValidationError

from blackjack.audit.ledger import ledger_key
from blackjack.record.gap_marker import is_gap_marker
from blackjack.record.period import Period
from blackjack.record.scratch import Scratch
from blackjack_contracts import money
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.events import event_from
from blackjack_contracts.fields import Json

_FUNDED = {model.model_fields["type"].default for model in get_args(money.Funded)}
_ROW = "key = ? AND id = ? AND name = ? AND round_id = ?"


class Posting(NamedTuple):
    """One command's debit and credit, in minor units. Either is 0 if it is outside the period."""

    table: str
    round_id: str
    player: str
    currency: str
    debit: int
    credit: int
    why: str | None  # Why the money was released, or None if it is still in play.


class ExpectedPostings:
    """The postings of a record. Only the open rounds' commands are kept in memory."""

    def __init__(self, period: Period) -> None:
        self._period = period
        self._held: defaultdict[str, dict[tuple[str, str], money.Funded]] = defaultdict(dict)
        self._currencies: dict[str, str] = {}  # By table.
        # The currency of each table and player whose bet is not in the table's own.
        self._further: dict[tuple[str, str], str] = {}
        self._disk = Scratch(
            "postings (key, id, name, round_id, player, currency, debit, credit, why, "
            "PRIMARY KEY (key, id, name, round_id))"
        )

    def take(self, event: Json, _: bytes) -> None:
        kind, table = event["type"], event["table"]
        if kind in ("table_opened", "extract") and event.get("currency"):
            self._currencies[table] = event["currency"]
        elif kind == "bet_placed":
            self._note_currency(event)
        end = self._period.end
        if is_gap_marker(event) or (end is not None and event["time"] >= end):
            return
        if kind != "command_repeated" and (event.get("command") or {}).get("type") in _FUNDED:
            with suppress(ValidationError):  # The audit reports it.
                self._hold(COMMAND.validator.validate_python(event["command"]), event["time"])
        if self._held.get(table):
            self._release(event)

    def ids(self) -> Iterator[str]:
        """Yield the ids that move money in the period, or have money in play."""
        query = (
            "SELECT DISTINCT key FROM postings WHERE debit OR credit OR why IS NULL ORDER BY key"
        )
        return (row[0] for row in self._disk.rows(query))

    def of(self, key: str) -> list[Posting]:
        """Return an id's postings. There are several only if a sender has used the id again."""
        return [
            Posting(*row[2:])
            for row in self._disk.rows("SELECT * FROM postings WHERE key = ?", key)
        ]

    def _note_currency(self, placed: Json) -> None:
        bettor = (placed["table"], placed["player"])
        if placed.get("currency"):
            self._further[bettor] = placed["currency"]
        else:
            self._further.pop(bettor, None)
            if currency := (placed.get("command") or {}).get("currency"):
                self._currencies.setdefault(placed["table"], str(currency))

    def _hold(self, command: money.Funded, time: int) -> None:
        row, table = _row_of(command), command.table
        known = self._disk.run(f"SELECT why, debit FROM postings WHERE {_ROW}", *row)
        if known and known[0]:
            return  # This is a copy of a command whose money was released.
        currency = getattr(command, "currency", None) or self._further.get((table, command.player))
        is_taken_now = known[1] if known else time in self._period
        self._held[table][command.round_id, command.id] = command
        self._disk.run(
            "REPLACE INTO postings VALUES (?, ?, ?, ?, ?, ?, ?, 0, NULL)",
            *(*row, command.player, currency or self._currencies.get(table, "")),
            money.amount_of(command) if is_taken_now else 0,
        )

    def _release(self, event: Json) -> None:
        held, message = self._held[event["table"]], event_from(event)
        rounds = {event.get("round_id"), str((event.get("command") or {}).get("round_id"))}
        named = [(round_id, id_) for id_ in money.ids_named_by(message) for round_id in rounds]
        for key in list(held) if event["type"] == "round_ended" else named:
            if key in held and (release := money.release(held[key], message)):
                credit = release.amount if event["time"] in self._period else 0
                update = f"UPDATE postings SET credit = ?, why = ? WHERE {_ROW}"
                self._disk.run(update, credit, release.why, *_row_of(held.pop(key)))


def _row_of(command: money.Funded) -> tuple[str, str, str, str]:
    return ledger_key(command.id), command.id, command.table, command.round_id
