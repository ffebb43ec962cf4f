"""Making a player's receipt, from one round's stored lines and a few of the log's files."""

from collections.abc import Iterable

import orjson

from blackjack.common.errors import CannotRun
from blackjack.common.printable import printable
from blackjack.log.marks import config_after
from blackjack.transparency.entries import ENTRY_TYPES, SealedRound, read_entry, seal_round
from blackjack.transparency.reader import SignedLog
from blackjack_contracts.fields import Json
from blackjack_contracts.receipts.receipt import Receipt
from blackjack_contracts.receipts.text import NotProven
from blackjack_contracts.receipts.tree import leaf_hash, root_of, siblings


class NoReceipt(CannotRun):
    """The player has no slip in the round, or the lines lack the round's start or its rules."""


class NotSignedYet(NoReceipt):
    """The round is still open, or the notary has not reached it."""


def make_receipt(lines: Iterable[bytes], player: str, log: SignedLog) -> bytes:
    """`lines` are a round's extract: a mark that states its rules, and then its events.

    Raises NoReceipt, or NotProven if the log is damaged or holds another history.
    """
    sealed, table, number = _sealed(lines)
    which = f"round {number} at table {printable(table)}"
    if (slip := sealed.slips.get(player)) is None:
        raise NoReceipt(f"The player {printable(player)} has no part in {which}.")
    leaves, place = sealed.leaves, sealed.leaves.index(leaf_hash(slip))
    slip_path = [root_of(leaves[start:end]) for start, end in siblings(place, len(leaves))]
    for index, entry in log.entries_of(table, number):
        path, fields = log.path_to(leaf_hash(entry), index), read_entry(entry)
        if entry == sealed.entry:
            return bytes(Receipt(entry, slip, place, slip_path, index, path, log.note))
        if (fields["table"], fields.get("round")) == (table, number):
            raise NotProven(f"its entry {index} has another history of {which}")
    raise NotSignedYet(f"The log does not have {which} yet. Is the notary running?")


def _sealed(lines: Iterable[bytes]) -> tuple[SealedRound, str, int]:
    config: Json | None = None
    events: list[Json] = []
    for line in lines:
        event = orjson.loads(line)
        if not events:
            config = config_after(config, event)
        if event["type"] == "round_opened" or (events and event["type"] in ENTRY_TYPES):
            events.append(event)
        if event["type"] == "round_ended":
            sealed = config and seal_round(events, line, config["mode"], config["rules"]["decks"])
            if not sealed:
                raise NoReceipt("The record lacks the start of the round, or its table's rules.")
            return sealed, event["table"], event["round"]
    raise NotSignedYet("The round has not ended, so it has no receipt yet.")
