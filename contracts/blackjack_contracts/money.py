"""When held money is released, and how much. Pure: the wallet keeps the state.

A wallet takes the money under the command's id before the command is sent, reads each table's
events without a gap, and applies the first `release` that it gets for the id, and no other.

Money is given back only on proof that the command can never be accepted. So the answer is the same
however events and dead letters interleave, and however many copies of the command are under way.

Each function raises `UpgradeNeeded` for a message in a later format, which might move money.
"""

from dataclasses import dataclass
from typing import Literal

import orjson

from blackjack_contracts.commands import Double, Insure, PlaceBet, Split
from blackjack_contracts.events import (
    BetCancelled,
    BetWithdrawn,
    CommandRejected,
    CommandStale,
    DeadLetter,
    Event,
    PlayerSettled,
    RoundEnded,
)
from blackjack_contracts.fields import Json
from blackjack_contracts.versions import check_version

__all__ = ["Funded", "Gap", "Release", "amount_of", "check_sequence", "ids_named_by", "release"]

Funded = PlaceBet | Double | Split | Insure


@dataclass(frozen=True, slots=True)
class Release:
    """What the player gets for one id: a payout, which is 0 for a loss, or the money back."""

    amount: int
    why: Literal[
        "settled", "cancelled", "rejected", "stale", "dead_letter", "round_ended", "withdrawn"
    ]


class Gap(Exception):
    """Events are missing or out of order. Stop: any of them may have moved money."""


def check_sequence(last_seq: int, event: Event) -> None:
    """Raise `Gap` unless `event` is its table's next. Before the first, `last_seq` is 0."""
    check_version(event.v)
    if event.seq != last_seq + 1:
        raise Gap(f"At table {event.table!r}, seq {event.seq} came after seq {last_seq}.")


def amount_of(command: Funded) -> int:
    """The money to take before the command is sent."""
    return sum(command.stakes.values()) if isinstance(command, PlaceBet) else command.amount


def ids_named_by(message: Event | DeadLetter) -> list[str]:
    """The ids that `message` might release. A round_ended names none: try all of its round."""
    check_version(message.v)
    match message:
        case PlayerSettled():
            return list(dict.fromkeys(line.ref for line in message.lines))
        case BetCancelled():
            return [message.bet]
        case BetWithdrawn():
            return [message.ref]
        case CommandRejected():
            return [message.cause]
        case CommandStale():
            return [_withdrawn_by(message.command) or message.cause]
        case DeadLetter(id=str(id_)):
            return [_withdrawn_by(_quoted_in(message)) or id_]
    return []


def release(held: Funded, message: Event | DeadLetter) -> Release | None:
    """What `message` does to the money held for a command. None: go on holding it."""
    if message.table != held.table:
        return None
    check_version(message.v)
    whole = amount_of(held)
    match message:
        case PlayerSettled(round_id=held.round_id, player=held.player):
            payouts = [line.payout for line in message.lines if line.ref == held.id]
            return Release(sum(payouts), "settled") if payouts else None
        case BetCancelled(round_id=held.round_id, player=held.player, bet=held.id):
            return Release(whole, "cancelled")
        case BetWithdrawn(round_id=held.round_id, player=held.player, ref=held.id):
            return Release(whole, "withdrawn")
        case CommandRejected() if _is_copy(message.command, held):
            return Release(whole, "rejected")
        case RoundEnded(round_id=held.round_id):
            return Release(whole, "round_ended")
        # Its round is over or never was. In its own round, a later copy may still be accepted.
        case CommandStale() if _is_copy(message.command, held) or _withdraws(message.command, held):
            return None if message.round_id == held.round_id else Release(whole, "stale")
        # No table, so no such round. Any other letter tells of one stray copy, not of the rest.
        case DeadLetter(reason="unknown_table") if _is_about(message, held):
            return Release(whole, "dead_letter")
    return None


def _is_copy(command: Json | None, held: Funded) -> bool:
    """An id is unique only in its round, and only if every sender keeps it so."""
    names = ("id", "type", "round_id")
    return command is not None and all(command.get(name) == getattr(held, name) for name in names)


def _withdraws(command: Json | None, held: Funded) -> bool:
    """One that named another round could give back a bet that is in play."""
    named = command and (_withdrawn_by(command), command.get("round_id"), command.get("player"))
    return named == (held.id, held.round_id, held.player)


def _withdrawn_by(command: Json | None) -> str | None:
    ref = command.get("ref") if command and command.get("type") == "withdraw" else None
    return ref if isinstance(ref, str) else None


def _is_about(letter: DeadLetter, held: Funded) -> bool:
    if (command := _quoted_in(letter)) is None:  # Cut short, so its id and its table must do.
        return letter.id == held.id
    return _is_copy(command, held) or _withdraws(command, held)


def _quoted_in(letter: DeadLetter) -> Json | None:
    try:
        command = orjson.loads(letter.first_bytes)
    except orjson.JSONDecodeError:
        return None
    return command if isinstance(command, dict) else {}
