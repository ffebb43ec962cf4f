"""When held money is released, and how much. Pure: the wallet keeps the state.

A wallet takes the money under the command's id before the command is sent, reads each table's
events without a gap, and applies the first `release` that it gets for the id, and no other.

Money is given back only on proof that the command can never be accepted. So the answer is the same
however events and dead letters interleave, and however many copies of the command are under way.

Each function raises `UpgradeNeeded` for a message in a later format, which might move money.
"""

from dataclasses import dataclass
from typing import Literal, assert_never

import orjson

from blackjack_contracts import events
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

# A new type of event must be listed here or handled below, or else mypy fails.
_MovesNoMoney = (
    events.TableOpened
    | events.RulesChanged
    | events.RoundOpened
    | events.BetPlaced
    | events.WindowOpened
    | events.ActionTaken
    | events.WindowClosed
    | events.HandMoved
    | events.CardDealt
    | events.TableShown
    | events.TableClosing
    | events.TableClosed
    | events.TableHalted
    | events.TableResumed
    | events.CommandRepeated
    | events.UnknownEvent
)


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
    match command:
        case PlaceBet():
            return sum(command.stakes.values())
        case Double() | Split() | Insure():
            return command.amount
        case _:
            assert_never(command)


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
        case DeadLetter():
            return [_withdrawn_by(_quoted_in(message)) or message.id] if message.id else []
        case _ if isinstance(message, RoundEnded | _MovesNoMoney):
            return []
        case _:
            assert_never(message)


def release(held: Funded, message: Event | DeadLetter) -> Release | None:
    """Say what `message` does to the money held for a command. None means: go on holding it."""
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
        # The message is about some other command or round.
        case PlayerSettled() | BetCancelled() | BetWithdrawn() | RoundEnded():
            return None
        case CommandRejected() | CommandStale() | DeadLetter():
            return None
        case _ if isinstance(message, _MovesNoMoney):
            return None
        case _:
            assert_never(message)


def _is_copy(command: Json | None, held: Funded) -> bool:
    """Compare the type and round too: an id is unique only in its round, if senders keep it so."""
    names = ("id", "type", "round_id")
    return command is not None and all(command.get(name) == getattr(held, name) for name in names)


def _withdraws(command: Json | None, held: Funded) -> bool:
    """The round must match, or a withdrawal could give back a bet that is in play."""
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
