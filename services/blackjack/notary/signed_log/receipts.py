"""Making a player's receipt, from one round's stored lines and a few of the log's files."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

import orjson

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.notary.signed_log.entries import ENTRY_TYPES, SealedRound, read_entry, seal_round
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.record.gap_marker import config_after
from blackjack_contracts.fields import Json
from blackjack_contracts.receipts.cosignatures import NotCosigned, WitnessKey, cosignatures_on
from blackjack_contracts.receipts.receipt import Receipt
from blackjack_contracts.receipts.text import NotProven
from blackjack_contracts.receipts.tree import leaf_hash, root_of, siblings


class NoReceipt(CannotRun):
    """The player has no slip in the round, or the lines lack the round's start or its rules."""


class NotSignedYet(NoReceipt):
    """The round is still open, or the notary has not reached it."""


class Claim(NamedTuple):
    """What the log must hold if a round's lines are true. It is small, however large the round."""

    table: str
    round: int
    entry: bytes
    slip: tuple[bytes, int, list[bytes]] | None  # The player's, with its index and its path.

    @property
    def which(self) -> str:
        return f"round {self.round} at table {printable(self.table)}"


def make_receipt(
    lines: Iterable[bytes], player: str, log: SignedLog, witnesses: Collection[WitnessKey] = ()
) -> bytes:
    """This raises NoReceipt, or NotProven if the log is damaged or holds another history."""
    claim = claim_of(lines, player)
    if claim.slip and (receipt := cosigned(prove(claim, log), claim, log, witnesses)):
        return receipt
    raise NoReceipt(f"The player {printable(player)} has no part in {claim.which}.")


def claim_of(lines: Iterable[bytes], player: str | None) -> Claim:
    """`lines` are a round's extract: a gap marker that states its rules, and then its events."""
    sealed, table, number = _sealed(lines)
    if player is None or (slip := sealed.slips.get(player)) is None:
        return Claim(table, number, sealed.entry, None)
    leaves, index = sealed.leaves, sealed.leaves.index(leaf_hash(slip))
    path = [root_of(leaves[start:end]) for start, end in siblings(index, len(leaves))]
    return Claim(table, number, sealed.entry, (slip, index, path))


def prove(claim: Claim, log: SignedLog) -> bytes | None:
    """Find the round in the log, and return the receipt if the claim has a slip."""
    for index, entry in log.entries_of(claim.table, claim.round):
        path, fields = log.path_to(leaf_hash(entry), index), read_entry(entry)
        if entry == claim.entry:
            return bytes(Receipt(entry, *claim.slip, index, path, log.note)) if claim.slip else None
        if (fields["table"], fields.get("round")) == (claim.table, claim.round):
            raise NotProven(f"its entry {index} has another history of {claim.which}")
    raise NotSignedYet(f"The log does not have {claim.which} yet. Is the notary running?")


def cosigned(
    receipt: bytes | None, claim: Claim, log: SignedLog, witnesses: Collection[WitnessKey]
) -> bytes | None:
    """Return what `prove` gave, if each witness has cosigned the log's checkpoint.

    While a witness is down, an earlier checkpoint will do, if it has the round and every witness.
    If there is none, this raises NotCosigned.
    """
    try:
        cosignatures_on(log.note, witnesses)
    except NotCosigned:
        for witness in witnesses:
            with suppress(CannotRun, NotProven):
                earlier = log.last_cosigned_by(witness)
                cosignatures_on(earlier.note, witnesses)
                return prove(claim, earlier)
        raise
    return receipt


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
            sealed = config and seal_round(events, line, config["mode"], config["rules"])
            if not sealed:
                raise NoReceipt("The record lacks the start of the round, or its table's rules.")
            return sealed, event["table"], event["round"]
    raise NotSignedYet("The round has not ended, so it has no receipt yet.")
